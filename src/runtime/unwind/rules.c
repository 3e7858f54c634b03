#include "runtime/unwind/rules.h"

#include "capture/sys/arena.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/unwind/modules.h"

enum {
	ENTRY_COUNT = 1 << 16
};

unwind_rule_cache unwind_rules;

bool unwind_rules_start(void)
{
	unwind_rules.entries = arena_take(ENTRY_COUNT * sizeof(*unwind_rules.entries));
	return unwind_rules.entries;
}

void unwind_rules_abandon(void)
{
	LOCKED(LOCK_MODULES);
	unwind_rules.entries = NULL;
}

static NEVER_INLINE unwind_rule learn(uintptr_t pc)
{
	code_place place = modules_locate(pc);
	unwind_rule rule =
		place.frame_index ? call_frame_rule(place.frame_index, pc) : RULE_NO_DATA;
	rule |= (place.alias ? RULE_ALIASED : 0) |
		(range_holds(code_ranges.own, pc) ? RULE_OWN : 0);

	if (unwind_rule_tag(pc) <= UINT32_MAX) {
		LOCKED(LOCK_MODULES);
		uint64_t displaced = atomic_exchange(&unwind_rules.entries[(uint16_t)pc],
						     unwind_rule_tag(pc) << 32 | rule);
		if (displaced)
			STORE(unwind_rules.entries[(uint16_t)pc ^ 1], displaced);
	}
	return rule;
}

unwind_rule unwind_rule_find(uintptr_t pc)
{
	uint64_t entry = LOAD(unwind_rules.entries[(uint16_t)pc ^ 1]);
	return entry >> 32 == unwind_rule_tag(pc) ? (unwind_rule)entry : learn(pc);
}

void unwind_rules_forget(uintptr_t start, uintptr_t end)
{
	for (size_t i = 0; unwind_rules.entries && i < ENTRY_COUNT; i++) {
		uint64_t high = LOAD(unwind_rules.entries[i]) >> 33;
		if (high >= start >> 16 && high <= end >> 16)
			STORE(unwind_rules.entries[i], 0);
	}
}
