/* Allocates from stacks that are hard to walk. Each case ends in leaf(), below middle(). */
#include "crowd.h"

#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

NAMED void leaf(void)
{
	keep(malloc(100));
}

NAMED void middle(void)
{
	leaf();
	keep(NULL);
}

static jmp_buf landing;

NAMED void jump_from(int depth)
{
	churn(1);
	if (depth == 0)
		longjmp(landing, 1);
	if (depth > 0)
		jump_from(depth - 1);
	keep(NULL);
}

NAMED void jumping(void)
{
	for (volatile int i = 0; i < 100; i++) {
		if (!setjmp(landing))
			jump_from(i % 7);
		middle();
	}
}

enum {
	STACK_BYTES = 64 * KIB,
	GUARD_BYTES = 64 * KIB
};

/* Has a guard page at either end. */
static stack_t guarded_stack(void)
{
	char *start = mmap(NULL, STACK_BYTES + 2 * GUARD_BYTES, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mprotect(start + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
	return (stack_t){ .ss_sp = start + GUARD_BYTES, .ss_size = STACK_BYTES };
}

static ucontext_t scheduler, coroutine;

NAMED void in_coroutine(void)
{
	middle();
	swapcontext(&coroutine, &scheduler);
	middle();
	keep(NULL);
}

NAMED void run_coroutine(void)
{
	getcontext(&coroutine);
	coroutine.uc_stack = guarded_stack();
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, in_coroutine, 0);
	swapcontext(&scheduler, &coroutine);
	churn(1);
	swapcontext(&scheduler, &coroutine);
	REQUIRE(mprotect(coroutine.uc_stack.ss_sp, STACK_BYTES, PROT_NONE) == 0);
}

static void contexts(void)
{
	for (int i = 0; i < 50; i++)
		run_coroutine();
}

NAMED void in_handler(int number)
{
	(void)number;
	middle();
	keep(NULL);
}

NAMED void alternate_stack(void)
{
	stack_t stack = guarded_stack();
	REQUIRE(sigaltstack(&stack, NULL) == 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	for (int i = 0; i < 100; i++) {
		raise(SIGUSR1);
		churn(1);
	}
}

NAMED void with_alloca(size_t size_bytes, int depth)
{
	keep(alloca(size_bytes));
	if (depth)
		with_alloca(2000 - size_bytes, depth - 1);
	else
		middle();
	keep(NULL);
}

/* gcc describes a frame that is both realigned and of varying size by an expression. */
NAMED void realigned(size_t size_bytes)
{
	_Alignas(256) char aligned[256];
	keep(aligned);
	keep(alloca(size_bytes));
	middle();
	keep(NULL);
}

NAMED void allocas(void)
{
	for (size_t i = 1; i <= 50; i++) {
		with_alloca(i * 16, (int)i % 4);
		realigned(i * 100);
	}
}

/*
 * void bare_call(void (*function)(void), uintptr_t frame_pointer): has no unwind data, and calls
 * with any value in the frame pointer. switch_call(function, top) has none either, and calls at the
 * very top of another stack. framed_call(function, 0) has none, and keeps a frame pointer.
 */
#ifdef __x86_64__
#define BARE_CALL "push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret"
#define SWITCH_CALL "push %rbp; mov %rsp, %rbp; mov %rsi, %rsp; call *%rdi; leave; ret"
#define FRAMED_CALL "push %rbp; mov %rsp, %rbp; sub $64, %rsp; call *%rdi; leave; ret"
#else
#define BARE_CALL                                                                                  \
	"bti c; stp x29, x30, [sp, -16]!; mov x29, x1; blr x0; ldp x29, x30, [sp], 16; ret"
#define SWITCH_CALL                                                                                \
	"stp x29, x30, [sp, -16]!; mov x29, sp; mov sp, x1; blr x0; mov sp, x29; ldp x29, x30, [sp], 16; ret"
#define FRAMED_CALL "stp x29, x30, [sp, -80]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 80; ret"
#endif
#define FUNCTION(name, code)                                                                       \
	".text; .balign 4; .type " name ", @function\n" name ": " code "\n" name                   \
	"_end: .size " name ", . - " name "\n"
__asm__(FUNCTION("bare_call", BARE_CALL) FUNCTION("switch_call", SWITCH_CALL)
		FUNCTION("framed_call", FRAMED_CALL));

typedef void calling_function(void (*function)(void), uintptr_t value);
__attribute__((visibility("hidden"))) calling_function bare_call, switch_call, framed_call;
extern const char bare_call_end[] __attribute__((visibility("hidden")));

static void call_with_wild_pointers(calling_function *call)
{
	uintptr_t words[20];
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = i % 2 ? UINT64_C(0x123456789a) * i : (uintptr_t)&words[i * 7 % 20];
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		uintptr_t wild[] = { 0, 8, UINTPTR_MAX - 7, (uintptr_t)&words[i], words[i] };
		for (size_t j = 0; j < COUNT_OF(wild); j++)
			call(middle, wild[j]);
	}
}

static void assembly(void)
{
	call_with_wild_pointers(bare_call);
}

static void generated(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, (const void *)bare_call, bare_call_end - (const char *)bare_call);
	__builtin___clear_cache(code, (char *)code + 4096);
	REQUIRE(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
	call_with_wild_pointers((calling_function *)code);
}

void __register_frame(void *section);
void __deregister_frame(void *section);

/* The same address has frames of two sizes in turn, each with unwind data and no frame pointer. */
NAMED void registered(void)
{
	unsigned char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < 100; i++) {
#ifdef __x86_64__
		unsigned char frame = i % 2 ? 8 : 40;
		/* sub $frame, %rsp; call *%rdi; add $frame, %rsp; ret */
		const unsigned char text[] = { 0x48, 0x83, 0xec, frame, 0xff, 0xd7,
					       0x48, 0x83, 0xc4, frame, 0xc3 };
		/* A CIE, an FDE whose address is 96 bytes back from where it is stored, and the
		 * end. */
		/* clang-format off */
		const unsigned char section[] = {
			20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
			20, 0, 0, 0, 28, 0, 0, 0, 0xa0, 0xff, 0xff, 0xff, sizeof(text), 0, 0, 0, 0,
			0x44, 0x0e, frame + 8, 0x46, 0x0e, 8, 0,
			0, 0, 0, 0 };
		/* clang-format on */
#else
		unsigned char frame = i % 2 ? 16 : 48;
		/* str x30, [sp, -frame]!; blr x0; ldr x30, [sp], frame; ret */
		const uint32_t text[] = { 0xf8000ffe | (512 - frame) << 12, 0xd63f0000,
					  0xf84007fe | frame << 12, 0xd65f03c0 };
		/* clang-format off */
		const unsigned char section[] = {
			20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 4, 0x78, 30, 1, 0x1b, 0x0c, 31, 0, 0, 0, 0, 0,
			20, 0, 0, 0, 28, 0, 0, 0, 0xa0, 0xff, 0xff, 0xff, sizeof(text), 0, 0, 0, 0,
			0x41, 0x0e, frame, 0x9e, frame / 8, 0, 0,
			0, 0, 0, 0 };
		/* clang-format on */
#endif
		memcpy(code, text, sizeof(text));
		__builtin___clear_cache((char *)code, (char *)code + sizeof(text));
		memcpy(code + 64, section, sizeof(section));
		__register_frame(code + 64);
		((void (*)(void (*)(void)))code)(middle);
		__deregister_frame(code + 64);
	}
}

