#include "analysis/growth.h"

#include "analysis/diff.h"
#include "base/error.h"
#include "base/intern.h"

enum {
	/* A row that is still rising is listed above others unless they gained this many times
	 * more. */
	RISING_ADVANTAGE = 50,
	/* Page tables take 1/512 of dense memory. They are listed from this part and size on. */
	PAGE_TABLE_RATIO = 32,
	LEAST_PAGE_TABLE_BYTES = 512 << 10,
};

struct growth_tally {
	GHashTable *rows_by_name;         /* NULL until there is a row. */
	double variance, lazy_free_bytes; /* The highest at any time. */
	double weight; /* Rows are sorted by this. It is 0 if the row is flat and holds no rise. */
	bool holds_rise; /* A row at some level below it is rising. */
	/* These three are by kind, and decide which kind a row mostly is. */
	double held_bytes[KIND_COUNT];   /* The sum over all dumps. */
	double risen_bytes[KIND_COUNT];  /* The same sum, of the rise since the first dump. */
	double gained_bytes[KIND_COUNT]; /* The sum over the last quarter, less the quarter before.
					  */
};

static void row_free(growth_row *row)
{
	g_clear_pointer(&row->tally->rows_by_name, g_hash_table_unref);
	g_free(row->tally);
	g_ptr_array_unref(row->rows);
	g_free(row->bytes);
	g_free(row);
}

static growth_row *row_new(const growth *found, const char *name)
{
	growth_row *row = g_new(growth_row, 1);
	*row = (growth_row){ .name = name,
			     .bytes = g_new0(double, found->times.count),
			     .rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_free),
			     .tally = g_new0(struct growth_tally, 1) };
	return row;
}

void growth_free(growth *found)
{
	g_clear_pointer(&found->total, row_free);
	g_clear_pointer(&found->outside, row_free);
	g_clear_pointer(&found->last, ledger_free);
	growth_times_clear(&found->times);
	g_free(found);
}

static growth_row *row_named(const growth *found, growth_row *parent, const char *name)
{
	if (!parent->tally->rows_by_name)
		parent->tally->rows_by_name = g_hash_table_new(NULL, NULL);
	growth_row *row = g_hash_table_lookup(parent->tally->rows_by_name, name);
	if (!row) {
		row = row_new(found, name);
		g_ptr_array_add(parent->rows, row);
		g_hash_table_insert(parent->tally->rows_by_name, (char *)name, row);
	}
	return row;
}

static void add_group(const growth *found, growth_row *row, const group *sum, size_t time)
{
	row->bytes[time] = (double)sum->amount;
	if (time + 1 == found->times.count)
		row->resident_bytes = sum->resident_bytes;
	row->tally->variance = MAX(row->tally->variance, sum->variance);
	for (size_t i = 0; i < group_row_count(sum); i++)
		add_group(found, row_named(found, row, group_row(sum, i)->name), group_row(sum, i),
			  time);
}

static void add_lazy_free(growth_row *row, const group *lazy_free)
{
	row->tally->lazy_free_bytes = MAX(row->tally->lazy_free_bytes, (double)lazy_free->amount);
	for (size_t i = 0; i < row->rows->len; i++) {
		growth_row *inner = row->rows->pdata[i];
		const group *inner_lazy_free = group_find(lazy_free, inner->name);
		if (inner_lazy_free)
			add_lazy_free(inner, inner_lazy_free);
	}
}

group *growth_add_up(memory_ledger *ledger, const nesting *levels, group_label *label, void *data,
		     group **lazy_free)
{
	*lazy_free = ledger->dump->meta.pages.lazy_free_bytes
			     ? group_ledger_labelled(ledger, levels, KINDS_PROGRAM, label, data)
			     : NULL;
	ledger_drop_lazy_free(ledger);
	group *sum = group_ledger_labelled(ledger, levels, KINDS_PROGRAM, label, data);
	if (*lazy_free)
		group_subtract(*lazy_free, sum);
	return sum;
}

