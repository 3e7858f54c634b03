/* When to dump. Tests with a loop index replay each trace of a real program, exact and sampled. */
#include "runtime/track/plan.h"
#include "runtime_unit.h"

#include <stdio.h>
#include <stdlib.h>

#define MIB (UINT64_C(1) << 20)
#define MINUTE (UINT64_C(60) * SECOND)
#define WEEK (MINUTE * 60 * 24 * 7)

/* Those of the benchmark's cases, from traces/record.py. */
static const char *const trace_names[] = { "pandas", "json", "clang", "sqlite", "perl" };

enum {
	REPLAYS = 2 * COUNT_OF(trace_names)
};

/* A process that does as the plan says, and whose dumps all cost the same. */
typedef struct {
	plan_readings now;
	uint64_t dump_time, dump_bytes;
	uint64_t next_look, last_round, looks, dumps[PLAN_GROWTH + 1];
	uint64_t true_peak_bytes, high_bytes; /* The second is since a thread last waited. */
	uint64_t most_unseen_bytes; /* How far RSS was above the last dump, after a look. */
} replay;

static replay replay_of(bool is_sampled, uint64_t dump_time, uint64_t dump_bytes)
{
	return (replay){ .now = { .birth = UINT64_C(12345678901),
				  .interval = PLAN_OWN_INTERVAL,
				  .is_sampled = is_sampled,
				  .headroom_bytes = UINT64_MAX },
			 .dump_time = dump_time,
			 .dump_bytes = dump_bytes };
}

static plan_decision obey(replay *run, bool is_falling)
{
	plan_readings *now = &run->now;
	now->is_falling = is_falling;
	plan_decision decided = plan_decide(now);
	run->dumps[decided.dump]++;
	if (decided.dump == PLAN_NO_DUMP)
		return decided;
	now->last_dump = (__typeof__(now->last_dump)){ now->age, now->rss_bytes, run->dump_time,
						       run->dump_bytes };
	now->highest_dumped_bytes = larger(now->highest_dumped_bytes, now->rss_bytes);
	if (decided.dump == PLAN_TIME) {
		now->last_timed = now->age + run->dump_time;
		run->last_round = decided.round;
	}
	return decided;
}

static void wait_until(replay *run, uint64_t age)
{
	plan_readings *now = &run->now;
	while (run->next_look <= age) {
		now->age = run->next_look;
		plan_decision decided = obey(run, false);
		expect(decided.dump || (decided.wait && decided.wait <= PLAN_SLOW_LOOK));
		now->last_look = (__typeof__(now->last_look)){ now->rss_bytes, decided.look_step };
		run->next_look += decided.dump ? run->dump_time : decided.wait;
		run->looks++;
		if (now->rss_bytes > now->last_dump.rss_bytes)
			run->most_unseen_bytes = larger(run->most_unseen_bytes,
							now->rss_bytes - now->last_dump.rss_bytes);
	}
	now->age = age;
}

static void change_rss(replay *run, uint64_t rss_bytes)
{
	uint64_t enough_bytes = plan_enough_fall_bytes(run->high_bytes, run->now.is_sampled);
	if (rss_bytes + enough_bytes <= run->high_bytes) {
		obey(run, true);
		run->high_bytes = 0;
	}
	run->now.rss_bytes = rss_bytes;
	run->high_bytes = larger(run->high_bytes, rss_bytes);
	run->true_peak_bytes = larger(run->true_peak_bytes, rss_bytes);
}

/* Plays a trace from the present age on, with its sizes multiplied by scale. */
static void play(replay *run, size_t index, uint64_t scale)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/%s.trace", TRACE_FOLDER, trace_names[index / 2]);
	FILE *trace = fopen(path, "r");
	expect(trace);
	uint64_t start = run->now.age;
	for (char line[64], *rest; fgets(line, sizeof(line), trace);) {
		wait_until(run, start + strtoul(line, &rest, 10) * MILLISECOND);
		change_rss(run, strtoul(rest, NULL, 10) * 1024 * scale);
	}
	fclose(trace);
	expect(run->true_peak_bytes > 16 * MIB);
}

START_TEST(the_highest_dump_has_nine_tenths_of_the_peak_whatever_dumps_cost)
{
	for (uint64_t dump_time = MILLISECOND; dump_time <= SECOND; dump_time *= 10) {
		replay run = replay_of(_i % 2, dump_time, dump_time / 100);
		play(&run, _i, 1);
		change_rss(&run, 0);
		ck_assert_uint_ge(run.now.highest_dumped_bytes, run.true_peak_bytes / 10 * 9);
	}
}

/* Otherwise readers would take the exit dump, with its data freed, for the peak. */
START_TEST(a_fall_from_a_twentieth_above_a_costly_dump_gets_its_own)
{
	replay run = replay_of(false, SECOND, 50 * MIB);
	change_rss(&run, 100 * MIB);
	wait_until(&run, 0);
	ck_assert_uint_eq(run.now.highest_dumped_bytes, 100 * MIB);
	change_rss(&run, 105 * MIB);
	change_rss(&run, 0);
	ck_assert_uint_eq(run.now.highest_dumped_bytes, 105 * MIB);
}

