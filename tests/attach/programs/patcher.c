/*
 * Patches functions that begin in each way that the trampolines must handle, over and over, while
 * other threads call them. Each returns 7 for the argument 0, and 9 for 1.
 */
#include "runtime/patch/patch.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* clang-format off */
#ifdef __x86_64__
#define RESULT "lea 7(,%rdi,2), %eax; ret;"
#define FILLER ".rept 60; mov %rdi, %rax; .endr;"
#define SHAPES(SHAPE) \
	SHAPE(loads, "mov seven(%rip), %rax; lea (%rax,%rdi,2), %rax; ret") \
	SHAPE(compares, "cmpb $7, seven(%rip); je 1f; ud2; 1:" RESULT) \
	SHAPE(pushes, "endbr64; push %rbx; push %r12; mov %rdi, %rbx; sub $256, %rsp;" \
		"mov $7, %r12d; lea (%r12,%rbx,2), %rax; add $256, %rsp; pop %r12; pop %rbx; ret") \
	SHAPE(grows, "push %rbp; mov %rsp, %rbp; sub $16, %rsp; mov $7, %eax;" \
		"lea (%rax,%rdi,2), %rax; add $16, %rsp; pop %rbp; ret") \
	SHAPE(branches, "test %rdi, %rdi; {disp32} je 1f; mov $9, %eax; ret; 1: mov $7, %eax; ret") \
	SHAPE(is_short, "test %edi, %edi; je 1f; mov $9, %eax; ret; 1: mov $7, %eax; ret") \
	SHAPE(jumps, "{disp32} jmp plain") \
	SHAPE(calls, "push %rax; call plain; pop %rcx; ret; .p2align 4, 0xf4") \
	SHAPE(has_no_padding, "mov %rdi, %rax; push %rbp; mov %rsp, %rbp; mov %rax, %rdx; pop %rbp;" \
		FILLER RESULT)
#define REFUSED(SHAPE) \
	SHAPE(loops, "1: sub $0x10000, %rdi; jns 1b; ret") \
	SHAPE(has_breakpoint, "int3; mov $7, %eax; ret")
#else
#define RESULT "lsl x0, x0, 1; add x0, x0, 7; ret;"
#define EITHER "mov x0, 9; ret; 1: mov x0, 7; ret"
#define ADD_TO_X1 "ldr x1, [x1]; add x0, x1, x0, lsl 1; ret"
#define SHAPES(SHAPE) \
	SHAPE(takes_page, "adrp x1, seven; add x1, x1, :lo12:seven;" ADD_TO_X1) \
	SHAPE(takes_address, "adr x1, seven;" ADD_TO_X1) \
	SHAPE(tests_zero, "cbz x0, 1f;" EITHER) \
	SHAPE(tests_bit, "hint 34; tbz x0, 0, 1f;" EITHER) \
	SHAPE(compares, "cmp x0, 0; b.eq 1f;" EITHER) \
	SHAPE(jumps, "b plain") \
	SHAPE(signs, "hint 25; stp x29, x30, [sp, -16]!; bl plain; ldp x29, x30, [sp], 16; hint 29; ret")
#define REFUSED(SHAPE) \
	SHAPE(loops, "1: subs x0, x0, 1; b.pl 1b; ret") \
	SHAPE(loads_literal, "ldr x0, seven; ret") \
	SHAPE(has_breakpoint, "brk 0; ret")
#endif

#define ASSEMBLE(name, code) ".p2align 4;" #name ":" code ";" #name "_end:;"
__asm__(".pushsection .data; .p2align 3; seven: .quad 7; .popsection; .pushsection .text;"
	".p2align 4; plain:" RESULT SHAPES(ASSEMBLE) REFUSED(ASSEMBLE) ".p2align 4; .popsection");
/* clang-format on */

typedef long function(long argument);

#define DECLARE(name, code) extern INTERNAL uint8_t name[], name##_end[];
SHAPES(DECLARE)
REFUSED(DECLARE)

#define CHECK(condition)                                                                           \
	((condition) ? (void)0 : (fprintf(stderr, "not so: %s\n", #condition), exit(1)))

enum {
	REPLACED = 100,
	ROUNDS = 1000
};

static long replacement(long argument)
{
	return REPLACED + argument;
}

#define LIST(name, code) { name, name##_end },
static const struct {
	uint8_t *start, *end;
} shapes[] = { SHAPES(LIST) }, refused[] = { REFUSED(LIST) };

static __thread uintptr_t bypass;
static patch patches[COUNT_OF(shapes)];
static atomic_bool is_over;

static patch patch_of(uint8_t *start, const uint8_t *end)
{
	return (patch){ .entry = start,
			.size_bytes = end - start,
			.replacement = (void *)replacement,
			.protection = PROT_READ | PROT_EXEC,
			.argument_count = 1 };
}

static void call_all(bool may_be_replaced, bool may_be_original)
{
	for (const patch *each = patches; each < patches + COUNT_OF(patches); each++) {
		for (long argument = 0; argument < 2; argument++) {
			long result = ((function *)each->entry)(argument);
			CHECK(result == REPLACED + argument
				      ? may_be_replaced
				      : may_be_original && result == 7 + 2 * argument);
			CHECK(((function *)each->original)(argument) == 7 + 2 * argument);
		}
	}
}

static void *keep_calling(void *unused)
{
	while (!is_over)
		call_all(true, true);
	return unused;
}

int main(void)
{
	for (size_t i = 0; i < COUNT_OF(refused); i++) {
		patch two[] = { patch_of(shapes[0].start, shapes[0].end),
				patch_of(refused[i].start, refused[i].end) };
		patch_set set = { .patches = two, .count = 2, .bypass = &bypass };
		CHECK(patch_prepare(&set) == PATCH_UNKNOWN_CODE);
	}

	for (size_t i = 0; i < COUNT_OF(shapes); i++)
		patches[i] = patch_of(shapes[i].start, shapes[i].end);
	patch_set set = { .patches = patches, .count = COUNT_OF(patches), .bypass = &bypass };
	CHECK(patch_prepare(&set) == PATCH_DONE);
	pthread_t callers[2];
	for (size_t i = 0; i < COUNT_OF(callers); i++)
		CHECK(pthread_create(&callers[i], NULL, keep_calling, NULL) == 0);
	for (int round = 0; round < ROUNDS; round++) {
		CHECK(patch_apply(&set) == PATCH_DONE);
		call_all(true, false);
		bypass = PATCH_BYPASSED;
		call_all(false, true);
		bypass = 0;
		patch_revert(&set);
		call_all(false, true);
	}
	is_over = true;
	for (size_t i = 0; i < COUNT_OF(callers); i++)
		pthread_join(callers[i], NULL);
}