/* Adds the last ledger to the rows, less its lazily freed pages, and returns its sums. */
static group *add_ledger(const growth *found, const nesting *levels, size_t time)
{
	g_autoptr(group) lazy_free = NULL;
	group *sum = growth_add_up(found->last, levels, diff_lasting_label, NULL, &lazy_free);
	add_group(found, found->total, sum, time);
	if (lazy_free)
		add_lazy_free(found->total, lazy_free);
	return sum;
}

static void add_kinds(const growth *found, const memory_ledger *ledger, const nesting *levels,
		      size_t time)
{
	size_t quarters_back = (found->times.count - 1 - time) / MAX(found->times.count / 4, 1);
	double direction = (quarters_back == 0) - (quarters_back == 1);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		double amount = (double)ledger_entry_amount(entry, ledger->value);
		growth_row *row = found->total;
		for (size_t level = 0; KINDS_PROGRAM & KINDS(entry->kind); level++) {
			row->tally->held_bytes[entry->kind] += amount;
			row->tally->risen_bytes[entry->kind] +=
				(time ? 1 : 1 - (double)found->times.count) * amount;
			row->tally->gained_bytes[entry->kind] += direction * amount;
			if (level == levels->count)
				break;
			row = row_named(found, row,
					diff_lasting_label(NULL, levels->by[level], ledger, entry));
		}
	}
}

static void judge(const growth *found, growth_row *row)
{
	row->lowest_bytes = row->highest_bytes = row->bytes[0];
	for (size_t time = 1; time < found->times.count; time++) {
		row->lowest_bytes = MIN(row->lowest_bytes, row->bytes[time]);
		row->highest_bytes = MAX(row->highest_bytes, row->bytes[time]);
	}
	row->trend = growth_times_judge(&found->times, row->bytes, row->tally->variance,
					row->tally->lazy_free_bytes, found->last->value);

	/* If the process went idle, the last quarter of the dumps may show no gain at all. */
	const double *by_kind = row->trend.idle_seconds > 0   ? row->tally->risen_bytes
				: trend_is_rising(row->trend) ? row->tally->gained_bytes
							      : row->tally->held_bytes;
	for (memory_kind kind = 0; kind < KIND_COUNT && row->kind < KIND_COUNT; kind++)
		if (by_kind[kind] > by_kind[row->kind])
			row->kind = kind;
}

/* A row weighs the bytes that it gained, and one that only swings weighs a little of its swing. */
static double weight_of(const growth_row *row)
{
	if (row->trend.verdict == TREND_FLAT)
		return 0;
	double swing_bytes = row->highest_bytes - row->lowest_bytes;
	double weight = MAX(row->trend.gained_bytes, swing_bytes / RISING_ADVANTAGE);
	return trend_is_rising(row->trend) ? RISING_ADVANTAGE * weight : weight;
}

static int compare_rows(const void *a, const void *b)
{
	const growth_row *left = *(growth_row *const *)a, *right = *(growth_row *const *)b;
	if (left->tally->weight != right->tally->weight)
		return left->tally->weight > right->tally->weight ? -1 : 1;
	if (left->highest_bytes != right->highest_bytes)
		return left->highest_bytes > right->highest_bytes ? -1 : 1;
	return strcmp(left->name, right->name);
}

static void judge_all(const growth *found, growth_row *row)
{
	judge(found, row);
	row->tally->weight = weight_of(row);
	for (size_t i = 0; i < row->rows->len; i++) {
		growth_row *inner = row->rows->pdata[i];
		judge_all(found, inner);
		/* A leak can be too small to show in the row that holds it. */
		if (trend_is_rising(inner->trend) || inner->tally->holds_rise) {
			row->tally->holds_rise = true;
			row->tally->weight = MAX(row->tally->weight, inner->tally->weight);
		}
	}
	g_ptr_array_sort(row->rows, compare_rows);
}

/* Fills in the times from dumps that are evenly spaced. */
static void choose_dumps(growth *found, const run *files)
{
	size_t offered = growth_times_end(files, files->chosen) - files->chosen;
	size_t wanted = MIN(offered, GROWTH_DUMP_LIMIT);
	g_autofree size_t *indexes = g_new(size_t, wanted);
	for (size_t i = 0; i < wanted; i++)
		indexes[i] = files->chosen + i * (offered - 1) / MAX(wanted - 1, 1);
	growth_times_choose(&found->times, files, files->chosen, indexes, wanted);
}

