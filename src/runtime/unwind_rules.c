#include "runtime/unwind_rules.h"

#include "runtime/lock.h"
#include "runtime/modules.h"
#include "runtime/next.h"

_Atomic uint64_t unwind_rules[1 << RULE_SET_BITS][2];

unwind_rule unwind_rule_learn(uintptr_t pc)
{
	code_place place = modules_locate(pc);
	unwind_rule rule =
		place.frame_index ? call_frame_rule(place.frame_index, pc) : RULE_NO_DATA;
	rule |= (place.alias ? RULE_ALIASED : 0) | (range_holds(code.own, pc) ? RULE_OWN : 0);

	if (pc >> RULE_SET_BITS <= UINT32_MAX) {
		LOCKED(LOCK_MODULES);
		_Atomic uint64_t *set = unwind_rule_set(pc);
		uint64_t displaced =
			atomic_exchange(&set[0], (uint64_t)(pc >> RULE_SET_BITS) << 32 | rule);
		if (displaced)
			STORE(set[1], displaced);
	}
	return rule;
}

void unwind_rules_forget(uintptr_t start, uintptr_t end)
{
	for (size_t set = 0; set < COUNT_OF(unwind_rules); set++) {
		for (size_t way = 0; way < 2; way++) {
			uint64_t high = LOAD(unwind_rules[set][way]) >> 32;
			if (high >= start >> RULE_SET_BITS && high <= end >> RULE_SET_BITS)
				STORE(unwind_rules[set][way], 0);
		}
	}
}
