/*
 * Every fact about aarch64 that dmprof relies on. arch_x86_64.h says what each name means. Include
 * capture/sys/arch.h, which chooses between them.
 */
#pragma once

#include "format/address_range.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>
#include <unistd.h>

#define ARCH_PUSHES_RETURN_ADDRESS 0
#define ARCH_HAS_TLS_ABOVE_POINTER 1
#define SECCOMP_ARCHITECTURE AUDIT_ARCH_AARCH64

/* A frame record may lie anywhere in its frame, so only the compiler knows where that ends. */
#ifdef __clang__
#define CALLER_SP() ((uintptr_t)__builtin_sponentry())
#else
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#endif

enum {
	ELF_MACHINE = EM_AARCH64,
	USER_ADDRESS_BITS = 48,
	ADDRESS_BITS = 48,
	INSTRUCTION_ALIGNMENT_BITS = 2,

	/* x29, sp and x30 (DWARF for the Arm 64-bit Architecture, section 4.1). */
	DWARF_FRAME_POINTER = 29,
	DWARF_STACK_POINTER = 31,
	DWARF_RETURN_ADDRESS = 30,

	RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
	RELOCATION_GOT = R_AARCH64_GLOB_DAT,
	RELOCATION_WORD = R_AARCH64_ABS64,
	RELOCATION_THREAD_OFFSET = R_AARCH64_TLS_TPREL,

	FRAME_RECORD_WORDS = 2,

	THREAD_BLOCK_TID_WORD = 26,
	THREAD_BLOCK_ALIGNMENT_WORDS = 2,
	THREAD_BLOCK_WORDS = 192,
	/* The block lies below the thread's variables, which can be of any size. */
	THREAD_BLOCK_REACH_BYTES = 128 * 1024,
};

#define SYSTEM_CALL_INSTRUCTION UINT32_C(0xd4000001) /* svc #0 */

/* The kernel was built for 4, 16 or 64 KiB. */
static inline size_t page_size(void)
{
	return getpagesize();
}

static inline uintptr_t direct_call_target(const uint8_t *bytes, uintptr_t address)
{
	uint32_t word;
	__builtin_memcpy(&word, bytes, sizeof(word));
	/* b and bl differ in the top bit. */
	return (word & 0x7c000000) == 0x14000000 ? address + ((int32_t)(word << 6) >> 4) : 0;
}

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

/* The instruction is xpaclri, which does nothing where pointers are not signed. */
static inline uintptr_t return_address_strip(uintptr_t stored)
{
	register uintptr_t x30 __asm__("x30") = stored;
	__asm__("hint #7" : "+r"(x30));
	return x30;
}

/* The kernel's code in the vDSO has no unwind data, and libgcc knows it by these instructions. */
static inline bool code_returns_from_signal(const uint32_t *code)
{
	return code[0] == 0xd2801168 /* mov x8, #139 */ && code[1] == SYSTEM_CALL_INSTRUCTION;
}

enum {
	RED_ZONE_BYTES = 0,
	DWARF_KEPT_REGISTERS = 0x3ff80000, /* x19 to x29. */
	DWARF_REGISTER_COUNT = 30,

	/* x0 to x30 come first. The thread pointer is in a set of its own, and is added. */
	TRACED_SP = 31,
	TRACED_PC = 32,
	TRACED_THREAD_POINTER = 34,
	TRACED_WORDS = 35,
	TRACED_GENERAL_WORDS = 34,
	TRACED_CALL_NUMBER = 8,
	TRACED_RESULT = 0,
	SYSTEM_CALL_BYTES = 4,
	/* Of an SVE register, this has the lowest 128 bits. */
	VECTOR_REGISTER_SET = NT_PRFPREG,
	VECTOR_REGISTER_BYTES = 512,

	THREAD_POINTER_BYTES = 16,
	THREAD_POINTER_TABLE_WORD = 0,
};

#define TRACED_WORD_OF_REGISTER(number) (number)

#define TRACED_ARGUMENTS                                                                           \
	{                                                                                          \
		0, 1, 2, 3, 4, 5                                                                   \
	}

static inline uintptr_t signal_frame_read(const void *context, address_range *general,
					  address_range *vector)
{
	const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
	*general = (address_range){ (uintptr_t)saved->regs, (uintptr_t)&saved->sp };
	/* The kernel's struct fpsimd_context comes first, with its registers after 16 bytes. */
	uintptr_t start = (uintptr_t)saved->__reserved + 16;
	*vector = (address_range){ start, start + VECTOR_REGISTER_BYTES };
	return saved->sp;
}

/* A call leaves no mark in the registers, so this reads the code. */
static inline bool signal_frame_is_at_call(const void *context, address_range code)
{
	uintptr_t pc = ((const ucontext_t *)context)->uc_mcontext.pc;
	const uint32_t *next = (const uint32_t *)pc;
	return pc % 4 == 0 && range_holds(code, pc - 4) && range_holds(code, pc) &&
	       (next[0] == SYSTEM_CALL_INSTRUCTION || next[-1] == SYSTEM_CALL_INSTRUCTION);
}

static inline void protection_keys_allow_all(void)
{
}