static void add_outside_row(const growth *found, const char *name, size_t time, uint64_t size_bytes)
{
	growth_row *row = row_named(found, found->outside, intern(name));
	row->kind = KIND_COUNT;
	row->bytes[time] += (double)size_bytes;
}

static void add_outside(const growth *found, size_t time)
{
	const dump *loaded = found->last->dump;
	if (!value_counts_pages(found->last->value))
		return;
	add_outside_row(found, GROWTH_PAGE_TABLES, time, loaded->meta.page_table_bytes);
	for (size_t i = 0; i < loaded->open_files->len; i++) {
		const dump_open_file *file = &g_array_index(loaded->open_files, dump_open_file, i);
		/* Files that differ only in a number are one leak. */
		g_autoptr(GString) name = g_string_new("[open ");
		for (const char *at = file->name; *at; at++)
			if (!g_ascii_isdigit(*at) || !g_ascii_isdigit(at[1]))
				g_string_append_c(name, g_ascii_isdigit(*at) ? '*' : *at);
		g_string_append_c(name, ']');
		add_outside_row(found, name->str, time, file->size_bytes);
	}
}

static double swing_of(const growth_row *row)
{
	return row->highest_bytes - row->lowest_bytes;
}

/* Keeps the rows that move, but not page tables that only follow the memory that they map. */
static void judge_outside(growth *found)
{
	/* Neither kind of memory needs an allocation to grow, so idle time cannot be told. */
	growth by_wall_clock = *found;
	by_wall_clock.times.work_bytes = NULL;
	judge_all(&by_wall_clock, found->outside);
	GPtrArray *rows = found->outside->rows;
	g_clear_pointer(&found->outside->tally->rows_by_name, g_hash_table_unref);
	for (size_t i = rows->len; i-- > 0;) {
		const growth_row *row = rows->pdata[i];
		bool is_usual = g_str_equal(row->name, GROWTH_PAGE_TABLES) &&
				swing_of(row) < MAX(swing_of(found->total) / PAGE_TABLE_RATIO,
						    LEAST_PAGE_TABLE_BYTES);
		if (row->trend.verdict == TREND_FLAT || is_usual)
			g_ptr_array_remove_index(rows, i);
	}
}

static bool check_dumps(const growth *found, const run *files, GError **error)
{
	/* A damaged dump has no time, and must not pass for one that came too soon. */
	for (size_t i = files->chosen; i < files->dumps->len; i++)
		if (run_dump_at(files, i)->damage) {
			g_propagate_error(error, g_error_copy(run_dump_at(files, i)->damage));
			return false;
		}
	size_t moments = trend_count_moments(found->times.seconds, found->times.count);
	if (moments >= TREND_FEWEST_MOMENTS)
		return true;
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
		    "%s: too few dumps to tell a trend: it takes %d at different times%s, and from "
		    "this one on the run has %zu; record for longer, or with a shorter --interval",
		    run_dump_at(files, files->chosen)->path, TREND_FEWEST_MOMENTS,
		    found->times.has_ended ? " before the exit" : "", moments);
	return false;
}

const group *growth_find_change(trend found, const group *change, const group *late_change)
{
	if (trend_is_rising(found) && found.idle_seconds == 0 && late_change &&
	    late_change->amount > 0)
		return late_change;
	return found.verdict != TREND_FLAT && change && change->amount != 0 ? change : NULL;
}

static const group *find_row(const group *parent, const char *name)
{
	return parent ? group_find(parent, name) : NULL;
}

/* The groups are the row's in the last dump, and its two changes. Any may be NULL. */
static void set_callers(growth_row *row, const group *last, const group *change,
			const group *late_change)
{
	const group *moved = growth_find_change(row->trend, change, late_change);
	if (moved || last)
		row->caller = group_main_caller(moved ? moved : last);
	for (size_t i = 0; i < row->rows->len; i++) {
		growth_row *inner = row->rows->pdata[i];
		set_callers(inner, find_row(last, inner->name), find_row(change, inner->name),
			    find_row(late_change, inner->name));
	}
}

