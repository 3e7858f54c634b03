/* Judges many seeded runs of each shape, at the times at which dumps really come. */
#include "analysis/trend.h"
#include "unit.h"

#include <math.h>

#define MIB 1048576.0
#define ONLY(verdict) (1U << (verdict))
#define NO_LEAK (~ONLY(TREND_GROWING))

enum {
	RUNS = 400,
	POINT_LIMIT = 600,
	PAGE_BYTES = 4096,
};

/* A shape gives MiB at a share of the run. knob is fixed for a run, and noise is not; 0 to 1. */
typedef struct {
	double at, knob, noise;
} moment;

static double tooth(double cycles)
{
	return cycles - floor(cycles);
}

/* Every leak gains 1 MiB in the time of a run. */
static double leak(moment now)
{
	return now.at;
}

static double leak_on_a_large_base(moment now)
{
	return 900 + now.at;
}

static double noisy_leak(moment now)
{
	return now.at + 0.06 * now.noise;
}

static double leak_in_bursts(moment now)
{
	double bursts = 10 + 20 * now.knob;
	return floor(now.at * bursts) / bursts;
}

static double leak_after_a_cache(moment now)
{
	return now.at + 50 * MIN(1, now.at / (0.02 + 0.4 * now.knob));
}

static double late_leak(moment now)
{
	return MAX(0, now.at - 0.5 * now.knob);
}

static double leak_with_a_spike(moment now)
{
	return now.at + (fabs(now.at - 0.1 - 0.7 * now.knob) < 0.03 ? 80 : 0);
}

static double leak_under_a_saw(moment now)
{
	return now.at + 0.1 * tooth(now.at * (5 + 40 * now.knob));
}

static double leak_under_a_tall_saw(moment now)
{
	return now.at + 0.7 * tooth(now.at * (7 + 6 * now.knob));
}

static double saw_on_a_cache(moment now)
{
	return MIN(1, now.at / 0.4) + 0.7 * tooth(now.at * (7 + 6 * now.knob));
}

static double cache(moment now)
{
	return 30 * MIN(1, now.at / (0.05 + 0.7 * now.knob));
}

static double cache_that_evicts(moment now)
{
	return cache(now) * (1 - 0.04 * now.noise);
}

static double cache_of_random_keys(moment now)
{
	return 30 * (1 - exp(-now.at / (0.05 + 0.3 * now.knob)));
}

static double step(moment now)
{
	return now.at > 0.1 + 0.7 * now.knob ? 30 : 1;
}

/* It ends before the next step is due. */
static double two_slow_steps(moment now)
{
	return 12 * ((now.at > 0.1 + 0.1 * now.knob) + (now.at > 0.62 + 0.1 * now.knob));
}

static double two_early_steps(moment now)
{
	return 12 * ((now.at > 0.1) + (now.at > 0.2 + 0.2 * now.knob));
}

static double late_step(moment now)
{
	return now.at > 0.8 + 0.19 * now.knob ? 30 : 1;
}

static double saw(moment now)
{
	return 20 * tooth(now.at * (3.2 + 2 * now.knob));
}

static double slow_saw(moment now)
{
	return 20 * tooth(now.at * (1.5 + 2 * now.knob));
}

static double saw_faster_than_the_dumps(moment now)
{
	return 20 * now.noise;
}

static double spike(moment now)
{
	return fabs(now.at - 0.2 - 0.7 * now.knob) < 0.05 ? 200 : 2;
}

static double flat(moment now)
{
	return 5 * now.knob;
}

static double wobble(moment now)
{
	return 100 + now.noise;
}

static double a_few_pages(moment now)
{
	return now.at * 3 * PAGE_BYTES / MIB;
}

static double drain(moment now)
{
	return 20 * (1 - now.at * (0.1 + 0.9 * now.knob));
}

