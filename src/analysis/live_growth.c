#include "analysis/live_growth.h"

#include "analysis/growth.h"

#include <math.h>

typedef struct {
	const char *name; /* NULL for the total. */
	double amount;
	float variance, lazy_free_bytes;
} row_sum;

typedef struct {
	const char *row, *caller;
	int64_t amount;
} caller_sum;

/* What is kept of one dump. */
typedef struct {
	uint64_t key;
	/* Of row_sum with the total first, and of caller_sum. If they are NULL, problem says why.
	 */
	GArray *sums, *by_caller;
	char *problem;
} dump_sums;

struct live_growth {
	run_profile *profile;
	const policy *rules;
	nesting level;
	group_label *label;
	void *data;
	GArray *wanted;     /* Of size_t: the indexes of the dumps to follow. */
	GHashTable *by_key; /* Of dump_sums. */
	live_result *result;
	bool is_current;
};

static void dump_sums_free(void *element)
{
	dump_sums *kept = element;
	g_clear_pointer(&kept->sums, g_array_unref);
	g_clear_pointer(&kept->by_caller, g_array_unref);
	g_free(kept->problem);
	g_free(kept);
}

static GHashTable *dump_table_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, dump_sums_free);
}

static void row_free(void *element)
{
	g_free(((live_row *)element)->amounts);
	g_free(element);
}

static void result_free(live_result *result)
{
	g_free(result->seconds);
	g_free(result->total.amounts);
	g_hash_table_unref(result->rows);
	g_free(result->problem);
	g_free(result);
}

live_growth *live_growth_new(run_profile *profile, const policy *rules, const nesting *level,
			     group_label *label, void *data)
{
	live_growth *follower = g_new(live_growth, 1);
	*follower = (live_growth){ profile,
				   rules,
				   *level,
				   label,
				   data,
				   .wanted = g_array_new(FALSE, FALSE, sizeof(size_t)),
				   .by_key = dump_table_new() };
	live_growth_restart(follower);
	return follower;
}

void live_growth_free(live_growth *follower)
{
	g_array_unref(follower->wanted);
	g_hash_table_unref(follower->by_key);
	g_clear_pointer(&follower->result, result_free);
	g_free(follower);
}

static double age_at(const run *files, size_t index)
{
	return run_age_seconds(files, &run_dump_at(files, index)->meta);
}

/*
 * Of a long run, takes the peak, the last dump, and the first of each stretch of time. A stretch is
 * a power of two seconds long, so as the run grows, no dump that was passed over is wanted later.
 */
static void choose_dumps(GArray *wanted, const run *files)
{
	size_t count = files->dumps->len;
	double span_seconds = age_at(files, count - 1) - age_at(files, 0);
	bool is_thinned = count > GROWTH_DUMP_LIMIT && span_seconds > 0;
	double stretch_seconds =
		is_thinned ? exp2(ceil(log2(span_seconds / GROWTH_DUMP_LIMIT))) : 0;
	g_array_set_size(wanted, 0);
	for (size_t i = 0; i < count; i++)
		if (!run_dump_at(files, i)->damage &&
		    (!is_thinned || i == 0 || i + 1 == count ||
		     run_dump_at(files, i) == process_peak(files->choice.process) ||
		     floor(age_at(files, i) / stretch_seconds) >
			     floor(age_at(files, i - 1) / stretch_seconds)))
			g_array_append_val(wanted, i);
}

static dump_sums *find_sums(const live_growth *follower, size_t index)
{
	uint64_t key = run_dump_key(profile_run(follower->profile), index);
	return g_hash_table_lookup(follower->by_key, &key);
}

void live_growth_restart(live_growth *follower)
{
	choose_dumps(follower->wanted, profile_run(follower->profile));
	GHashTable *still_wanted = dump_table_new();
	for (size_t i = 0; i < follower->wanted->len; i++) {
		dump_sums *kept = find_sums(follower, g_array_index(follower->wanted, size_t, i));
		if (kept && g_hash_table_steal(follower->by_key, &kept->key))
			g_hash_table_insert(still_wanted, &kept->key, kept);
	}
	g_hash_table_unref(follower->by_key);
	follower->by_key = still_wanted;
	follower->is_current = false;
}

static GArray *list_callers(const group *root)
{
	GArray *sums = g_array_new(FALSE, FALSE, sizeof(caller_sum));
	for (size_t i = 0; i < group_row_count(root); i++) {
		const group *row = group_row(root, i);
		GHashTableIter each;
		void *caller, *amount;
		for (g_hash_table_iter_init(&each, row->by_caller);
		     g_hash_table_iter_next(&each, &caller, &amount);)
			g_array_append_val(sums,
					   ((caller_sum){ row->name, caller, (intptr_t)amount }));
	}
	return sums;
}

static void read_dump(live_growth *follower, size_t index)
{
	const run *files = profile_run(follower->profile);
	dump_sums *kept = g_new0(dump_sums, 1);
	kept->key = run_dump_key(files, index);
	g_hash_table_insert(follower->by_key, &kept->key, kept);
	g_autoptr(GError) cause = NULL;
	g_autoptr(memory_ledger) ledger =
		profile_ledger(follower->profile, index, follower->rules, &cause);
	if (!ledger) {
		kept->problem = g_strdup(cause->message);
		return;
	}
	g_autoptr(group) lazy_free = NULL;
	g_autoptr(group) root = growth_add_up(ledger, &follower->level, follower->label,
					      follower->data, &lazy_free);
	kept->sums = g_array_sized_new(FALSE, FALSE, sizeof(row_sum), group_row_count(root) + 1);
	for (size_t i = 0; i <= group_row_count(root); i++) {
		const group *row = i ? group_row(root, i - 1) : root;
		const group *lazy = lazy_free && i ? group_find(lazy_free, row->name) : lazy_free;
		row_sum sum = { row->name, (double)row->amount, (float)row->variance,
				lazy ? (float)lazy->amount : 0 };
		g_array_append_val(kept->sums, sum);
	}
	kept->by_caller = list_callers(root);
}