/* Returns the sums of the last ledger, less those of an earlier one unless that is NULL. */
static group *add_up_since(const growth *found, const nesting *levels, const group *earlier)
{
	group *sum =
		group_ledger_labelled(found->last, levels, KINDS_PROGRAM, diff_lasting_label, NULL);
	if (earlier)
		group_subtract(sum, earlier);
	return sum;
}

static bool load(growth *found, run_profile *profile, const nesting *levels, const policy *rules,
		 void (*progress)(const char *what, size_t done, size_t total), GError **error)
{
	choose_dumps(found, profile_run(profile));
	if (!check_dumps(found, profile_run(profile), error))
		return false;
	growth_times_measure_work(&found->times, profile_run(profile));
	found->total = row_new(found, NULL);
	found->outside = row_new(found, NULL);
	g_autoptr(group) first = NULL;
	g_autoptr(group) late = NULL;
	for (size_t time = 0; time < found->times.count; time++) {
		g_clear_pointer(&found->last, ledger_free);
		found->last = profile_ledger(profile, found->times.indexes[time], rules, error);
		if (!found->last)
			return false;
		add_outside(found, time);
		g_autoptr(group) sum = add_ledger(found, levels, time);
		add_kinds(found, found->last, levels, time);
		if (time == 0)
			first = g_steal_pointer(&sum);
		else if (time == growth_times_late(&found->times))
			late = g_steal_pointer(&sum);
		if (progress)
			progress("reading dumps", time + 1, found->times.count);
	}
	judge_all(found, found->total);
	g_autoptr(group) last = add_up_since(found, levels, NULL);
	g_autoptr(group) change = add_up_since(found, levels, first);
	g_autoptr(group) late_change = add_up_since(found, levels, late ? late : first);
	set_callers(found->total, last, change, late_change);
	judge_outside(found);
	return true;
}

growth *growth_read(run_profile *profile, const nesting *levels, const policy *rules,
		    void (*progress)(const char *what, size_t done, size_t total), GError **error)
{
	growth *found = g_new0(growth, 1);
	if (!load(found, profile, levels, rules, progress, error))
		g_clear_pointer(&found, growth_free);
	return found;
}

static void add_row(const growth *found, growth_row *sum, const growth_row *part)
{
	for (size_t time = 0; time < found->times.count; time++)
		sum->bytes[time] += part->bytes[time];
	sum->resident_bytes += part->resident_bytes;
	sum->tally->variance += part->tally->variance;
	sum->tally->lazy_free_bytes += part->tally->lazy_free_bytes;
	for (memory_kind kind = 0; kind < KIND_COUNT; kind++) {
		sum->tally->held_bytes[kind] += part->tally->held_bytes[kind];
		sum->tally->risen_bytes[kind] += part->tally->risen_bytes[kind];
		sum->tally->gained_bytes[kind] += part->tally->gained_bytes[kind];
	}
}

static void keep_top(const growth *found, growth_row *parent, size_t top, bool keeps_flat)
{
	GPtrArray *rows = parent->rows;
	size_t kept = 0;
	while (kept < MIN(top, rows->len) &&
	       (keeps_flat || ((growth_row *)rows->pdata[kept])->tally->weight > 0 ||
		kept + 1 == rows->len))
		keep_top(found, rows->pdata[kept++], top, keeps_flat);
	if (kept == rows->len)
		return;

	growth_row *others = row_new(found, intern(GROUP_OTHERS));
	if (parent == found->outside)
		others->kind = KIND_COUNT;
	for (size_t i = kept; i < rows->len; i++)
		add_row(found, others, rows->pdata[i]);
	judge(found, others);
	g_clear_pointer(&parent->tally->rows_by_name, g_hash_table_unref);
	g_ptr_array_remove_range(rows, kept, rows->len - kept);
	g_ptr_array_add(rows, others);
}

void growth_keep_top(growth *found, size_t top, bool keeps_flat)
{
	keep_top(found, found->total, top ? top : SIZE_MAX, keeps_flat);
	keep_top(found, found->outside, top ? top : SIZE_MAX, keeps_flat);
}