static const struct {
	const char *name;
	double (*mib)(moment now);
	unsigned verdicts;
	unsigned misses;     /* How many runs chance may spoil. */
	bool has_rough_rate; /* Within 25%, not 10%. */
} shapes[] = {
#define SHAPE(function) #function, function
	{ SHAPE(leak), ONLY(TREND_GROWING), .misses = 0 },
	{ SHAPE(leak_on_a_large_base), ONLY(TREND_GROWING), .misses = 0 },
	{ SHAPE(noisy_leak), ONLY(TREND_GROWING), .misses = RUNS / 100 },
	{ SHAPE(leak_in_bursts), ONLY(TREND_GROWING), .misses = RUNS / 50 },
	{ SHAPE(leak_after_a_cache), ONLY(TREND_GROWING), .misses = 0 },
	{ SHAPE(late_leak), ONLY(TREND_GROWING), .misses = 0 },
	{ SHAPE(leak_with_a_spike), ONLY(TREND_GROWING), .misses = RUNS / 100 },
	{ SHAPE(leak_under_a_saw), ONLY(TREND_GROWING), .misses = RUNS / 20 },
	{ SHAPE(cache), ONLY(TREND_LEVELS_OFF), .misses = 0 },
	{ SHAPE(cache_that_evicts), ONLY(TREND_LEVELS_OFF), .misses = RUNS / 50 },
	{ SHAPE(cache_of_random_keys), ONLY(TREND_LEVELS_OFF), .misses = 0 },
	{ SHAPE(step), ONLY(TREND_LEVELS_OFF), .misses = 0 },
	{ SHAPE(late_step), NO_LEAK, .misses = 0 },
	{ SHAPE(saw), ONLY(TREND_SAWTOOTH), .misses = 0 },
	{ SHAPE(slow_saw), NO_LEAK, .misses = 0 },
	{ SHAPE(saw_faster_than_the_dumps), ONLY(TREND_SAWTOOTH), .misses = 0 },
	{ SHAPE(spike), ONLY(TREND_SPIKE), .misses = 0 },
	{ SHAPE(flat), ONLY(TREND_FLAT), .misses = 0 },
	{ SHAPE(wobble), ONLY(TREND_FLAT), .misses = 0 },
	{ SHAPE(a_few_pages), ONLY(TREND_FLAT), .misses = 0 },
	/* Where steps stretch, a late tooth has as few as two dumps. */
	{ SHAPE(leak_under_a_tall_saw), ONLY(TREND_GROWING), .misses = RUNS / 5,
	  .has_rough_rate = true },
	{ SHAPE(saw_on_a_cache), NO_LEAK, .misses = RUNS / 100 },
	{ SHAPE(drain), ONLY(TREND_SHRINKING), .misses = 0 },
	{ SHAPE(two_slow_steps), ONLY(TREND_UNSETTLED), .misses = 0 },
	{ SHAPE(two_early_steps), ONLY(TREND_LEVELS_OFF), .misses = 0 },
};

/* Steps are fixed or stretch with age, and now and then a peak's dump follows closely. */
static size_t schedule(GRand *random, double *seconds)
{
	bool stretches = g_rand_boolean(random);
	double end = stretches ? 3 * pow(2e5, g_rand_double(random))
			       : g_rand_double_range(random, 3, 20);
	size_t count = 1;
	for (seconds[0] = 0.1; seconds[count - 1] < end && count < POINT_LIMIT - 1; count++) {
		double length = stretches ? MAX(0.1, seconds[count - 1] / 20) : 0.1;
		double scale = g_rand_int_range(random, 0, 8)
				       ? g_rand_double_range(random, 1, 1.2)
				       : g_rand_double_range(random, 0.01, 1);
		seconds[count] = seconds[count - 1] + length * scale;
	}
	return count;
}

static bool is_judged_rightly(size_t shape, GRand *random, GString *misses)
{
	double seconds[POINT_LIMIT], bytes[POINT_LIMIT] = { 0 }, knob = g_rand_double(random);
	size_t count = schedule(random, seconds);
	double end = seconds[count - 1];
	for (size_t i = 0; i < count; i++) {
		moment now = { seconds[i] / end, knob, g_rand_double(random) };
		bytes[i] = ceil(shapes[shape].mib(now) * MIB / PAGE_BYTES) * PAGE_BYTES;
	}
	bool has_ended = g_rand_boolean(random);
	if (has_ended && g_rand_boolean(random)) {
		seconds[count] = end * 1.02;
		bytes[count] = bytes[count - 1] * g_rand_double(random) / 2;
		count++;
	}

	trend found = trend_judge(
		&(trend_series){ seconds, bytes, count, 4 * PAGE_BYTES, .has_ended = has_ended });
	double rate = found.bytes_per_second * end / MIB;
	if (shapes[shape].verdicts & ONLY(found.verdict) &&
	    (found.verdict != TREND_GROWING ||
	     fabs(rate - 1) < (shapes[shape].has_rough_rate ? 0.25 : 0.1)))
		return true;
	g_string_append_printf(misses, " %s (rate %.2f, knob %.2f, %zu points)",
			       trend_verdict_name(found.verdict), rate, knob, count);
	return false;
}

