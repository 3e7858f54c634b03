#include "analysis/growth.h"

#include "base/error.h"
#include "base/intern.h"

enum {
	/* A rising row is listed above others unless they gained this many times more. */
	RISING_ADVANTAGE = 50,
	/* Page tables take 1/512 of dense memory. They are listed from this part and size on. */
	PAGE_TABLE_RATIO = 32,
	LEAST_PAGE_TABLE_BYTES = 512 << 10,
	/* Go collects every two minutes at the least, and takes two rounds to judge an object. */
	COLLECTIONS_SECONDS = 240,
};

static void row_free(void *element)
{
	growth_row *row = element;
	g_clear_pointer(&row->cells, g_array_unref);
	group_free(&row->sum);
}

void growth_free(growth *found)
{
	row_free(found->total);
	row_free(found->outside);
	growth_times_clear(&found->times);
	g_free(found->seconds);
	g_free(found->slots);
	g_free(found->counted_slots);
	g_free(found);
}

static growth_row *row_named(growth_row *parent, const char *name)
{
	return (growth_row *)group_open_row(&parent->sum, name, sizeof(growth_row), row_free);
}

static void add_cells(growth_row *row, const void *cells, size_t count)
{
	if (!row->cells)
		row->cells = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_array_append_vals(row->cells, cells, count);
	row->trend.verdict = TREND_FLAT;
}

static void make_rows(growth *found)
{
	add_cells(found->total, NULL, 0);
	add_cells(found->outside, NULL, 0);
	for (uint32_t i = 0; i < series_cell_count(found->sums); i++) {
		series_cell cell = series_cell_at(found->sums, i);
		bool is_outside = cell.kind == KIND_COUNT;
		size_t depth = is_outside ? 1 : nesting_depth(&series_query(found->sums)->by);
		growth_row *row = is_outside ? found->outside : found->total;
		add_cells(row, &i, 1);
		for (size_t level = 0; level < depth && cell.names[level]; level++)
			add_cells(row = row_named(row, cell.names[level]), &i, 1);
	}
}

/* What decides which kind and which caller a row mostly is. */
typedef struct {
	int64_t first, late, last;
	double held;   /* The sum over all dumps. */
	double gained; /* The sum over the last quarter, less the quarter before. */
} cell_course;

/* A row over the dumps that count. */
typedef struct {
	double *amounts;
	double *loaded_amounts;           /* The part that came with loading code. */
	double *uncollected_amounts;      /* The part that still awaits a collection, or NULL. */
	double variance, lazy_free_bytes; /* The highest at any time. */
	cell_course *cells;
} row_course;

static row_course follow(const growth *found, growth_row *row)
{
	size_t count = found->times.count,
	       late = count > 1 ? growth_times_late(&found->times, count - 1) : 0;
	row_course course = { g_new0(double, count), g_new0(double, count),
			      .cells = g_new0(cell_course, row->cells->len) };
	g_autofree double *variances = g_new0(double, count), *lazy_free = g_new0(double, count);
	g_autofree series_point *points = g_new(series_point, series_slot_count(found->sums));
	const uint32_t *slots = found->counted_slots;
	for (size_t i = 0; i < row->cells->len; i++) {
		uint32_t index = g_array_index(row->cells, uint32_t, i);
		series_read_cell(found->sums, index, points);
		cell_course *cell = &course.cells[i];
		bool is_loading = series_cell_at(found->sums, index).is_loading;
		bool is_uncollected = series_cell_at(found->sums, index).awaits_collection &&
				      points[slots[count - 1]].of[SERIES_AMOUNT] > 0;
		if (is_uncollected && !course.uncollected_amounts)
			course.uncollected_amounts = g_new0(double, count);
		for (size_t time = 0, quarter = MAX(count / 4, 1); time < count; time++) {
			const int64_t *point = points[slots[time]].of;
			double amount = (double)point[SERIES_AMOUNT];
			course.amounts[time] += amount;
			course.loaded_amounts[time] += is_loading ? amount : 0;
			if (is_uncollected)
				course.uncollected_amounts[time] += amount;
			variances[time] +=
				(double)point[SERIES_ERROR] * (double)point[SERIES_ERROR];
			lazy_free[time] += (double)point[SERIES_LAZY_FREE];
			cell->held += amount;
			if (time + 2 * quarter >= count)
				cell->gained += time + quarter >= count ? amount : -amount;
		}
		cell->first = points[slots[0]].of[SERIES_AMOUNT];
		cell->late = points[slots[late]].of[SERIES_AMOUNT];
		cell->last = points[slots[count - 1]].of[SERIES_AMOUNT];
		row->sum.amount += cell->last;
		row->sum.amounts[VALUE_RESIDENT] +=
			cell->last + points[slots[count - 1]].of[SERIES_EXCESS];
		row->sum.kinds |= KINDS(series_cell_at(found->sums, index).kind);
	}
	/* As in a group, heap-other is what the estimates leave of an exact sum. */
	bool has_rest = row->sum.kinds & KINDS(KIND_HEAP_OTHER) &&
			series_query(found->sums)->value != VALUE_BLOCKS;
	for (size_t time = 0; time < count; time++) {
		double variance =
			has_rest ? series_heap_variance(found->sums, slots[time]) - variances[time]
				 : variances[time];
		course.variance = MAX(course.variance, variance);
		course.lazy_free_bytes = MAX(course.lazy_free_bytes, lazy_free[time]);
	}
	return course;
}

