#include "runtime/go/go.h"

#include "capture/go/variables.h"
#include "capture/sys/arena.h"
#include "runtime/core/code_policy.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/loaded_file.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/patch/patch.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)

enum {
	EXIT_STACK_BYTES = 256 << 10
};

/* The top of the stack for the last dump. The thread that takes it leaves 0. */
__attribute__((used)) INTERNAL uintptr_t go_exit_stack;

__attribute__((used)) INTERNAL void go_exit_with_dump(void);
void go_exit_with_dump(void)
{
	ending_exit_at_once();
}

/*
 * Stands in for runtime.exit, which has its argument on a goroutine's stack. That has no room for
 * C code. A second thread that exits waits for the first to end the process.
 */
INTERNAL void go_exit(void);
__asm__(".pushsection .text\n"
	".hidden go_exit\n"
	".globl go_exit\n"
	".type go_exit, @function\n"
	"go_exit:\n"
	"	.cfi_startproc\n"
	"	.cfi_undefined rip\n"
	"	endbr64\n"
	"	mov 8(%rsp), %ebx\n"
	"	xor %eax, %eax\n"
	"	xchg %rax, go_exit_stack(%rip)\n"
	"	test %rax, %rax\n"
	"	jz 1f\n"
	"	mov %rax, %rsp\n"
	"	call go_exit_with_dump\n"
	"	mov %ebx, %edi\n"
	"	mov $231, %eax\n" /* exit_group */
	"	syscall\n"
	"1:	mov $24, %eax\n" /* sched_yield, which Go itself calls */
	"	syscall\n"
	"	jmp 1b\n"
	"	.cfi_endproc\n"
	".size go_exit, . - go_exit\n"
	".popsection");

static void divert_exit(go_binary *binary, const loaded_file *program, const uintptr_t *bypass)
{
	/* mov 8(%rsp),%edi; mov $231,%eax; syscall; ret */
	static const uint8_t expected[] = {
		0x8b, 0x7c, 0x24, 8, 0xb8, 231, 0, 0, 0, 0x0f, 5, 0xc3
	};
	uint64_t address = go_binary_find(binary, "runtime.exit").start;
	uint8_t *entry = (uint8_t *)(program->map->l_addr + address);
	if (!address || memcmp(entry, expected, sizeof(expected)) != 0 ||
	    !code_policy_allows_trying())
		return;
	char *stack = arena_take_lasting(EXIT_STACK_BYTES);
	go_exit_stack = (uintptr_t)stack + EXIT_STACK_BYTES;
	patch diverted = { entry, sizeof(expected), go_exit,
			   .protection = loaded_file_code_protection(program) };
	patch_set set = { &diverted, 1, bypass, .is_unused = true };
	if (stack && patch_prepare(&set) == PATCH_DONE)
		patch_apply(&set);
}

/* Only a program that cannot read its profile has the switch set. */
static void allow_sampling(go_binary *binary, const loaded_file *program)
{
	const char *wishes = getenv("GODEBUG");
	if (wishes && strstr(wishes, "memprofilerate=0"))
		return;
	uint64_t address = go_reads_its_profile(binary) ? 0 : go_find_sampling_switch(binary);
	if (address)
		*(bool *)(program->map->l_addr + address) = false;
}

void go_prepare(const uintptr_t *bypass)
{
	/*
	 * cgo exports this function. Without cgo, Go's threads are not glibc's, and can run no
	 * hook.
	 */
	loaded_file program;
	if (!dynamic_is_defined_elsewhere("crosscall2") ||
	    !loaded_file_find(code_ranges.executable.start, &program))
		return;
	go_binary *binary = map_unlocked_pages(sizeof(*binary));
	int fd = system_open(AT_FDCWD, "/proc/self/exe", O_RDONLY);
	if (binary && go_binary_open(binary, fd) && binary->release) {
		allow_sampling(binary, &program);
		divert_exit(binary, &program, bypass);
	}
	system_close(fd);
	if (binary)
		SYSTEM_CALL(SYS_munmap, binary, sizeof(*binary));
}

#else

void go_prepare(const uintptr_t *bypass)
{
	(void)bypass;
}

#endif
