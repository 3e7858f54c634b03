/* Every fact about x86-64 that dmprof relies on. Include capture/sys/arch.h, which chooses it. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the unwinder may step by its own cached rules. Otherwise libgcc walks every stack. */
#define ARCH_HAS_UNWIND_RULES 1

/* Whether a glibc thread's control block is at the top of its stack, with the layout below. */
#define ARCH_HAS_THREAD_BLOCK 1

enum {
	/* A program's addresses are below 2^47, unless it asks the kernel for higher ones. */
	USER_ADDRESS_BITS = 47,
	/* The runtime keeps this many bits of an address, and uses the rest for tags. */
	ADDRESS_BITS = 48,

	/* The numbers of rbp, rsp and the return address in DWARF (System V ABI, section 3.6.2). */
	DWARF_FRAME_POINTER = 6,
	DWARF_STACK_POINTER = 7,
	DWARF_RETURN_ADDRESS = 16,

	/* The relocations that store a symbol's address: for a call, in the GOT, and in data. */
	RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
	RELOCATION_GOT = R_X86_64_GLOB_DAT,
	RELOCATION_WORD = R_X86_64_64,

	/* A call stores its return address this many words below the caller's stack pointer. */
	RETURN_ADDRESS_WORDS = 1,
	/* A frame pointer points to the caller's frame pointer, this many words below it. */
	FRAME_RECORD_WORDS = 2,

	/* Words of glibc's struct pthread: it points to itself at 0 and at SELF, and has the tid.
	 */
	THREAD_BLOCK_SELF_WORD = 2,
	THREAD_BLOCK_TID_WORD = 90,
	THREAD_BLOCK_ALIGNMENT_WORDS = 8,
};

static inline size_t page_size(void)
{
	return 4096;
}

/* Makes a system call without libc. Returns its result, or a negative error number. */
static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
	long result;
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}
