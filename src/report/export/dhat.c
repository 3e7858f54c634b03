/* Version 2 of the JSON that Valgrind's DHAT viewer opens. Times are in microseconds. */
#include "query/change_log.h"
#include "report/export/data.h"
#include "report/json.h"
#include "run/process/peak.h"

enum {
	EVER_BYTES,
	EVER_BLOCKS,
	EVER_VALUES
};

enum {
	SHORT_LIFE_MICROSECONDS = 1000
};

typedef struct {
	int64_t bytes, blocks;
} holding;

typedef struct {
	holding live, at_peak, highest;
	double lifetimes;
} point;

static double microseconds_at(const run *files, size_t index)
{
	return (double)export_nanoseconds(
		       run_age_seconds(files, &run_dump_at(files, index)->meta)) /
	       1e3;
}

/* The dump that summary calls the peak, of those up to the chosen one. */
static size_t find_peak(const run *files)
{
	return peak_find((process_dump *const *)files->dumps->pdata, files->chosen + 1);
}

static bool add_allocated(stack_tree *tree, export_request *request, GError **error)
{
	g_autoptr(memory_ledger) ledger = export_ledger(request, error);
	if (!ledger)
		return false;
	ledger_clear(ledger);
	g_autoptr(memory_ledger) ever = export_allocated(request, ledger, error);
	for (size_t i = 0; ever && i < ever->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ever, i);
		if (!export_wants(request, ever, entry))
			continue;
		uint64_t *own = stack_tree_own(tree, stack_tree_place(tree, TREE_ROOT, entry));
		own[EVER_BYTES] += entry->amounts[VALUE_ALLOCATED];
		own[EVER_BLOCKS] += entry->amounts[VALUE_ALLOCATIONS];
	}
	return ever != NULL;
}

static bool add_live(change_log *changes, stack_tree *tree, export_request *request, GError **error)
{
	size_t count = profile_run(request->profile)->chosen + 1;
	for (size_t index = 0; index < count; index++) {
		if (index + 1 < count)
			run_expect_dump(profile_run(request->profile), index + 1);
		g_autoptr(memory_ledger) ledger = profile_ledger(
			request->profile, index, VALUE_RESIDENT, request->rules, error);
		if (!ledger)
			return false;
		for (size_t i = 0; i < ledger->entries->len; i++) {
			const ledger_entry *entry = ledger_entry_at(ledger, i);
			if (export_wants(request, ledger, entry) && entry->kind == KIND_HEAP)
				change_log_add(changes, stack_tree_place(tree, TREE_ROOT, entry),
					       (row_sum){ .bytes = (int64_t)entry->virtual_bytes,
							  .blocks = (int64_t)entry->blocks });
		}
		change_log_end_dump(changes);
		request->progress("reading dumps", index + 1, count);
	}
	return true;
}

/* A block is taken to come and go halfway between two dumps. */
static point *replay(const change_log *changes, const run *files, size_t node_count)
{
	point *points = g_new0(point, node_count);
	size_t peak = find_peak(files);
	double end = microseconds_at(files, files->chosen), before = 0;
	change_reader reader = change_log_read(changes);
	for (size_t index = 0; index < changes->dump_count; index++) {
		double now = microseconds_at(files, index);
		for (row_change change; change_reader_next(&reader, &change);) {
			point *stack = &points[change.row];
			stack->live.bytes += change.bytes;
			stack->live.blocks += change.blocks;
			stack->lifetimes += (double)change.blocks * (end - (before + now) / 2);
			if (index <= peak)
				stack->at_peak = stack->live;
			if (stack->live.bytes >= stack->highest.bytes)
				stack->highest = stack->live;
		}
		before = now;
	}
	return points;
}

static void print_string(FILE *out, const char *text)
{
	g_autofree char *safe = export_text(text);
	json_t *string = json_string(safe);
	json_dumpf(string, out, JSON_ENCODE_ANY);
	json_decref(string);
}

