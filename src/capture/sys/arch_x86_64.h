/* Every fact about x86-64 that dmprof relies on. Include capture/sys/arch.h, which chooses it. */
#pragma once

#include "format/address_range.h"

#include <cpuid.h>
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

/* Whether a call stores its return address just below the caller's stack pointer. */
#define ARCH_PUSHES_RETURN_ADDRESS 1

/* Whether a thread's variables lie above its thread pointer, and glibc's record of it below. */
#define ARCH_HAS_TLS_ABOVE_POINTER 0

/* The stack pointer that the caller of this function will have when it returns. */
#define CALLER_SP() ((uintptr_t)((uintptr_t *)__builtin_frame_address(0) + FRAME_RECORD_WORDS))

/* How a seccomp filter is told of this architecture; from linux/audit.h. */
#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64

enum {
	ELF_MACHINE = EM_X86_64,
	/* A program's addresses are below 2^47, unless it asks the kernel for higher ones. */
	USER_ADDRESS_BITS = 47,
	/* The runtime keeps this many bits of an address, and uses the rest for tags. */
	ADDRESS_BITS = 48,
	/* So many low bits of an instruction's address are 0. */
	INSTRUCTION_ALIGNMENT_BITS = 0,

	/* The numbers of rbp, rsp and the return address in DWARF (System V ABI, section 3.6.2). */
	DWARF_FRAME_POINTER = 6,
	DWARF_STACK_POINTER = 7,
	DWARF_RETURN_ADDRESS = 16,

	/* The relocations that store a symbol's address: for a call, in the GOT, and in data. */
	RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
	RELOCATION_GOT = R_X86_64_GLOB_DAT,
	RELOCATION_WORD = R_X86_64_64,
	/* The one that stores a variable's distance from the thread pointer. */
	RELOCATION_THREAD_OFFSET = R_X86_64_TPOFF64,

	/* A frame pointer points to so many words: the caller's one, and the return address. */
	FRAME_RECORD_WORDS = 2,

	/* Of glibc's record of a thread; see capture/glibc/thread.h. */
	THREAD_BLOCK_TID_WORD = 90,
	THREAD_BLOCK_ALIGNMENT_WORDS = 8,
	THREAD_BLOCK_WORDS = 256,        /* It is at least this long. */
	THREAD_BLOCK_REACH_BYTES = 4096, /* It begins at most this far below the stack's end. */
};

static inline size_t page_size(void)
{
	return 4096;
}

/*
 * Returns where the bytes at an address would lead, if they were a direct call or jump; or 0. It
 * reads up to 8 of them.
 */
static inline uintptr_t direct_call_target(const uint8_t *bytes, uintptr_t address)
{
	int32_t distance;
	__builtin_memcpy(&distance, bytes + 1, sizeof(distance));
	return bytes[0] == 0xe8 || bytes[0] == 0xe9 ? address + 5 + distance : 0;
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

/* Returns a return address as it was before the function signed it. */
static inline uintptr_t return_address_strip(uintptr_t stored)
{
	return stored;
}

/* Whether two words of code with no unwind data are those that a signal's handler returns to. */
static inline bool code_returns_from_signal(const uint32_t *code)
{
	(void)code;
	return false;
}

enum {
	/* A function may use this much below its stack pointer. */
	RED_ZONE_BYTES = 128,
	/*
	 * A bit for the DWARF number of each register that a call preserves: rbx, rbp, r12 to r15.
	 */
	DWARF_KEPT_REGISTERS = 0xf048,
	DWARF_REGISTER_COUNT = 16,

	/* Words of ptrace's NT_PRSTATUS set: rip, rsp and fs_base. */
	TRACED_PC = 16,
	TRACED_SP = 19,
	TRACED_THREAD_POINTER = 21,
	TRACED_WORDS = 27,
	TRACED_GENERAL_WORDS = 27, /* So many of them are in that set. */
	/* rax has a system call's number, and then its result. */
	TRACED_CALL_NUMBER = 10,
	TRACED_RESULT = 10,
	SYSTEM_CALL_BYTES = 2, /* The length of its instruction. */
	/* This much of an XSAVE area has every register up to zmm31. */
	VECTOR_REGISTER_SET = NT_X86_XSTATE,
	VECTOR_REGISTER_BYTES = 2688,

	/*
	 * glibc keeps at least this much at the thread pointer, with the table of each library's
	 * TLS.
	 */
	THREAD_POINTER_BYTES = 2304,
	THREAD_POINTER_TABLE_WORD = 1,
};

/* The word of NT_PRSTATUS for each DWARF register. */
#define TRACED_WORD_OF_REGISTER(number)                                                            \
	((const uint8_t[]){ 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 }[number])

/* The words of that set with a system call's arguments: rdi, rsi, rdx, r10, r8 and r9. */
#define TRACED_ARGUMENTS                                                                           \
	{                                                                                          \
		14, 13, 12, 7, 9, 8                                                                \
	}

/* Finds the registers in a handler's ucontext_t, and returns the stack pointer among them. */
static inline uintptr_t signal_frame_read(const void *context, address_range *general,
					  address_range *vector)
{
	const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
	*general =
		(address_range){ (uintptr_t)&saved->gregs[0], (uintptr_t)&saved->gregs[REG_RIP] };
	/* The kernel's struct _fpx_sw_bytes, at the end of the legacy area, has the whole size. */
	const uint32_t *words = (const uint32_t *)saved->fpregs;
	size_t size_bytes = !words                     ? 0
			    : words[116] == 0x46505853 ? words[120]
						       : sizeof(*saved->fpregs);
	size_bytes = size_bytes < VECTOR_REGISTER_BYTES ? size_bytes : VECTOR_REGISTER_BYTES;
	*vector = (address_range){ (uintptr_t)words, (uintptr_t)words + size_bytes };
	return saved->gregs[REG_RSP];
}

/* Whether the signal came in a system call of this code, or just after. Each call sets rcx. */
static inline bool signal_frame_is_at_call(const void *context, address_range code)
{
	const greg_t *saved = ((const ucontext_t *)context)->uc_mcontext.gregs;
	return (uintptr_t)saved[REG_RCX] - (uintptr_t)saved[REG_RIP] <= 2 &&
	       range_holds(code, saved[REG_RIP]);
}

/* Lets the calling thread read pages whatever their protection key. */
static inline void protection_keys_allow_all(void)
{
	unsigned eax, ebx, ecx, edx;
	if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ecx & bit_OSPKE)
		__asm__ volatile("wrpkru" : : "a"(0), "c"(0), "d"(0) : "memory");
}