static void switched(void)
{
	stack_t stack = guarded_stack();
	for (int i = 0; i < 100; i++)
		switch_call(middle, (uintptr_t)stack.ss_sp + stack.ss_size);
}

/* Its size is not known in advance, so it keeps a frame pointer whatever the compiler's flags. */
NAMED void below_guess(size_t size_bytes)
{
	keep(alloca(size_bytes));
	framed_call(middle, 0);
	keep(NULL);
}

NAMED void guessed(void)
{
	for (int i = 0; i < 100; i++)
		below_guess(16 * (size_t)(i % 3 + 1));
}

/* gcc keeps a frame record at the far end of a frame on aarch64. */
NAMED void large_frames(void)
{
	char buffer[100 * KIB];
	keep(buffer);
	for (int i = 0; i < 100; i++)
		middle();
	keep(NULL);
}

NAMED void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		middle();
	keep(NULL);
}

NAMED void deep(void)
{
	for (int i = 0; i < 100; i++)
		recurse(i % 2 ? 5000 : 100);
}

NAMED void under_sentinel(void)
{
	/* Nothing is mapped at the address that this function seems to return to. */
	void *volatile *slot = (void **)__builtin_frame_address(0) + 1;
	void *true_return = *slot;
	*slot = (void *)0xdeadbee0;
	keep(malloc(4321));
	*slot = true_return;
}

CASES({ "longjmp", jumping }, { "sentinel", under_sentinel }, { "contexts", contexts },
      { "alternate-stack", alternate_stack }, { "alloca", allocas }, { "assembly", assembly },
      { "generated", generated }, { "registered", registered }, { "switched", switched },
      { "deep", deep }, { "guessed", guessed }, { "large-frames", large_frames })