START_TEST(the_last_dump_stays_close_behind_and_closer_near_a_limit)
{
	for (uint64_t scale = 1; scale <= 100; scale *= 10) {
		replay run = replay_of(_i % 2, 20 * MILLISECOND, 10 * MIB), limited = run;
		play(&run, _i, scale);
		ck_assert_uint_lt(run.most_unseen_bytes,
				  larger(16 * MIB, run.true_peak_bytes / 16));
		limited.now.headroom_bytes = 8 * MIB;
		play(&limited, _i, scale);
		ck_assert_uint_lt(limited.most_unseen_bytes,
				  larger(2 * MIB, run.true_peak_bytes / 100));
	}
}

/* The budget is 5% of a core, or 1% when sampling, and 512 KiB a second. */
START_TEST(timed_dumps_of_a_repeated_job_keep_to_the_budget)
{
	replay slow = replay_of(_i % 2, 200 * MILLISECOND, 1000);
	replay large = replay_of(_i % 2, MILLISECOND, 8 * MIB);
	while (slow.now.age < 20 * MINUTE) {
		play(&slow, _i, 1);
		play(&large, _i, 1);
		wait_until(&slow, slow.now.age + 10 * (uint64_t)SECOND);
		wait_until(&large, slow.now.age);
	}
	ck_assert_uint_le(slow.dumps[PLAN_TIME] * slow.dump_time,
			  slow.now.age / (_i % 2 ? 100 : 20));
	ck_assert_uint_le(large.dumps[PLAN_TIME] * large.dump_bytes,
			  large.now.age / SECOND * MIB / 2);
	/* Only the first time round can have new highs. */
	ck_assert_uint_le(slow.dumps[PLAN_PEAK], 20);
}

START_TEST(a_week_has_a_few_hundred_dumps_and_a_costly_start_still_shows_a_trend)
{
	replay idle = replay_of(false, MILLISECOND, 1000);
	/* It does not look between dumps, which would be twelve million times. */
	for (; idle.now.age < WEEK; idle.now.age += larger(idle.now.age / 1000, MILLISECOND))
		obey(&idle, false);
	ck_assert_uint_ge(idle.dumps[PLAN_TIME], 200);
	ck_assert_uint_le(idle.dumps[PLAN_TIME], 350);

	replay costly = replay_of(false, 100 * MILLISECOND, 50 * MIB);
	wait_until(&costly, 5 * (uint64_t)SECOND);
	ck_assert_uint_ge(costly.dumps[PLAN_TIME], 8);
}

START_TEST(processes_of_different_ages_dump_in_the_same_round)
{
	replay parent = replay_of(false, MILLISECOND, 1000), child = parent;
	uint64_t delay = 1234 * MILLISECOND;
	child.now.birth += delay;
	wait_until(&parent, MINUTE);
	wait_until(&child, MINUTE - delay);
	ck_assert_uint_ne(parent.last_round, 0);
	ck_assert_uint_eq(parent.last_round, child.last_round);
}

START_TEST(a_given_interval_is_kept_whatever_it_costs)
{
	replay run = replay_of(false, 300 * MILLISECOND, 50 * MIB), never = run;
	run.now.interval = SECOND;
	never.now.interval = 0;
	wait_until(&run, MINUTE);
	wait_until(&never, MINUTE);
	ck_assert_uint_eq(run.dumps[PLAN_TIME], 60);
	ck_assert_uint_eq(never.dumps[PLAN_TIME], 0);
}

START_TEST(rss_is_read_often_only_while_it_rises_fast)
{
	replay rising = replay_of(false, MILLISECOND, 1000);
	rising.now.interval = 0;
	replay level = rising;
	for (uint64_t age = 0; age < SECOND; age += MILLISECOND) {
		change_rss(&rising, rising.now.rss_bytes + MIB);
		wait_until(&rising, age);
	}
	wait_until(&level, SECOND);
	ck_assert_uint_ge(rising.looks, 150);
	ck_assert_uint_le(level.looks, 25);
}

void add_plan_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_highest_dump_has_nine_tenths_of_the_peak_whatever_dumps_cost,
			    0, REPLAYS);
	tcase_add_test(tests, a_fall_from_a_twentieth_above_a_costly_dump_gets_its_own);
	tcase_add_loop_test(tests, the_last_dump_stays_close_behind_and_closer_near_a_limit, 0,
			    REPLAYS);
	tcase_add_loop_test(tests, timed_dumps_of_a_repeated_job_keep_to_the_budget, 0, REPLAYS);
	tcase_add_test(tests,
		       a_week_has_a_few_hundred_dumps_and_a_costly_start_still_shows_a_trend);
	tcase_add_test(tests, processes_of_different_ages_dump_in_the_same_round);
	tcase_add_test(tests, a_given_interval_is_kept_whatever_it_costs);
	tcase_add_test(tests, rss_is_read_often_only_while_it_rises_fast);
}
