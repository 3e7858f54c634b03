#include "ledger/selection.h"
#include "ledger/closed_heaps.h"

#include "base/error.h"
#include "base/intern.h"
#include "ledger/profile.h"

typedef struct {
	dimension by;
	const char *name; /* From intern(). */
} selection_name;

void selection_free(row_selection *chosen)
{
	frame_list_free(chosen->focus);
	frame_list_free(chosen->ignore);
	frame_list_free(chosen->hide);
	g_array_unref(chosen->where);
	g_free(chosen->words);
	g_free(chosen);
}

static bool parse_search(const char *option, const char *expression, frame_list **list,
			 GError **error)
{
	/* As in pprof, an empty expression is none. */
	return !expression || !*expression ||
	       (*list = frame_list_from_search(option, expression, error));
}

static bool parse_where(row_selection *chosen, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	if (g_strv_length(parts) != 2 || !*parts[1]) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "--where takes DIM=NAME, such as kind=heap, not \"%s\"", text);
		return false;
	}
	selection_name wanted = { .name = intern(parts[1]) };
	if (!dimension_parse(parts[0], &wanted.by, error)) {
		g_prefix_error(error, "--where: ");
		return false;
	}
	if (wanted.by == DIMENSION_STACK) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "--where: a stack has no one name; choose stacks with --focus");
		return false;
	}
	g_array_append_val(chosen->where, wanted);
	if (!nesting_has(&chosen->dimensions, wanted.by))
		chosen->dimensions.by[chosen->dimensions.count++] = wanted.by;
	return true;
}

static void add_words(row_selection *chosen, const char *option, const char *value)
{
	if (!value || !*value)
		return;
	g_autofree char *before = chosen->words, *quoted = g_shell_quote(value);
	chosen->words = g_strconcat(before ?: "", before ? " " : "", option, " ", quoted, NULL);
}

row_selection *selection_parse(const char *focus, const char *ignore, const char *hide,
			       char *const *where, GError **error)
{
	row_selection *chosen = g_new0(row_selection, 1);
	chosen->where = g_array_new(FALSE, FALSE, sizeof(selection_name));
	add_words(chosen, "--focus", focus);
	add_words(chosen, "--ignore", ignore);
	bool is_valid = parse_search("--focus", focus, &chosen->focus, error) &&
			parse_search("--ignore", ignore, &chosen->ignore, error) &&
			parse_search("--hide", hide, &chosen->hide, error);
	for (; is_valid && where && *where; where++) {
		is_valid = parse_where(chosen, *where, error);
		add_words(chosen, "--where", *where);
	}
	if (!is_valid)
		g_clear_pointer(&chosen, selection_free);
	return chosen;
}

/*
 * Memory with no stack has the frames that the exports give it: its kind, and its file or thread.
 */
static bool has_frame(frame_list *list, const memory_ledger *ledger, const ledger_entry *entry)
{
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	if (entry->details->heap &&
	    frame_list_has(list, FRAME_FUNCTION, entry->details->heap->name))
		return true;
	if (stack.depth == 0)
		return frame_list_has(list, FRAME_FUNCTION,
				      dimension_bracketed_kind(entry->kind)) ||
		       frame_list_has(list, FRAME_FUNCTION, ledger_entry_place(entry));
	for (uint32_t depth = 0; depth < stack.depth; depth++) {
		const symbol *address = call_stack_symbol(stack, depth);
		for (uint32_t i = 0; i < address->frame_count; i++)
			if (frame_list_has_frame(list, address, &address->frames[i]))
				return true;
	}
	return false;
}

static bool has_name(const row_selection *chosen, dimension by, const memory_ledger *ledger,
		     const ledger_entry *entry)
{
	const char *label = dimension_label(by, ledger, entry),
		   *lasting = dimension_lasting_label(by, ledger, entry);
	for (size_t i = 0; i < chosen->where->len; i++) {
		const selection_name *wanted = &g_array_index(chosen->where, selection_name, i);
		if (wanted->by == by && (wanted->name == label || wanted->name == lasting))
			return true;
	}
	return false;
}

bool selection_takes(const row_selection *chosen, const memory_ledger *ledger,
		     const ledger_entry *entry)
{
	for (size_t i = 0; i < chosen->dimensions.count; i++)
		if (!has_name(chosen, chosen->dimensions.by[i], ledger, entry))
			return false;
	return (!chosen->focus || has_frame(chosen->focus, ledger, entry)) &&
	       (!chosen->ignore || !has_frame(chosen->ignore, ledger, entry));
}
