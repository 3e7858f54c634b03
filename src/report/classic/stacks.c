/* expand and stacktrace. */
#include "base/terminal.h"
#include "ledger/dimension.h"
#include "report/classic/classic.h"

/* Each symbol's name as it is printed, made when it is first needed. */
static GPtrArray *safe_names_new(const run_profile *profile)
{
	size_t count;
	profile_symbols(profile, &count);
	GPtrArray *safe_names = g_ptr_array_new_full(count, g_free);
	g_ptr_array_set_size(safe_names, (int)count);
	return safe_names;
}

static void append_frames(GString *text, GPtrArray *safe_names, call_stack stack, uint64_t deepest)
{
	for (uint32_t depth = 0; depth < stack.depth && depth <= deepest; depth++) {
		void **name = &safe_names->pdata[stack.frames[depth]];
		if (!*name)
			*name = terminal_text(call_stack_symbol(stack, depth)->name);
		g_string_append(text, *name);
		g_string_append_c(text, ' ');
	}
}

typedef struct {
	char *frames;
	uint64_t resident_bytes;
} expanded_line;

static void free_line(void *element)
{
	expanded_line *line = element;
	g_free(line->frames);
	g_free(line);
}

static int compare_lines(const void *a, const void *b)
{
	const expanded_line *left = *(expanded_line *const *)a, *right = *(expanded_line *const *)b;
	if (left->resident_bytes != right->resident_bytes)
		return left->resident_bytes > right->resident_bytes ? -1 : 1;
	return strcmp(left->frames, right->frames);
}

/* What stands in for the frames of an entry that has none. */
static const char *stackless_name(const memory_ledger *ledger, const ledger_entry *entry)
{
	if (entry->bucket == BUCKET_MISSING)
		return "[" COMPONENT_NO_BUCKET "]";
	return entry->details->belongs_to ? entry->details->belongs_to
					  : dimension_label(DIMENSION_MAPPING, ledger, entry);
}

void classic_print_expand(FILE *out, const memory_ledger *ledger, uint64_t depth)
{
	g_autoptr(GPtrArray) safe_names = safe_names_new(ledger->profile);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(free_line);
	g_autoptr(GHashTable) by_frames = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) frames = g_string_new(NULL);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		g_string_truncate(frames, 0);
		append_frames(frames, safe_names, profile_stack(ledger->profile, entry->bucket),
			      depth);
		if (!ledger_entry_has_stack(entry)) {
			g_autofree char *name = terminal_text(stackless_name(ledger, entry));
			g_string_printf(frames, "%s ", name);
		}

		expanded_line *line = g_hash_table_lookup(by_frames, frames->str);
		if (!line) {
			line = g_new0(expanded_line, 1);
			line->frames = g_strdup(frames->str);
			g_ptr_array_add(lines, line);
			g_hash_table_insert(by_frames, line->frames, line);
		}
		line->resident_bytes += entry->resident_bytes;
	}

	g_ptr_array_sort(lines, compare_lines);
	for (size_t i = 0; i < lines->len; i++) {
		const expanded_line *line = lines->pdata[i];
		fprintf(out, "%10" G_GUINT64_FORMAT " %s\n", line->resident_bytes, line->frames);
	}
}

void classic_print_stacktrace(FILE *out, const run_profile *profile, const dump *loaded)
{
	g_autoptr(GPtrArray) safe_names = safe_names_new(profile);
	g_autoptr(GString) line = g_string_new(NULL);
	for (size_t i = 0; i < loaded->rows->len; i++) {
		const dump_row *row = &g_array_index(loaded->rows, dump_row, i);
		uint32_t index = buckets_find(profile_run(profile)->buckets, row->bucket_id);
		if (index == INDEX_NONE)
			continue;
		g_string_printf(line,
				"%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT
				" %" G_GINT64_FORMAT " ",
				row->live.virtual_bytes, row->live.resident_bytes, row->allocations,
				row->frees);
		append_frames(line, safe_names, profile_stack(profile, index), UINT64_MAX);
		fprintf(out, "%s\n", line->str);
	}
}
