/*
 * Counts the misses and false alarms of verdicts, on seeded series whose causes are known.
 * VERDICT_SEED in the environment chooses other series. dmprof-growth(1) has the figures.
 */
#include "analysis/trend.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>

#define MIB 1048576.0
#define PAGE_BYTES 4096.0

enum {
	RUNS = 300,
	POINT_LIMIT = 600,
	DEFAULT_SEED = 1,
};

/* done is the share of the run's work so far. a and b are fixed for a run; all are from 0 to 1. */
typedef struct {
	double done, a, b, noise;
} moment;

static double tooth(moment now, double cycles)
{
	return fmod(now.done * cycles + 7 * now.a, 1);
}

/* Each shape gives a multiple of the run's size, which is from 2 to 200 MiB. */
static double leak(moment now)
{
	return now.done;
}

static double leak_in_bursts(moment now)
{
	double bursts = 6 + 24 * now.a;
	return floor(now.done * bursts + now.b) / bursts;
}

static double leak_among_requests(moment now)
{
	return now.done + 0.5 * now.a * now.noise;
}

static double leak_after_warm_up(moment now)
{
	return now.done + (1 + 20 * now.b) * MIN(1, now.done / (0.02 + 0.4 * now.a));
}

static double leak_that_starts_late(moment now)
{
	return MAX(0, now.done - 0.6 * now.a);
}

static double leak_under_a_saw(moment now)
{
	return now.done + (0.1 + 0.9 * now.b) * tooth(now, 5 + 35 * now.a);
}

/* A collector lets the heap grow by a share of what is live. */
static double leak_under_a_collector(moment now)
{
	return (0.3 + now.done) * (1 + (0.3 + 0.7 * now.b) * tooth(now, 5 + 35 * now.a));
}

static double leak_with_a_spike(moment now)
{
	return now.done + (fabs(now.done - 0.1 - 0.7 * now.a) < 0.03 ? 1 + 20 * now.b : 0);
}

static double cache(moment now)
{
	return MIN(1, now.done / (0.05 + 0.65 * now.a));
}

static double cache_that_evicts(moment now)
{
	return cache(now) * (1 - 0.1 * now.b * now.noise);
}

static double cache_of_random_keys(moment now)
{
	return 1 - exp(-now.done / (0.05 + 0.3 * now.a));
}

/* A pool keeps as many buffers as were ever in use at once, and such records get rarer. */
static double pool_at_its_record(moment now)
{
	double requests = 1e3 * pow(1e3, now.a), buffers = 5 + 25 * now.b;
	return floor(buffers * sqrt(log1p(now.done * requests) / log1p(requests))) / buffers;
}

static double warm_up_in_steps(moment now)
{
	return floor(cache(now) * (1 + floor(6 * now.b)));
}

static double saw(moment now)
{
	return tooth(now, 3 + 37 * now.b);
}

static double saw_on_a_cache(moment now)
{
	return MIN(1, now.done / 0.3) + (0.1 + 0.9 * now.b) * tooth(now, 5 + 35 * now.a);
}

static double requests_in_flight(moment now)
{
	return now.a + now.noise;
}

static double spike(moment now)
{
	return fabs(now.done - 0.1 - 0.7 * now.a) < 0.02 + 0.05 * now.b;
}

typedef enum {
	BUSY,       /* Requests come all the time, at a rate that wanders, and each allocates. */
	THEN_IDLE,  /* They stop, and only timers run. */
	KEEPS_ALL,  /* Requests come all the time, and allocate only what the row keeps. */
	KEEPS_IDLE, /* Likewise, but they stop. */
	SAMPLED,    /* As BUSY, with from 10 to 1,000 samples in the run's size. */
} setting;

static const struct {
	const char *name;
	double (*shape)(moment now);
	setting setting;
	bool is_leak;
} causes[] = {
#define CAUSE(shape, setting, is_leak)                                                             \
	{                                                                                          \
#shape ", " #setting, shape, setting, is_leak                                      \
	}
	CAUSE(leak, BUSY, true),
	CAUSE(leak, THEN_IDLE, true),
	CAUSE(leak, KEEPS_ALL, true),
	CAUSE(leak, KEEPS_IDLE, true),
	CAUSE(leak, SAMPLED, true),
	CAUSE(leak_in_bursts, BUSY, true),
	CAUSE(leak_among_requests, BUSY, true),
	CAUSE(leak_after_warm_up, BUSY, true),
	CAUSE(leak_after_warm_up, THEN_IDLE, true),
	CAUSE(leak_that_starts_late, BUSY, true),
	CAUSE(leak_under_a_saw, BUSY, true),
	CAUSE(leak_under_a_saw, THEN_IDLE, true),
	CAUSE(leak_under_a_collector, BUSY, true),
	CAUSE(leak_with_a_spike, BUSY, true),
	CAUSE(cache, BUSY, false),
	CAUSE(cache, THEN_IDLE, false),
	CAUSE(cache, KEEPS_ALL, false),
	CAUSE(cache, SAMPLED, false),
	CAUSE(cache_that_evicts, BUSY, false),
	CAUSE(cache_of_random_keys, BUSY, false),
	CAUSE(pool_at_its_record, BUSY, false),
	CAUSE(warm_up_in_steps, BUSY, false),
	CAUSE(saw, BUSY, false),
	CAUSE(saw, THEN_IDLE, false),
	CAUSE(saw, SAMPLED, false),
	CAUSE(saw_on_a_cache, BUSY, false),
	CAUSE(requests_in_flight, BUSY, false),
	CAUSE(spike, BUSY, false),
};

/*
 * A third of the runs are recordings of from 3 seconds to a day, whose steps stretch with age. A
 * third are such recordings of 10 seconds. The rest are from 10 to 40 snapshots, a second apart.
 */