static void print_frames(FILE *out, const stack_tree *tree)
{
	fputs("\"ftbl\": [\n\"[root]\"", out);
	for (uint32_t i = 0; i < tree->frames->len; i++) {
		const tree_frame *frame = stack_tree_frame_at(tree, i);
		g_autoptr(GString) text = g_string_new(frame->name);
		if (frame->source && frame->line)
			g_string_append_printf(text, " (%s:%u)", frame->source, frame->line);
		else if (frame->module && !g_str_has_prefix(frame->name, frame->module))
			g_string_append_printf(text, " (in %s)", frame->module);
		fputs(",\n", out);
		print_string(out, text->str);
	}
	fputs("\n]", out);
}

static void print_holding(FILE *out, char key, holding held)
{
	fprintf(out, "\"%cb\":%" G_GINT64_FORMAT ",\"%cbk\":%" G_GINT64_FORMAT ",", key, held.bytes,
		key, held.blocks);
}

/* Printed as they come: as a document in memory, a compiler's stacks would take gigabytes. */
static void print_points(FILE *out, const stack_tree *tree, const point *points)
{
	/* Each frame's number is printed many times, and formatted once. */
	g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
	for (uint32_t frame = 0; frame < tree->frames->len; frame++)
		g_ptr_array_add(numbers, g_strdup_printf(",%u", frame + 1));

	fputs("\"pps\": [", out);
	const char *separator = "\n";
	for (uint32_t node = 0; node < tree->nodes->len; node++) {
		const uint64_t *ever = stack_tree_own(tree, node);
		const point *stack = &points[node];
		if (!ever[EVER_BLOCKS] && !stack->highest.bytes && !stack->highest.blocks)
			continue;
		fprintf(out, "%s{", separator);
		separator = ",\n";
		/* Where a .stacks file is lost, at least what was live had been allocated. */
		print_holding(out, 't',
			      ever[EVER_BLOCKS] ? (holding){ (int64_t)ever[EVER_BYTES],
							     (int64_t)ever[EVER_BLOCKS] }
						: stack->highest);
		print_holding(out, 'm', stack->highest);
		print_holding(out, 'g', stack->at_peak);
		print_holding(out, 'e', stack->live);
		fprintf(out, "\"tl\":%.0f,\"fs\":[", MAX(stack->lifetimes, 0));
		for (uint32_t at = node; at != TREE_ROOT; at = stack_tree_node(tree, at)->parent) {
			const char *number = numbers->pdata[stack_tree_node(tree, at)->frame];
			fputs_unlocked(at == node ? number + 1 : number, out);
		}
		fputs("]}", out);
	}
	fputs("\n]", out);
}

bool export_dhat(FILE *out, export_request *request, GError **error)
{
	g_autoptr(stack_tree) tree = stack_tree_new(request->profile, TREE_BY_LINE, EVER_VALUES);
	g_autoptr(change_log) changes = change_log_new();
	if (!add_allocated(tree, request, error) || !add_live(changes, tree, request, error) ||
	    !export_check_component(request, error))
		return false;
	if (request->least > 0) {
		g_autofree uint32_t *moved = export_fold(tree, request->least);
		g_autoptr(change_log) unfolded = changes;
		changes = change_log_merge_rows(unfolded, moved);
	}

	const run *files = profile_run(request->profile);
	const char *command_line = export_meta(request)->command_line;
	point *points = replay(changes, files, tree->nodes->len);
	fputs("{\"dhatFileVersion\": 2, \"mode\": \"heap\", \"verb\": \"Allocated\", "
	      "\"bklt\": true, \"bkacc\": false,\n\"tu\": \"µs\", \"Mtu\": \"s\", \"cmd\": ",
	      out);
	print_string(out, command_line ? command_line : files->choice.process->name);
	/* The viewer divides by the end's time. */
	fprintf(out,
		",\n\"pid\": %" G_GUINT64_FORMAT ", \"tuth\": %d, \"tg\": %.0f, \"te\": %.0f,\n",
		(uint64_t)files->code.pid, SHORT_LIFE_MICROSECONDS,
		microseconds_at(files, find_peak(files)),
		MAX(microseconds_at(files, files->chosen), 1));
	print_points(out, tree, points);
	g_free(points);
	fputs(",\n", out);
	print_frames(out, tree);
	fputs("}\n", out);
	return true;
}