static void find_kind(const growth *found, growth_row *row, const cell_course *cells)
{
	double by_kind[KIND_COUNT + 1] = { 0 };
	for (size_t i = 0; i < row->cells->len; i++) {
		/*
		 * If the process went idle, the last quarter of the dumps may show no gain at all.
		 */
		double risen = cells[i].held - (double)found->times.count * (double)cells[i].first;
		by_kind[series_cell_at(found->sums, g_array_index(row->cells, uint32_t, i)).kind] +=
			row->trend.idle_seconds > 0   ? risen
			: trend_is_rising(row->trend) ? cells[i].gained
						      : cells[i].held;
	}
	row->kind = row->sum.kinds == KINDS(KIND_COUNT) ? KIND_COUNT : 0;
	for (memory_kind kind = 0; kind < KIND_COUNT && row->kind < KIND_COUNT; kind++)
		if (by_kind[kind] > by_kind[row->kind])
			row->kind = kind;
}

/*
 * A rising row is explained by its late change, as start-up may have added more than a leak has
 * yet.
 */
static void find_caller(const growth *found, growth_row *row, const cell_course *cells)
{
	int64_t change = 0, late_change = 0;
	for (size_t i = 0; i < row->cells->len; i++) {
		change += cells[i].last - cells[i].first;
		late_change += cells[i].last - cells[i].late;
	}
	bool is_late =
		trend_is_rising(row->trend) && row->trend.idle_seconds == 0 && late_change > 0;
	row->has_moved = is_late || (row->trend.verdict != TREND_FLAT && change != 0);
	for (size_t i = 0; i < row->cells->len; i++)
		group_count_caller(
			&row->sum,
			series_cell_at(found->sums, g_array_index(row->cells, uint32_t, i)).caller,
			cells[i].last - (is_late          ? cells[i].late
					 : row->has_moved ? cells[i].first
							  : 0));
	group_choose_caller(&row->sum, is_late          ? late_change
				       : row->has_moved ? change
							: row->sum.amount);
	g_clear_pointer(&row->sum.by_caller, g_hash_table_unref);
}

static double swing_of(const growth_row *row)
{
	return row->highest_bytes - row->lowest_bytes;
}

/* Without stacks, these kinds are what a process had before an attach. */
#define KINDS_OLD (KINDS(KIND_HEAP_OTHER) | KINDS(KIND_UNKNOWN))
#define KINDS_NEW (KINDS_BLOCKS | KINDS(KIND_MMAP))

static void measure_replacement(growth *found, const run *files)
{
	size_t last = found->times.count - 1;
	const dump_meta *start = &run_dump_at(files, found->times.indexes[0])->meta;
	const dump_meta *end = &run_dump_at(files, found->times.indexes[last])->meta;
	if (!start->is_attached || !value_counts_pages(series_query(found->sums)->value))
		return;
	g_autofree series_point *points = g_new(series_point, series_slot_count(found->sums));
	for (size_t i = 0; i < series_cell_count(found->sums); i++) {
		series_read_cell(found->sums, i, points);
		double gain = (double)(points[found->counted_slots[last]].of[SERIES_AMOUNT] -
				       points[found->counted_slots[0]].of[SERIES_AMOUNT]);
		unsigned kinds = KINDS(series_cell_at(found->sums, i).kind);
		found->replaced.new_gain_bytes += kinds & KINDS_NEW ? gain : 0;
		found->replaced.old_loss_bytes -= kinds & KINDS_OLD ? gain : 0;
	}
	/* A leak that fills the holes between old blocks takes from heap-other too. */
	found->replaced.old_loss_bytes -=
		MAX((double)start->heap_free.hole_bytes - (double)end->heap_free.hole_bytes, 0);
}

