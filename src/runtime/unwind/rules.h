/* Caches the unwind rule of each return address, so that .eh_frame is read only once for it. */
#pragma once

#include "runtime/core/range_map.h"
#include "runtime/unwind/call_frame.h"

typedef struct {
	/*
	 * An entry has a tag in its upper half and a rule in its lower. It is at the index of the
	 * position's low 16 bits, or else at the neighbour that differs in the last bit. Each step
	 * of a walk waits for this load, so the index is not hashed.
	 */
	_Atomic uint64_t *entries;
	_Atomic uint32_t epoch; /* Rises whenever the stacks that threads remember go stale. */
	range_map registered;   /* The FDEs of generated code, under LOCK_MODULES. */
	bool is_off;            /* No more rules are kept; see unwind_without_caches(). */
} unwind_rule_cache;

extern INTERNAL unwind_rule_cache unwind_rules;

/* Makes the cache. Returns false if memory ran out. */
bool unwind_rules_start(void);

/* An address without the bits that are 0 for every instruction. */
static inline uintptr_t code_position(uintptr_t pc)
{
	return pc >> INSTRUCTION_ALIGNMENT_BITS;
}

static inline bool may_be_instruction(uintptr_t pc)
{
	return pc % (1 << INSTRUCTION_ALIGNMENT_BITS) == 0;
}

static inline uint16_t unwind_rule_index(uintptr_t pc)
{
	return (uint16_t)code_position(pc);
}

/* The bits of an address that its entry's index does not imply. */
static inline uint64_t unwind_rule_tag(uintptr_t pc)
{
	return code_position(pc) >> 16 << 1 | (code_position(pc) & 1);
}

/* The slow path of unwind_rule_for(). */
unwind_rule unwind_rule_find(uintptr_t pc);

/* Like unwind_rule_for(), for a loop that keeps unwind_rules.entries in a register. */
static ALWAYS_INLINE unwind_rule unwind_rule_in(_Atomic uint64_t *entries, uintptr_t pc)
{
	uint64_t entry =
		atomic_load_explicit(&entries[unwind_rule_index(pc)], memory_order_relaxed);
	return LIKELY(entry >> 32 == unwind_rule_tag(pc)) ? (unwind_rule)entry
							  : unwind_rule_find(pc);
}

/* Returns the rule for a return address. Only an address that is not cached takes a lock. */
static ALWAYS_INLINE unwind_rule unwind_rule_for(uintptr_t pc)
{
	return unwind_rule_in(unwind_rules.entries, pc);
}

/*
 * Drops the rules for code that has changed, and returns whether there were any. Hold LOCK_MODULES.
 */
bool unwind_rules_forget(uintptr_t start, uintptr_t end);

/*
 * Add and remove an .eh_frame section for generated code, as __register_frame and its opposite are
 * given one. It must stay readable in between. libgcc cannot be asked, since it allocates under its
 * lock.
 */
void unwind_rules_register(const void *section);
void unwind_rules_deregister(const void *section);

/* Makes every thread drop its remembered stack, and read its name again, at its next call. */
static inline void unwind_forget_stacks(void)
{
	unwind_rules.epoch++;
}
