#include "report/live/rows.h"

enum {
	/* No screen is wide enough for more of a stack on one line. */
	STACK_TEXT_BYTES = 400,
};

static char *describe_frame(const tree_frame *frame)
{
	if (!frame->source || !frame->line)
		return g_strdup(frame->name);
	const char *slash = strrchr(frame->source, '/');
	return g_strdup_printf("%s (%s:%u)", frame->name, slash ? slash + 1 : frame->source,
			       frame->line);
}

/* Returns a stack from the user's own code outwards, or from its owner if none is the user's. */
static GArray *frames_that_tell(const live_scope *scope, const char *name)
{
	GArray *frames = scope_stack_frames(scope, name);
	return g_array_remove_range(frames, 0, scope_find_caller(frames));
}

static const tree_frame *frame_at(const GArray *frames, size_t depth)
{
	return &g_array_index(frames, scope_frame, depth).frame;
}

/* Counts the innermost frames that all of the stacks have, which do not tell them apart. */
static size_t count_common_frames(const live_scope *scope, const group *root)
{
	if (group_row_count(root) < 2)
		return 0;
	g_autoptr(GArray) first = frames_that_tell(scope, group_row(root, 0)->name);
	size_t common = first->len;
	for (size_t i = 1; i < group_row_count(root) && common > 0; i++) {
		g_autoptr(GArray) other = frames_that_tell(scope, group_row(root, i)->name);
		size_t same = 0;
		while (same < common && same < other->len &&
		       frame_at(first, same)->name == frame_at(other, same)->name &&
		       frame_at(first, same)->line == frame_at(other, same)->line)
			same++;
		common = same;
	}
	return common < first->len ? common : 0;
}

/* As in: parse (json.c:12) < ... < load (app.c:40) < main (app.c:77) */
static void describe_stack(live_row *row, const live_scope *scope, size_t common)
{
	g_autoptr(GArray) frames = scope_stack_frames(scope, row->sum->name);
	size_t owner = scope_find_owner(frames), caller = scope_find_caller(frames);
	GString *text = g_string_new(NULL);
	for (size_t depth = caller; depth < frames->len && text->len < STACK_TEXT_BYTES; depth++) {
		g_autofree char *frame = describe_frame(frame_at(frames, depth));
		if (depth == caller || depth >= caller + common || common == 2)
			g_string_append_printf(text, "%s%s", depth > caller ? " < " : "", frame);
		else if (depth == caller + 1)
			g_string_append(text, " < ...");
	}
	row->text = g_string_free(text, FALSE);
	row->remark = owner != caller ? g_strdup(frame_at(frames, owner)->name) : NULL;
}

static void describe_row(live_row *row)
{
	row->text = g_strdup(row->sum->name);
	row->is_own_caller = row->caller && row->caller->function == row->sum->name;
	if (row->caller)
		row->remark = g_strdup(row->is_own_caller ? row->caller->line : row->caller->text);
}

static int compare(double left, double right)
{
	return (left > right) - (left < right);
}

static trend trend_of(const live_row *row)
{
	return row->history ? row->history->trend : (trend){ .verdict = TREND_FLAT };
}

/* The rate that the table shows, which is none for most verdicts. */
static double rate_of(trend found)
{
	return trend_is_rising(found) || found.verdict == TREND_SHRINKING ? found.bytes_per_second
									  : 0;
}

static int compare_rows(const void *a, const void *b, void *data)
{
	const live_row *left = a, *right = b;
	row_order order = *(const row_order *)data;
	int result = 0;
	if (order == ORDER_RATE) {
		result = compare(rate_of(trend_of(right)), rate_of(trend_of(left)));
		if (!result)
			result = compare(trend_of(right).gained_bytes, trend_of(left).gained_bytes);
	}
	return order == ORDER_NAME ? strcmp(left->text, right->text) : result;
}

static void clear_row(void *element)
{
	g_free(((live_row *)element)->text);
	g_free(((live_row *)element)->remark);
}

GArray *rows_new(const group *root, const growth *trends, live_scope *scope, row_order order,
		 bool is_reversed)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(live_row));
	g_array_set_clear_func(rows, clear_row);
	bool is_stacks = scope_shows_stacks(scope);
	size_t common = is_stacks ? count_common_frames(scope, root) : 0;
	for (size_t i = 0; i < group_row_count(root); i++) {
		const group *sum = group_row(root, i);
		live_row row = {
			.sum = sum,
			.history = trends ? (const growth_row *)group_find(&trends->total->sum,
									   sum->name)
					  : NULL,
		};
		/*
		 * A row that is only in dumps that do not count, as at exit, has no course to
		 * judge.
		 */
		if (row.history && row.history->highest_bytes == 0)
			row.history = NULL;
		row.caller = row.history && row.history->has_moved ? row.history->sum.caller
								   : sum->caller;
		if (is_stacks)
			describe_stack(&row, scope, common);
		else
			describe_row(&row);
		g_array_append_val(rows, row);
	}
	/* The sort is stable, and the group's rows come by size. */
	g_array_sort_with_data(rows, compare_rows, &order);
	for (size_t i = 0; is_reversed && i < rows->len / 2; i++) {
		live_row *front = &g_array_index(rows, live_row, i), held = *front;
		*front = g_array_index(rows, live_row, rows->len - 1 - i);
		g_array_index(rows, live_row, rows->len - 1 - i) = held;
	}
	return rows;
}

const live_row *rows_find_rising(const GArray *rows)
{
	const live_row *best = NULL;
	for (size_t i = 0; i < rows->len; i++) {
		const live_row *row = &g_array_index(rows, live_row, i);
		if (trend_is_rising(trend_of(row)) &&
		    (!best || trend_of(row).gained_bytes > trend_of(best).gained_bytes))
			best = row;
	}
	return best;
}