static size_t schedule(GRand *random, double *seconds)
{
	int sort = g_rand_int_range(random, 0, 3);
	double end = sort == 0   ? 3 * pow(28800, g_rand_double(random))
		     : sort == 1 ? 10
				 : g_rand_double_range(random, 10, 40);
	size_t count = 1;
	for (seconds[0] = 0.05; seconds[count - 1] < end && count < POINT_LIMIT; count++)
		seconds[count] =
			seconds[count - 1] + (sort == 2 ? 1 : MAX(0.1, seconds[count - 1] / 20)) *
						     g_rand_double_range(random, 1, 1.2);
	return count;
}

/* Fills in the share of the work that is done by each time. */
static void make_load(GRand *random, const double *seconds, size_t count, bool stops, double *done)
{
	double stop = seconds[count - 1] * (stops ? g_rand_double_range(random, 0.4, 0.8) : 1);
	done[0] = 0;
	for (size_t i = 1; i < count; i++)
		done[i] = done[i - 1] + (MIN(seconds[i], stop) - MIN(seconds[i - 1], stop)) *
						g_rand_double_range(random, 0.7, 1.3);
	for (size_t i = 1; i < count; i++)
		done[i] /= done[count - 1];
}

/* Returns the samples in a row that went from one size to another, both counted in samples. */
static double resample(GRand *random, double samples, double before, double now)
{
	double kept = samples;
	for (int i = 0; now < before && i < samples; i++)
		kept -= g_rand_double(random) > now / before;
	while ((before -= log(1 - g_rand_double(random))) < now)
		kept++;
	return kept;
}

static trend_verdict judge(size_t cause, GRand *random)
{
	double seconds[POINT_LIMIT], done[POINT_LIMIT], bytes[POINT_LIMIT] = { 0 };
	double work_bytes[POINT_LIMIT] = { 0 }, cpu_seconds[POINT_LIMIT] = { 0 };
	setting how = causes[cause].setting;
	bool has_churn = how != KEEPS_ALL && how != KEEPS_IDLE;
	size_t count = schedule(random, seconds);
	make_load(random, seconds, count, how == THEN_IDLE || how == KEEPS_IDLE, done);
	double size_bytes = 2 * MIB * pow(100, g_rand_double(random));
	double sample_bytes =
		how == SAMPLED ? size_bytes / 10 / pow(100, g_rand_double(random)) : 0;
	double load = 0.02 * pow(50, g_rand_double(random)), end = seconds[count - 1];
	double timers = 0.001 * g_rand_double(random), samples = 0, before = 0, highest = 0;
	moment now = { .a = g_rand_double(random) };
	now.b = g_rand_double(random);
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || done[i] > done[i - 1])
			now.noise = g_rand_double(random);
		now.done = done[i];
		bytes[i] = causes[cause].shape(now) * size_bytes;
		work_bytes[i] = has_churn ? done[i] * (end * 10 * MIB + 50 * size_bytes) : bytes[i];
		/* New pages cost CPU time too. */
		cpu_seconds[i] =
			timers * seconds[i] + load * end * done[i] + bytes[i] * 1e-9 * !has_churn;
		if (sample_bytes > 0) {
			samples = resample(random, samples, before, bytes[i] / sample_bytes);
			before = bytes[i] / sample_bytes;
			bytes[i] = samples * sample_bytes;
		}
		bytes[i] = ceil(bytes[i] / PAGE_BYTES) * PAGE_BYTES;
		highest = MAX(highest, bytes[i]);
	}
	return trend_judge(&(trend_series){ seconds, bytes, count, 16 * PAGE_BYTES,
					    .work_bytes = work_bytes, .has_churn = has_churn,
					    .cpu_seconds = cpu_seconds,
					    .variance = highest * sample_bytes })
		.verdict;
}

START_TEST(misses_and_false_alarms_are_each_under_two_percent)
{
	const char *seed = g_getenv("VERDICT_SEED");
	g_autoptr(GRand) random =
		g_rand_new_with_seed(seed ? g_ascii_strtoull(seed, NULL, 10) : DEFAULT_SEED);
	bool are_leaks = _i;
	double runs = 0, all_wrong = 0, all_undecided = 0, most_wrong = 0;
	for (size_t cause = 0; cause < G_N_ELEMENTS(causes); cause++) {
		if (causes[cause].is_leak != are_leaks)
			continue;
		double wrong = 0, undecided = 0;
		for (size_t run = 0; run < RUNS; run++, runs++) {
			trend_verdict verdict = judge(cause, random);
			if (verdict == TREND_UNSETTLED)
				undecided++;
			else
				wrong += (verdict == TREND_GROWING) != are_leaks;
		}
		printf("# %5.1f%% wrong, %5.1f%% unsettled: %s\n", 100 * wrong / RUNS,
		       100 * undecided / RUNS, causes[cause].name);
		all_wrong += wrong;
		all_undecided += undecided;
		most_wrong = MAX(most_wrong, wrong);
	}
	printf("# %.2f%% %s, and %.1f%% unsettled, in %.0f series\n", 100 * all_wrong / runs,
	       are_leaks ? "misses" : "false alarms", 100 * all_undecided / runs, runs);
	fflush(stdout);
	ck_assert_double_lt(all_wrong / runs, 0.02);
	/* No cause may hide in the mean, and no mistake behind a refusal to decide. */
	ck_assert_double_lt(most_wrong / RUNS, 0.1);
	ck_assert_double_lt(all_undecided / runs, are_leaks ? 0.2 : 0.1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, misses_and_false_alarms_are_each_under_two_percent, 0, 2);
}