/* A leak beside the imports shows in the late gain, and without one the whole gain decides. */
static bool is_mostly_loading(const growth *found, const growth_row *row, const cell_course *cells)
{
	int64_t gain[2] = { 0 }, late_gain[2] = { 0 };
	for (size_t i = 0; i < row->cells->len; i++) {
		bool is_loading =
			series_cell_at(found->sums, g_array_index(row->cells, uint32_t, i))
				.is_loading;
		gain[is_loading] += cells[i].last - cells[i].first;
		late_gain[is_loading] += cells[i].last - cells[i].late;
	}
	double resolution =
		growth_times_resolution(&found->times, series_query(found->sums)->value);
	return gain[true] > 2 * MAX(gain[false], 0) &&
	       (double)late_gain[false] < MAX((double)late_gain[true], resolution);
}

/* When sampling begins, slack and free pages become heap-other, which is no gain. */
static void remove_thinning_step(const growth_times *times, const growth_row *row, double *amounts)
{
	size_t first = times->first_thinned;
	if (!first || !(row->sum.kinds & KINDS(KIND_HEAP_OTHER)) ||
	    row->sum.kinds & KINDS(KIND_HEAP))
		return;
	double step = amounts[first] - amounts[first - 1];
	for (size_t time = 0; time < first; time++)
		amounts[time] += step;
}

/*
 * A script's imports and the work that follows them can add up to a straight line. So where loading
 * is most of the gain, the rest is judged alone. Returns the gain that it has taken out.
 */
static double remove_loading(const row_course *course, size_t count)
{
	double loaded_bytes = course->loaded_amounts[count - 1] - course->loaded_amounts[0];
	if (loaded_bytes <= MAX((course->amounts[count - 1] - course->amounts[0]) / 2, 0))
		return 0;
	for (size_t time = 0; time < count; time++)
		course->amounts[time] -= course->loaded_amounts[time];
	return loaded_bytes;
}

/* Garbage piles up as steadily as a leak does, so in a short run the rest must grow too. */
static bool may_be_garbage(const growth_times *times, const row_course *course, value_id value)
{
	if (!course->uncollected_amounts ||
	    times->seconds[times->count - 1] - times->seconds[0] > COLLECTIONS_SECONDS)
		return false;
	g_autofree double *rest = g_new(double, times->count);
	for (size_t time = 0; time < times->count; time++)
		rest[time] = course->amounts[time] - course->uncollected_amounts[time];
	return growth_times_judge(times, rest, course->variance, course->lazy_free_bytes, false,
				  value)
		       .verdict != TREND_GROWING;
}

static void judge(const growth *found, growth_row *row, double least_bytes)
{
	row_course course = follow(found, row);
	row->lowest_bytes = row->highest_bytes = course.amounts[0];
	for (size_t time = 0; time < found->times.count; time++) {
		row->lowest_bytes = MIN(row->lowest_bytes, course.amounts[time]);
		if (course.amounts[time] >= row->highest_bytes) {
			row->highest_bytes = course.amounts[time];
			row->highest_dump = found->times.indexes[time];
		}
	}
	growth_times times = found->times;
	remove_thinning_step(&times, row, course.amounts);
	/* What is outside the ledger needs no allocation to grow, so idle time cannot be told. */
	if (row->sum.kinds == KINDS(KIND_COUNT))
		times.work_bytes = NULL;
	row->is_loading = is_mostly_loading(found, row, course.cells);
	if (swing_of(row) >= least_bytes) {
		double loaded_bytes = row->is_loading ? 0 : remove_loading(&course, times.count);
		row->trend = growth_times_judge(&times, course.amounts, course.variance,
						course.lazy_free_bytes, row->is_loading,
						series_query(found->sums)->value);
		row->trend.gained_bytes += loaded_bytes;
		if (row->trend.verdict == TREND_GROWING &&
		    may_be_garbage(&times, &course, series_query(found->sums)->value))
			row->trend.verdict = TREND_UNSETTLED;
	}
	if (row->sum.kinds & (KINDS_OLD | KINDS_NEW))
		replacement_correct(found->replaced,
				    !(row->sum.kinds & KINDS_OLD)   ? BLOCKS_NEW
				    : !(row->sum.kinds & KINDS_NEW) ? BLOCKS_OLD
								    : BLOCKS_BOTH,
				    &row->trend);
	find_kind(found, row, course.cells);
	if (row->sum.name)
		find_caller(found, row, course.cells);
	g_free(course.amounts);
	g_free(course.loaded_amounts);
	g_free(course.uncollected_amounts);
	g_free(course.cells);
}

