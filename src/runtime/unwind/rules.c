#include "runtime/unwind/rules.h"

#include "capture/sys/arena.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/table.h"
#include "runtime/unwind/goroutine.h"
#include "runtime/unwind/modules.h"

enum {
	ENTRY_COUNT = 1 << 16
};

unwind_rule_cache unwind_rules;
TABLE_ROOT(unwind_rules.entries);
TABLE_ROOT(unwind_rules.registered);

bool unwind_rules_start(void)
{
	unwind_rules.entries = arena_take(ENTRY_COUNT * sizeof(*unwind_rules.entries));
	return unwind_rules.entries;
}

static unwind_rule registered_rule(uintptr_t pc)
{
	LOCKED(LOCK_MODULES);
	const range_entry *found = range_map_after(&unwind_rules.registered, pc - 1);
	return found && found->start < pc ? call_frame_rule_from_fde((const void *)found->value, pc)
					  : RULE_NO_DATA;
}

static bool is_signal_return(uintptr_t pc)
{
	const uint32_t *code = (const uint32_t *)pc;
	return may_be_instruction(pc) && dynamic_file_at(code) && system_can_read(code) &&
	       code_returns_from_signal(code);
}

static NEVER_INLINE unwind_rule learn(uintptr_t pc)
{
	code_place place = modules_locate(pc);
	unwind_rule rule =
		place.frame_index ? call_frame_rule(place.frame_index, pc) : registered_rule(pc);
	if (!ARCH_PUSHES_RETURN_ADDRESS && rule == RULE_NO_DATA && is_signal_return(pc))
		rule = RULE_COMPLEX;
	if (rule & RULE_NO_DATA)
		goroutine_learn(pc);
	rule |= (place.alias ? RULE_ALIASED : 0) |
		(range_holds(code_ranges.own, pc) ? RULE_OWN : 0);

	if (!unwind_rules.is_off && unwind_rule_tag(pc) <= UINT32_MAX && may_be_instruction(pc)) {
		LOCKED(LOCK_MODULES);
		uint64_t displaced = atomic_exchange(&unwind_rules.entries[unwind_rule_index(pc)],
						     unwind_rule_tag(pc) << 32 | rule);
		if (displaced)
			STORE(unwind_rules.entries[unwind_rule_index(pc) ^ 1], displaced);
	}
	return rule;
}

unwind_rule unwind_rule_find(uintptr_t pc)
{
	uint64_t entry = LOAD(unwind_rules.entries[unwind_rule_index(pc) ^ 1]);
	return entry >> 32 == unwind_rule_tag(pc) ? (unwind_rule)entry : learn(pc);
}

bool unwind_rules_forget(uintptr_t start, uintptr_t end)
{
	bool has_found = false;
	start = code_position(start);
	end = code_position(end);
	/* A rule may be at its address's neighbour, and end itself can be a return address. */
	uintptr_t first = start & ~(uintptr_t)1,
		  count = smaller((end | 1) + 1 - first, ENTRY_COUNT);
	for (uintptr_t at = first; unwind_rules.entries && at < first + count; at++) {
		_Atomic uint64_t *entry = &unwind_rules.entries[(uint16_t)at];
		uint64_t high = LOAD(*entry) >> 33;
		if (high >= start >> 16 && high <= end >> 16) {
			STORE(*entry, 0);
			has_found = true;
		}
	}
	return has_found;
}

static void add_fde(address_range code, const void *fde)
{
	range_map_set(&unwind_rules.registered, code.start, code.end, (uintptr_t)fde);
	if (unwind_rules_forget(code.start, code.end))
		unwind_forget_stacks();
}

static void remove_fde(address_range code, const void *fde)
{
	(void)fde;
	range_map_remove(&unwind_rules.registered, code.start, code.end);
	if (unwind_rules_forget(code.start, code.end))
		unwind_forget_stacks();
}

void unwind_rules_register(const void *section)
{
	LOCKED(LOCK_MODULES);
	call_frame_list(section, add_fde);
}

void unwind_rules_deregister(const void *section)
{
	LOCKED(LOCK_MODULES);
	call_frame_list(section, remove_fde);
}
