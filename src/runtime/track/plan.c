#include "runtime/track/plan.h"

#include "format/format.h"

enum {
	/* The budget: a twentieth of a core, or a hundredth when sampling, and 512 KiB a second. */
	TIME_PER_COST = 20,
	SAMPLED_TIME_PER_COST = 100,
	TIME_PER_BYTE = SECOND / (512 << 10),

	/* Whatever the budget allows, a step is long enough that a week has about 280 dumps... */
	FIRST_STEP = 100 * MILLISECOND,
	AGE_PER_SHORTEST_STEP = 28,
	/* ...and short enough to show a trend. */
	LONGEST_EARLY_STEP = 4 * FIRST_STEP,
	AGE_PER_LONGEST_STEP = 8,

	/* What SIGKILL may take away unseen. Near a cgroup's limit it is less. */
	GROWTH_BYTES = 16 << 20,
	RSS_PER_GROWTH = 16,
	RSS_PER_LEAST_GROWTH = 100,
	HEADROOM_PER_GROWTH = 4,

	/* The peak dump may lack a rise above the highest dump, and then a fall: under a tenth. */
	RISE_PERCENT = 4,
	FALL_PERCENT = 2,
	ESTIMATED_FALL_PERCENT = 5,
};

_Static_assert(RISE_PERCENT < FORMAT_PEAK_TOLERANCE_PERCENT,
	       "or readers would prefer a higher dump from after the program freed its data");

bool plan_is_new_high(uint64_t rss_bytes, uint64_t highest_dumped_bytes)
{
	return rss_bytes > highest_dumped_bytes + highest_dumped_bytes / 100 * RISE_PERCENT;
}

uint64_t plan_enough_fall_bytes(uint64_t rss_bytes, bool is_estimated)
{
	return rss_bytes / 100 * (is_estimated ? ESTIMATED_FALL_PERCENT : FALL_PERCENT);
}

/* Returns how long the budget takes to pay for a dump like the last. */
static uint64_t price(const plan_readings *now)
{
	return larger(now->last_dump.processor_time *
			      (now->is_sampled ? SAMPLED_TIME_PER_COST : TIME_PER_COST),
		      now->last_dump.file_bytes * TIME_PER_BYTE);
}

/* Every step is the first one doubled some times, so longer steps meet shorter ones. */
static uint64_t timed_step(const plan_readings *now)
{
	if (now->interval != PLAN_OWN_INTERVAL)
		return now->interval;
	uint64_t age = now->last_dump.age;
	uint64_t least =
		smaller(price(now), larger(LONGEST_EARLY_STEP, age / AGE_PER_LONGEST_STEP));
	/* Not even a trend is worth more than half of the time. */
	least = larger(least,
		       larger(age / AGE_PER_SHORTEST_STEP, 2 * now->last_dump.processor_time));
	uint64_t step = FIRST_STEP;
	while (step < least)
		step *= 2;
	return step;
}

/*
 * Returns the age at which the next timed dump is due. That is when the machine's clock is at a
 * multiple of the step, so the processes of a service dump together with no word between them.
 */
static uint64_t next_timed(const plan_readings *now, uint64_t step)
{
	/* Its birth, and by default any dump, makes a timed one needless for half a step. */
	uint64_t after = (now->interval == PLAN_OWN_INTERVAL ? now->last_dump.age : 0) + step / 2;
	return ((now->birth + larger(after, now->last_timed)) / step + 1) * step - now->birth;
}

static bool has_grown(const plan_readings *now)
{
	uint64_t before_bytes = now->last_dump.rss_bytes;
	uint64_t enough_bytes = smaller(larger(GROWTH_BYTES, before_bytes / RSS_PER_GROWTH),
					now->headroom_bytes / HEADROOM_PER_GROWTH);
	uint64_t least_bytes = larger(PLAN_LEAST_CHANGE_BYTES, before_bytes / RSS_PER_LEAST_GROWTH);
	return now->rss_bytes >= before_bytes + larger(enough_bytes, least_bytes);
}

plan_decision plan_decide(const plan_readings *now)
{
	bool rises_fast = now->rss_bytes >= now->last_look.rss_bytes + PLAN_LEAST_CHANGE_BYTES;
	uint64_t look_step = rises_fast ? 0 : smaller(2 * now->last_look.step, PLAN_SLOW_LOOK);
	uint64_t step = timed_step(now), due = step ? next_timed(now, step) : UINT64_MAX;
	plan_decision decided = { .look_step = larger(look_step, PLAN_QUICK_LOOK) };
	decided.wait = smaller(decided.look_step, due - smaller(due, now->age));
	if (now->is_falling) {
		if (plan_is_new_high(now->rss_bytes, now->highest_dumped_bytes))
			decided.dump = PLAN_PEAK;
	} else if (now->age >= due) {
		decided.dump = PLAN_TIME;
		/* After a stop or a long dump, the others' round is past. */
		decided.round = now->age - due < step / 2 ? now->birth + due : 0;
	} else if (has_grown(now)) {
		decided.dump = PLAN_GROWTH;
	}
	return decided;
}