/* A row weighs the bytes that it gained, and one that only swings weighs a little of its swing. */
static double weight_of(const growth_row *row)
{
	if (row->trend.verdict == TREND_FLAT)
		return 0;
	double weight = MAX(row->trend.gained_bytes, swing_of(row) / RISING_ADVANTAGE);
	return MAX(weight, RISING_ADVANTAGE * row->trend.risen_bytes);
}

static int compare_rows(const void *a, const void *b)
{
	const growth_row *left = *(growth_row *const *)a, *right = *(growth_row *const *)b;
	if (left->weight != right->weight)
		return left->weight > right->weight ? -1 : 1;
	if (left->highest_bytes != right->highest_bytes)
		return left->highest_bytes > right->highest_bytes ? -1 : 1;
	return strcmp(left->sum.name, right->sum.name);
}

static void judge_all(const growth *found, growth_row *row, double least_bytes)
{
	judge(found, row, least_bytes);
	row->weight = weight_of(row);
	if (!row->sum.rows || (row->sum.name && swing_of(row) < least_bytes))
		return;
	for (size_t i = 0; i < row->sum.rows->len; i++) {
		growth_row *inner = row->sum.rows->pdata[i];
		judge_all(found, inner, least_bytes);
		/* A leak can be too small to show in the row that holds it. */
		if (trend_is_rising(inner->trend) || inner->holds_rise) {
			row->holds_rise = true;
			row->weight = MAX(row->weight, inner->weight);
		}
	}
	g_ptr_array_sort(row->sum.rows, compare_rows);
}

/* Keeps the rows that move, but not page tables that only follow the memory that they map. */
static void prune_outside(growth *found)
{
	for (size_t i = group_row_count(&found->outside->sum); i-- > 0;) {
		const growth_row *row = growth_row_at(found->outside, i);
		bool is_usual = g_str_equal(row->sum.name, SERIES_PAGE_TABLES) &&
				swing_of(row) < MAX(swing_of(found->total) / PAGE_TABLE_RATIO,
						    LEAST_PAGE_TABLE_BYTES);
		if (row->trend.verdict == TREND_FLAT || is_usual)
			group_remove(&found->outside->sum, row->sum.name);
	}
}

growth *growth_judge(const time_series *sums, const run *files, const GArray *offered,
		     double least_bytes)
{
	growth *found = g_new(growth, 1);
	*found = (growth){ sums,
			   g_new(double, offered->len),
			   .total = g_new0(growth_row, 1),
			   .outside = g_new0(growth_row, 1),
			   .slots = g_new(uint32_t, offered->len),
			   .counted_slots = g_new(uint32_t, offered->len) };
	g_autofree size_t *indexes = g_new0(size_t, offered->len + 1);
	for (size_t i = 0; i < offered->len; i++) {
		size_t index = indexes[found->count] = g_array_index(offered, size_t, i);
		found->seconds[found->count] =
			run_age_seconds(files, &run_dump_at(files, index)->meta);
		found->slots[found->count] = series_find(sums, files, index);
		found->count += found->slots[found->count] != INDEX_NONE;
	}
	growth_times_choose(&found->times, files, indexes[0], indexes, found->count);
	for (size_t time = 0; time < found->times.count; time++)
		found->counted_slots[time] = series_find(sums, files, found->times.indexes[time]);
	make_rows(found);
	found->has_verdicts = trend_count_moments(found->times.seconds, found->times.count) >=
			      TREND_FEWEST_MOMENTS;
	if (found->has_verdicts) {
		growth_times_measure_work(&found->times, files);
		measure_replacement(found, files);
		judge_all(found, found->total, least_bytes);
		judge_all(found, found->outside, least_bytes);
	}
	prune_outside(found);
	return found;
}