static live_row *row_named(live_result *result, const char *name)
{
	live_row *row = name ? g_hash_table_lookup(result->rows, name) : &result->total;
	if (!row)
		g_hash_table_insert(result->rows, (char *)name, row = g_new0(live_row, 1));
	if (!row->amounts) {
		row->amounts = g_new0(double, result->count);
		row->trend.verdict = TREND_FLAT;
	}
	return row;
}

/* indexes has the dump of each of the row's amounts, of which the times are a part. */
static void judge(live_row *row, const growth_times *times, const size_t *indexes, size_t count,
		  value_id value)
{
	g_autofree double *amounts = g_new0(double, times->count);
	for (size_t time = 0, place = 0; time < times->count && place < count; place++)
		if (indexes[place] == times->indexes[time])
			amounts[time++] = row->amounts[place];
	row->trend = growth_times_judge(times, amounts, row->variance, row->lazy_free_bytes, value);
}

/* Returns, by row, the callers of the change between two dumps. */
static group *change_by_caller(const dump_sums *before, const dump_sums *after)
{
	group *change = g_new0(group, 1);
	for (int sign = -1; sign <= 1; sign += 2) {
		const GArray *sums = (sign < 0 ? before : after)->by_caller;
		for (size_t i = 0; i < sums->len; i++) {
			const caller_sum *sum = &g_array_index(sums, caller_sum, i);
			group_add_for_caller(change, sum->row, sum->caller, sign * sum->amount);
		}
	}
	return change;
}

static void judge_all(const live_growth *follower, live_result *result, const size_t *indexes)
{
	const run *files = profile_run(follower->profile);
	value_id value = profile_value(follower->profile);
	g_auto(growth_times) times = { 0 };
	growth_times_choose(&times, files, 0, indexes, result->count);
	result->has_verdicts =
		trend_count_moments(times.seconds, times.count) >= TREND_FEWEST_MOMENTS;
	if (!result->has_verdicts)
		return;
	growth_times_measure_work(&times, files);
	judge(row_named(result, NULL), &times, indexes, result->count, value);

	const dump_sums *last = find_sums(follower, times.indexes[times.count - 1]);
	g_autoptr(group) change = change_by_caller(find_sums(follower, times.indexes[0]), last);
	g_autoptr(group) late_change = change_by_caller(
		find_sums(follower, times.indexes[growth_times_late(&times)]), last);
	GHashTableIter each;
	void *name, *element;
	for (g_hash_table_iter_init(&each, result->rows);
	     g_hash_table_iter_next(&each, &name, &element);) {
		live_row *row = element;
		judge(row, &times, indexes, result->count, value);
		const group *moved = growth_find_change(row->trend, group_find(change, name),
							group_find(late_change, name));
		row->has_moved = moved != NULL;
		row->caller = moved ? group_main_caller(moved) : NULL;
	}
}

static live_result *make_result(const live_growth *follower)
{
	live_result *result = g_new0(live_result, 1);
	result->rows = g_hash_table_new_full(NULL, NULL, NULL, row_free);
	result->total.trend.verdict = TREND_FLAT;
	g_autofree size_t *indexes = g_new0(size_t, follower->wanted->len);
	for (size_t i = 0; i < follower->wanted->len; i++) {
		size_t index = g_array_index(follower->wanted, size_t, i);
		const dump_sums *kept = find_sums(follower, index);
		if (kept->sums)
			indexes[result->count++] = index;
		else if (!result->problem)
			result->problem = g_strdup(kept->problem);
	}
	result->seconds = g_new(double, result->count);
	for (size_t time = 0; time < result->count; time++) {
		result->seconds[time] = age_at(profile_run(follower->profile), indexes[time]);
		const GArray *sums = find_sums(follower, indexes[time])->sums;
		for (size_t i = 0; i < sums->len; i++) {
			const row_sum *sum = &g_array_index(sums, row_sum, i);
			live_row *row = row_named(result, sum->name);
			row->amounts[time] = sum->amount;
			row->variance = MAX(row->variance, sum->variance);
			row->lazy_free_bytes = MAX(row->lazy_free_bytes, sum->lazy_free_bytes);
		}
	}
	judge_all(follower, result, indexes);
	return result;
}

void live_growth_read(live_growth *follower, int64_t deadline_microseconds)
{
	bool has_read = false;
	for (size_t i = 0; i < follower->wanted->len; i++) {
		size_t index = g_array_index(follower->wanted, size_t, i);
		if (find_sums(follower, index))
			continue;
		if (has_read && g_get_monotonic_time() > deadline_microseconds)
			return;
		read_dump(follower, index);
		has_read = true;
	}
	g_clear_pointer(&follower->result, result_free);
	follower->result = make_result(follower);
	follower->is_current = true;
}

bool live_growth_is_current(const live_growth *follower)
{
	return follower->is_current;
}

const live_result *live_growth_result(const live_growth *follower)
{
	return follower->result;
}
