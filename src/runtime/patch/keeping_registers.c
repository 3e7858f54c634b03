/*
 * patch_enter_keeping_registers() saves every register that a call may change, calls a
 * patch_keeping_hook, and puts them back. Its trampoline gives it the hook and the context.
 */
#include "runtime/patch/trampoline.h"

/* The frame that the assembly below builds. */
typedef struct {
	uintptr_t arguments[7]; /* The last is 0. */
#ifdef __x86_64__
	uintptr_t result, others[2], frame_pointer;
	const patch *target;
	uintptr_t return_address;
#else
	uintptr_t others[14];
	const patch *target;
	uintptr_t vectors[64], frame_pointer, return_address;
#endif
} saved_frame;

INTERNAL void patch_call_keeping_hook(saved_frame *saved);
void patch_call_keeping_hook(saved_frame *saved)
{
#ifdef __x86_64__
	uintptr_t *results[] = { &saved->result, &saved->arguments[2] };
#else
	uintptr_t *results[] = { &saved->arguments[0], &saved->arguments[1] };
#endif
	call_site caller = { saved->return_address, (uintptr_t)(saved + 1), saved->frame_pointer };
	((patch_keeping_hook *)saved->target->replacement)(saved->target->context, saved->arguments,
							   results, &caller);
}

#ifdef __x86_64__

#include <cpuid.h>

INTERNAL bool patch_has_xsave;

void patch_prepare_keeping_registers(void)
{
	unsigned a, b, c = 0, d;
	if (!patch_has_xsave && __get_cpuid(1, &a, &b, &c, &d))
		patch_has_xsave = c & bit_OSXSAVE;
}

/* The patch is on the stack. The mask 0xe6 is of the registers of SSE, AVX and AVX-512. */
__asm__(".pushsection .text.patch_enter_keeping_registers, \"ax\"\n"
	".globl patch_enter_keeping_registers; .hidden patch_enter_keeping_registers\n"
	".type patch_enter_keeping_registers, @function\n"
	"patch_enter_keeping_registers:\n"
	".cfi_startproc; .cfi_def_cfa_offset 16; endbr64\n"
	"push %rbp; .cfi_def_cfa_offset 24; .cfi_offset %rbp, -24\n"
	"mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
	"push %r11; push %r10; push %rax; push $0\n"
	"push %r9; push %r8; push %rcx; push %rdx; push %rsi; push %rdi\n"
	"mov %rsp, %rdi; sub $2752, %rsp; and $-64, %rsp\n"
	"cmpb $0, patch_has_xsave(%rip); jne 1f\n"
	"fxsave (%rsp); call patch_call_keeping_hook; fxrstor (%rsp); jmp 2f\n"
	"1: xor %edx, %edx; mov $0xe6, %eax\n"
	".irp at, 512, 520, 528, 536, 544, 552, 560, 568; mov %rdx, \\at(%rsp); .endr\n"
	"xsave (%rsp); call patch_call_keeping_hook\n"
	"xor %edx, %edx; mov $0xe6, %eax; xrstor (%rsp)\n"
	"2: lea -80(%rbp), %rsp\n"
	"pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %r8; pop %r9\n"
	"pop %rax; pop %rax; pop %r10; pop %r11\n"
	"pop %rbp; .cfi_def_cfa %rsp, 16; .cfi_restore %rbp\n"
	"add $8, %rsp; .cfi_def_cfa_offset 8\n"
	"ret; .cfi_endproc\n"
	".size patch_enter_keeping_registers, . - patch_enter_keeping_registers\n"
	".popsection");

#else

void patch_prepare_keeping_registers(void)
{
}

/* The patch is in x17. Any call may change x16 and x17. */
__asm__(".pushsection .text.patch_enter_keeping_registers, \"ax\"\n"
	".globl patch_enter_keeping_registers; .hidden patch_enter_keeping_registers\n"
	".type patch_enter_keeping_registers, %function; .balign 4\n"
	"patch_enter_keeping_registers:\n"
	".cfi_startproc; hint 34\n"
	"stp x29, x30, [sp, -16]!\n"
	".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
	"mov x29, sp; .cfi_def_cfa_register x29\n"
	"sub sp, sp, 688\n"
	".macro registers pair, single\n"
	"\\pair x0, x1, [sp]; \\pair x2, x3, [sp, 16]; \\pair x4, x5, [sp, 32]\n"
	"\\pair x6, x7, [sp, 56]; \\pair x8, x9, [sp, 72]; \\pair x10, x11, [sp, 88]\n"
	"\\pair x12, x13, [sp, 104]; \\pair x14, x15, [sp, 120]; \\single x18, [sp, 136]\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
	"\\single q\\n, [sp, 176 + 16 * \\n]\n"
	".endr\n"
	".endm\n"
	"registers stp, str\n"
	"str xzr, [sp, 48]; str x17, [sp, 168]\n"
	"mov x0, sp; bl patch_call_keeping_hook\n"
	"registers ldp, ldr\n"
	".purgem registers\n"
	"mov sp, x29; ldp x29, x30, [sp], 16\n"
	".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
	"ret; .cfi_endproc\n"
	".size patch_enter_keeping_registers, . - patch_enter_keeping_registers\n"
	".popsection");

#endif