static bool check_dumps(const growth_times *times, const run *files, size_t first, GError **error)
{
	/* A damaged dump has no time, and must not pass for one that came too soon. */
	for (size_t i = first; i < files->dumps->len; i++)
		if (run_dump_at(files, i)->damage) {
			g_propagate_error(error, g_error_copy(run_dump_at(files, i)->damage));
			return false;
		}
	size_t moments = trend_count_moments(times->seconds, times->count);
	if (moments >= TREND_FEWEST_MOMENTS)
		return true;
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
		    "%s: too few dumps to tell a trend: it takes %d at different times%s, and from "
		    "this one on the run has %zu; let it run for longer, or %s",
		    run_dump_at(files, first)->path, TREND_FEWEST_MOMENTS,
		    times->has_ended ? " before the exit" : "", moments,
		    dump_meta_way_to_more(&run_dump_at(files, first)->meta));
	return false;
}

GArray *growth_read(run_profile *profile, size_t first, const policy *rules,
		    time_series *const *all, size_t count, memory_ledger **last,
		    void (*progress)(const char *what, size_t done, size_t total), GError **error)
{
	const run *files = profile_run(profile);
	g_autoptr(GArray) indexes = series_choose_dumps(files, first);
	g_auto(growth_times) times = { 0 };
	growth_times_choose(&times, files, first, (const size_t *)indexes->data, indexes->len);
	if (!check_dumps(&times, files, first, error))
		return NULL;
	for (size_t time = 0; time < times.count; time++) {
		g_clear_pointer(last, ledger_free);
		if (time + 1 < times.count)
			run_expect_dump(files, times.indexes[time + 1]);
		*last = profile_ledger(profile, times.indexes[time], series_query(all[0])->value,
				       rules, error);
		if (!*last)
			return NULL;
		for (size_t i = 0; i < count; i++)
			series_add(all[i], *last);
		if (progress)
			progress("reading dumps", time + 1, times.count);
	}
	g_array_append_vals(g_array_set_size(indexes, 0), times.indexes, times.count);
	return g_steal_pointer(&indexes);
}

static double *read_amounts(const growth *found, const growth_row *row, const uint32_t *slots,
			    size_t count)
{
	double *amounts = g_new0(double, count);
	g_autofree series_point *points = g_new(series_point, series_slot_count(found->sums));
	for (size_t i = 0; i < row->cells->len; i++) {
		series_read_cell(found->sums, g_array_index(row->cells, uint32_t, i), points);
		for (size_t time = 0; time < count; time++)
			amounts[time] += (double)points[slots[time]].of[SERIES_AMOUNT];
	}
	return amounts;
}

double *growth_amounts(const growth *found, const growth_row *row)
{
	return read_amounts(found, row, found->slots, found->count);
}

void growth_find_gain(const growth *found, const growth_row *row, size_t *from, size_t *to)
{
	g_autofree double *amounts =
		read_amounts(found, row, found->counted_slots, found->times.count);
	double least_error = G_MAXDOUBLE;
	for (size_t time = 1, lowest = 0; time < found->times.count; time++) {
		double gain_bytes = amounts[time] - amounts[lowest];
		if (ABS(gain_bytes - row->trend.gained_bytes) <= least_error) {
			least_error = ABS(gain_bytes - row->trend.gained_bytes);
			*from = found->times.indexes[lowest];
			*to = found->times.indexes[time];
		}
		if (amounts[time] < amounts[lowest])
			lowest = time;
	}
}

static void keep_top(const growth *found, growth_row *parent, size_t top, bool keeps_flat)
{
	size_t count = group_row_count(&parent->sum), kept = 0;
	while (kept < MIN(top, count) &&
	       (keeps_flat || growth_row_at(parent, kept)->weight > 0 || kept + 1 == count))
		keep_top(found, parent->sum.rows->pdata[kept++], top, keeps_flat);
	if (kept == count)
		return;

	growth_row *others = g_new0(growth_row, 1);
	for (size_t i = kept; i < count; i++)
		add_cells(others, growth_row_at(parent, i)->cells->data,
			  growth_row_at(parent, i)->cells->len);
	/* It gets its name afterwards, since it has no caller. */
	judge(found, others, 0);
	others->sum.name = intern(GROUP_OTHERS);
	group_truncate(&parent->sum, kept);
	g_ptr_array_add(parent->sum.rows, others);
}

void growth_keep_top(growth *found, size_t top, bool keeps_flat)
{
	keep_top(found, found->total, top ? top : SIZE_MAX, keeps_flat);
	keep_top(found, found->outside, top ? top : SIZE_MAX, keeps_flat);
}
