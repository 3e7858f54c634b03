/*
 * When to dump without being asked, as pure functions of what was read. Times are nanoseconds, ages
 * count from the process's birth, and RSS leaves out the runtime's own memory.
 *
 * Two promises hold whatever they cost: the highest dump has 90% of the peak, and the last dump is
 * close behind RSS when SIGKILL comes. Everything else is paid from one budget of processor time
 * and of disk.
 */
#pragma once

#include "runtime/core/runtime.h"

/* The interval of a run that was given none. */
#define PLAN_OWN_INTERVAL UINT64_MAX

enum {
	/* RSS is read soon after a quick rise, and then at steps that double up to the slow one. */
	PLAN_QUICK_LOOK = 5 * MILLISECOND,
	PLAN_SLOW_LOOK = 50 * MILLISECOND,
	/* A smaller change in RSS decides nothing but the peak. */
	PLAN_LEAST_CHANGE_BYTES = 1 << 20,
};

typedef struct {
	uint64_t birth, age; /* The birth is on the machine's monotonic clock. */
	uint64_t interval;   /* Between timed dumps; 0 for none. */
	bool is_sampled;
	bool is_falling; /* A thread waits to release plan_enough_fall_bytes() or more. */
	uint64_t rss_bytes;
	uint64_t headroom_bytes; /* What the cgroup can still give, or UINT64_MAX. */
	struct {
		uint64_t rss_bytes, step;
	} last_look;
	/* file_bytes is what each dump writes anew. Before any, rss_bytes is the first reading. */
	struct {
		uint64_t age, rss_bytes, processor_time, file_bytes;
	} last_dump;
	uint64_t highest_dumped_bytes;
	uint64_t last_timed; /* The age at which the last timed dump ended. */
} plan_readings;

typedef enum {
	PLAN_NO_DUMP,
	PLAN_PEAK,
	PLAN_TIME,
	PLAN_GROWTH
} plan_dump;

typedef struct {
	plan_dump dump;
	uint64_t round;     /* For PLAN_TIME: when all processes were due, by the clock; or 0. */
	uint64_t look_step; /* The next readings' last_look.step. */
	uint64_t wait;      /* Until the next readings, if there is no dump to take. */
} plan_decision;

plan_decision plan_decide(const plan_readings *now);

/* The parts of that decision by which a thread that frees memory knows whether to ask for it. */
bool plan_is_new_high(uint64_t rss_bytes, uint64_t highest_dumped_bytes);
uint64_t plan_enough_fall_bytes(uint64_t rss_bytes, bool is_estimated);
