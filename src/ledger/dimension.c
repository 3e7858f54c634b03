#include "ledger/dimension.h"

#include "base/error.h"
#include "base/intern.h"
#include "ledger/closed_heaps.h"
#include "ledger/holders.h"

static const char *const dimension_names[DIMENSION_STACK + 2] = {
	"kind",    "component", "module", "function",      "source", "thread", "context", "pool",
	"mapping", "process",   "caller", "caller-source", "holder", "type",   "path",    "stack",
};

const char *dimension_name(dimension by)
{
	return dimension_names[by];
}

bool nesting_has(const nesting *levels, dimension by)
{
	for (size_t i = 0; i < levels->count; i++)
		if (levels->by[i] == by)
			return true;
	return false;
}

bool nesting_needs_lines(const nesting *levels)
{
	return nesting_has(levels, DIMENSION_FUNCTION) || nesting_has(levels, DIMENSION_SOURCE) ||
	       nesting_has(levels, DIMENSION_MODULE) || nesting_has(levels, DIMENSION_CALLER) ||
	       nesting_has(levels, DIMENSION_CALLER_SOURCE) ||
	       nesting_has(levels, DIMENSION_HOLDER) || nesting_has(levels, DIMENSION_PATH) ||
	       nesting_has(levels, DIMENSION_STACK);
}

bool nesting_needs_scan(const nesting *levels)
{
	return nesting_has(levels, DIMENSION_HOLDER) || nesting_has(levels, DIMENSION_TYPE) ||
	       nesting_has(levels, DIMENSION_PATH);
}

bool dimension_parse(const char *word, dimension *by, GError **error)
{
	for (*by = 0; *by <= DIMENSION_STACK; ++*by)
		if (g_str_equal(word, dimension_names[*by]))
			return true;
	g_autofree char *valid = g_strjoinv(", ", (char **)dimension_names);
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "no dimension \"%s\"; there are %s", word,
		    valid);
	return false;
}

bool nesting_parse(const char *text, nesting *parsed, GError **error)
{
	*parsed = (nesting){ 0 };
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	for (char **word = words; *word; word++) {
		g_strstrip(*word);
		dimension by;
		if (!dimension_parse(*word, &by, error))
			return false;
		if (nesting_has(parsed, by)) {
			g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
				    "the dimension %s is given twice", *word);
			return false;
		}
		if (parsed->unfolds_stack) {
			g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
				    "stack must be the last dimension, and so come after %s",
				    *word);
			return false;
		}
		parsed->by[parsed->count++] = by;
		parsed->unfolds_stack = by == DIMENSION_STACK;
	}
	return parsed->count > 0 || dimension_parse(text, parsed->by, error);
}

/* These two are asked for every entry, and interning takes a lock. */
static const char *interned_kind(memory_kind kind)
{
	static const char *kept[KIND_COUNT];
	if (!kept[kind])
		kept[kind] = intern(kind_name(kind));
	return kept[kind];
}

const char *dimension_bracketed_kind(memory_kind kind)
{
	static const char *kept[KIND_COUNT];
	if (!kept[kind]) {
		g_autofree char *name = g_strdup_printf("[%s]", kind_name(kind));
		kept[kind] = intern(name);
	}
	return kept[kind];
}

static const char *mapping_value(const ledger_entry *entry)
{
	if (entry->kind == KIND_HEAP_FREE && entry->details->belongs_to) {
		g_autofree char *name = g_strdup_printf("[%s]", entry->details->belongs_to);
		return intern(name);
	}
	if (!entry->details->mapped_path || *entry->details->mapped_path)
		return entry->details->mapped_path;

	if (entry->details->heap)
		return entry->details->heap->name;
	g_autofree char *name = NULL;
	if (entry->kind == KIND_BINARY && entry->details->belongs_to)
		name = g_strdup_printf("[bss of %s]", entry->details->belongs_to);
	else if (entry->kind == KIND_MMAP)
		name = g_strdup_printf("[anonymous %s]", entry->details->mapped_permission);
	else if (entry->kind == KIND_UNKNOWN) /* The address is all there is to know it by. */
		name = g_strdup_printf("[anonymous %s at %" G_GINT64_MODIFIER "x]",
				       entry->details->mapped_permission,
				       entry->details->mapped_start);
	return intern(name);
}

const char *dimension_value(dimension by, run_profile *profile, const ledger_entry *entry)
{
	/* A closed heap's entry has no stack, or its waiter's, which gives only the caller. */
	const closed_heap *heap = entry->details->heap;
	if (heap) {
		bool is_caller = by == DIMENSION_CALLER || by == DIMENSION_CALLER_SOURCE;
		if (by == DIMENSION_FUNCTION || by == DIMENSION_SOURCE ||
		    (is_caller && !ledger_entry_has_stack(entry)))
			return heap->name;
		if (by == DIMENSION_MODULE)
			return heap->module;
	}
	switch (by) {
	case DIMENSION_KIND:
		return interned_kind(entry->kind);
	case DIMENSION_COMPONENT:
		return entry->verdict.component;
	case DIMENSION_MODULE:
		return entry->kind == KIND_BINARY && entry->details->belongs_to
			       ? entry->details->belongs_to
			       : profile_facts(profile, entry->bucket)->module;
	case DIMENSION_FUNCTION:
		return profile_facts(profile, entry->bucket)->function;
	case DIMENSION_SOURCE:
		return profile_facts(profile, entry->bucket)->source;
	case DIMENSION_THREAD:
		return entry->kind == KIND_STACK && entry->details->belongs_to
			       ? entry->details->belongs_to
			       : profile_facts(profile, entry->bucket)->thread;
	case DIMENSION_CONTEXT:
		return profile_facts(profile, entry->bucket)->context;
	case DIMENSION_POOL:
		return profile_facts(profile, entry->bucket)->pool;
	case DIMENSION_MAPPING:
		return mapping_value(entry);
	case DIMENSION_PROCESS:
		return entry->details->process ? entry->details->process : profile_label(profile);
	case DIMENSION_CALLER:
		return profile_facts(profile, ledger_entry_calling_bucket(entry))->caller_function;
	case DIMENSION_CALLER_SOURCE:
		return profile_facts(profile, ledger_entry_calling_bucket(entry))->caller_source;
	case DIMENSION_HOLDER:
		return holders_name(profile, entry);
	case DIMENSION_TYPE:
		return entry->details->type;
	case DIMENSION_PATH:
		return holders_path(profile, entry);
	default:
		g_assert_not_reached();
	}
}

const char *dimension_label(dimension by, const memory_ledger *ledger, const ledger_entry *entry)
{
	const char *value = dimension_value(by, ledger->profile, entry);
	if (!value && by == DIMENSION_TYPE && KINDS_BLOCKS & KINDS(entry->kind))
		return intern(TYPE_UNTYPED);
	return value ? value : dimension_bracketed_kind(entry->kind);
}

const char *dimension_lasting_label(dimension by, const memory_ledger *ledger,
				    const ledger_entry *entry)
{
	const entry_details *details = entry->details;
	if (by != DIMENSION_MAPPING || entry->kind != KIND_UNKNOWN || !details->mapped_path ||
	    *details->mapped_path || details->heap)
		return dimension_label(by, ledger, entry);
	g_autofree char *name = g_strdup_printf("[anonymous %s]", details->mapped_permission);
	return intern(name);
}
