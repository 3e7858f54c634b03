#include "runtime/patch/flow.h"

enum {
	LONGEST_STEP_BYTES = 16,
	TARGET_LIMIT = 128,
	STEP_LIMIT = 256, /* From one target. */
};

/* Code that follows a call which never returns may be no code at all, and lead anywhere. */
static bool take_step(flow_step *step, uintptr_t *readable_page)
{
	for (size_t reach = 0; reach <= LONGEST_STEP_BYTES; reach += LONGEST_STEP_BYTES) {
		uintptr_t page = page_floor((uintptr_t)step->end + reach);
		if (page != *readable_page && !system_can_read((void *)page))
			return false;
		*readable_page = page;
	}
	return !step->stops && flow_read_step(step->end, step);
}

bool flow_calls_out(const uint8_t *entry)
{
	const uint8_t *targets[TARGET_LIMIT] = { entry };
	size_t count = 1;
	uintptr_t readable_page = 1;
	for (size_t next = 0; next < count; next++) {
		flow_step step = { .end = targets[next] };
		for (int i = 0; i < STEP_LIMIT && take_step(&step, &readable_page); i++) {
			if (step.calls_out)
				return true;
			size_t seen = 0;
			while (seen < count && targets[seen] != step.target)
				seen++;
			if (step.target && seen == count && count < TARGET_LIMIT)
				targets[count++] = step.target;
		}
	}
	return false;
}

const uint8_t *flow_lowest_return(const uint8_t *outside, const uint8_t *entry, const uint8_t *end)
{
	flow_step step = { .end = outside };
	uintptr_t readable_page = 1;
	for (int i = 0; i < STEP_LIMIT && take_step(&step, &readable_page); i++)
		if (!step.is_call && step.target > entry && step.target < end)
			end = step.target;
	return end;
}