START_TEST(shape_gets_its_verdict_and_rate)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GString) misses = g_string_new(NULL);
	unsigned count = 0;
	for (size_t run = 0; run < RUNS; run++)
		count += !is_judged_rightly(_i, random, misses);
	ck_assert_msg(count <= shapes[_i].misses, "%s: %u misses:%.400s", shapes[_i].name, count,
		      misses->str);
}
END_TEST

/* A load gives the share of a run's work that is done at a share of its time. */
static double then_idle(moment now)
{
	return MIN(1, now.at / (0.3 + 0.5 * now.knob));
}

static double then_health_checks(moment now)
{
	return 0.99 * then_idle(now) + 0.01 * now.at;
}

static double with_a_pause(moment now)
{
	double start = 0.2 + 0.3 * now.knob;
	return (MIN(now.at, start) + MAX(now.at - start - 0.4, 0)) / 0.6;
}

static double fading(moment now)
{
	return 1 - pow(1 - now.at, 2 + now.knob);
}

static double steady(moment now)
{
	return now.at;
}

static double start_up_then_light_work(moment now)
{
	return 0.94 * MIN(1, now.at / 0.3) + 0.06 * now.at;
}

static double cache_of_half_the_work(moment now)
{
	return 30 * MIN(1, now.at / 0.5);
}

static double loaded_at_start_up(moment now)
{
	return 30 * MIN(1, now.at / 0.95);
}

/* Here a shape's "at" is the share of the work that is done. */
static const struct {
	const char *name;
	double (*mib)(moment now), (*load)(moment now);
	bool is_leak;
	unsigned misses;
} loaded_shapes[] = {
#define LOADED(shape, load) #shape ", " #load, shape, load
	{ LOADED(leak, then_idle), true, 0 },
	{ LOADED(leak, then_health_checks), true, 0 },
	{ LOADED(leak, with_a_pause), true, 0 },
	{ LOADED(leak, fading), true, RUNS / 50 },
	{ LOADED(leak_on_a_large_base, then_idle), true, 0 },
	{ LOADED(leak_after_a_cache, then_idle), true, RUNS / 20 },
	{ LOADED(cache, steady), false, 0 },
	{ LOADED(cache_of_half_the_work, then_idle), false, 0 },
	{ LOADED(cache_of_random_keys, then_idle), false, RUNS / 100 },
	{ LOADED(step, then_idle), false, 0 },
	{ LOADED(saw, then_idle), false, RUNS / 100 },
	{ LOADED(loaded_at_start_up, start_up_then_light_work), false, 0 },
};

static trend judge_under_load(size_t shape, GRand *random)
{
	double seconds[POINT_LIMIT], bytes[POINT_LIMIT] = { 0 }, work_bytes[POINT_LIMIT] = { 0 };
	double knob = g_rand_double(random);
	size_t count = schedule(random, seconds);
	double end = seconds[count - 1];
	for (size_t i = 0; i < count; i++) {
		double done = loaded_shapes[shape].load((moment){ seconds[i] / end, knob, 0 });
		double mib =
			loaded_shapes[shape].mib((moment){ done, knob, g_rand_double(random) });
		bytes[i] = ceil(mib * MIB / PAGE_BYTES) * PAGE_BYTES;
		work_bytes[i] = done * end * 50 * MIB;
	}
	/* Half of the runs end with a shutdown that allocates much, and frees everything. */
	bool has_ended = g_rand_boolean(random);
	if (has_ended) {
		seconds[count] = end * 1.02;
		bytes[count] = bytes[0];
		work_bytes[count] = 1.5 * work_bytes[count - 1];
		count++;
	}
	return trend_judge(&(trend_series){ seconds, bytes, count, 4 * PAGE_BYTES, has_ended,
					    work_bytes, .has_churn = true });
}

START_TEST(a_leak_survives_idling_and_a_cache_does_not_become_one)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	unsigned misses = 0;
	for (size_t run = 0; run < RUNS; run++)
		misses += (judge_under_load(_i, random).verdict == TREND_GROWING) !=
			  loaded_shapes[_i].is_leak;
	ck_assert_msg(misses <= loaded_shapes[_i].misses, "%s: %u misses", loaded_shapes[_i].name,
		      misses);
}
END_TEST

static const struct {
	double seconds[TREND_FEWEST_MOMENTS], mib[TREND_FEWEST_MOMENTS];
	trend_verdict verdict;
} shortest[] = {
	{ { 1, 2, 3, 4, 5 }, { 1, 2, 3, 4, 5 }, TREND_GROWING },
	{ { 1, 2, 4, 7, 9 }, { 1, 2, 4, 7, 9 }, TREND_GROWING },
	{ { 1, 2, 3, 4, 5 }, { 1, 2, 3, 3, 3 }, TREND_LEVELS_OFF },
	{ { 1, 2, 3, 4, 5 }, { 1, 2, 3, 4, 4 }, TREND_LEVELS_OFF },
	{ { 1, 2, 3, 4, 5 }, { 1, 1, 1, 1, 9 }, TREND_UNSETTLED },
	{ { 1, 2, 3, 4, 5 }, { 1, 9, 1, 9, 1 }, TREND_SAWTOOTH },
	{ { 1, 2, 3, 4, 5 }, { 1, 1, 9, 1, 1 }, TREND_SPIKE },
	{ { 1, 2, 3, 4, 90 }, { 1, 1, 1, 1, 9 }, TREND_UNSETTLED },
};

START_TEST(the_fewest_dumps_are_enough)
{
	double bytes[TREND_FEWEST_MOMENTS];
	for (size_t i = 0; i < TREND_FEWEST_MOMENTS; i++)
		bytes[i] = shortest[_i].mib[i] * MIB;
	trend found = trend_judge(&(trend_series){ shortest[_i].seconds, bytes,
						   TREND_FEWEST_MOMENTS, .resolution_bytes = 1 });
	ck_assert_str_eq(trend_verdict_name(found.verdict),
			 trend_verdict_name(shortest[_i].verdict));
}
END_TEST

START_TEST(an_uneven_rise_that_ends_with_the_work_has_not_levelled_off)
{
	/* The MB of buffers in a node process that leaked, between collections, and then idled. */
	const double working[] = { 0,  7,  23, 30, 18, 32, 20, 33, 36, 28, 40,
				   30, 44, 34, 48, 38, 32, 48, 39, 56, 44 };
	double seconds[2 * G_N_ELEMENTS(working)], bytes[G_N_ELEMENTS(seconds)],
		work_bytes[G_N_ELEMENTS(seconds)];
	for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
		size_t done = MIN(i, G_N_ELEMENTS(working) - 1);
		seconds[i] = 0.15 * (double)i;
		bytes[i] = working[done] * 1e6;
		work_bytes[i] = (double)done * 15e6;
	}
	trend_series series = { seconds,        bytes, G_N_ELEMENTS(seconds),
				4 * PAGE_BYTES, false, .has_churn = true };
	ck_assert_str_eq(trend_verdict_name(trend_judge(&series).verdict), "levels-off");
	series.work_bytes = work_bytes;
	ck_assert(trend_is_rising(trend_judge(&series)));
}
END_TEST

START_TEST(dumps_that_come_together_are_one_moment)
{
	const double seconds[] = { 1, 1.01, 1.02, 5, 9, 9.01 };
	ck_assert_uint_eq(trend_count_moments(seconds, G_N_ELEMENTS(seconds)), 3);
	ck_assert_uint_eq(trend_count_moments(seconds, 1), 1);
	ck_assert_uint_eq(trend_count_moments(seconds, 0), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, shape_gets_its_verdict_and_rate, shapes);
	unit_add_table(tests, a_leak_survives_idling_and_a_cache_does_not_become_one,
		       loaded_shapes);
	unit_add_table(tests, the_fewest_dumps_are_enough, shortest);
	tcase_add_test(tests, an_uneven_rise_that_ends_with_the_work_has_not_levelled_off);
	tcase_add_test(tests, dumps_that_come_together_are_one_moment);
}
