/* Which of Python's packages hold the memory that was allocated while they were imported. */
#include "base/intern.h"
#include "findings/detector.h"

enum {
	/* A package that another imports is named if it has this share of the other's memory. */
	PART_PERCENT = 5,
	MOST_NAMED = 5,
};

/* The rows are named by label_package, so these dimensions only tell the two levels apart. */
#define OUTER_PACKAGE DIMENSION_CALLER
#define INNER_PACKAGE DIMENSION_FUNCTION

/* Returns the package that a frame imports a module of, from intern(); or NULL. */
static const char *package_of(const symbol *frame)
{
	if (!symbol_is_import(frame))
		return NULL;
	const char *module = frame->name + strlen(FORMAT_IMPORT_PREFIX);
	g_autofree char *package = g_strndup(module, strcspn(module, "."));
	return intern(package);
}

/*
 * The outer package is the one that the user's innermost line imports, and the inner one is the
 * first other package that this imports in turn.
 */
static const char *label_package(void *data, dimension by, const memory_ledger *ledger,
				 const ledger_entry *entry)
{
	(void)data;
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	const bucket_facts *facts = profile_facts(ledger->profile, entry->bucket);
	uint32_t depth = 0;
	while (depth < stack.depth &&
	       !(facts->has_own_caller && call_stack_symbol(stack, depth) == facts->caller.address))
		depth++;
	const char *outer = NULL;
	while (depth--) {
		const char *package = package_of(call_stack_symbol(stack, depth));
		if (package && (by == OUTER_PACKAGE || (outer && package != outer)))
			return package;
		outer = outer ?: package;
	}
	return outer;
}

static void append_part(finding *found, const group *part, bool is_first)
{
	g_string_append_printf(found->text, ", %s%s is %s", is_first ? "of which " : "",
			       name_briefly(part->name), size_format(part->amount).text);
}

static void add_package(scene *at, const group *package)
{
	finding *found =
		scene_add(at, TOPIC_LARGEST, package->amount, "Importing %s holds %s (%d%%)",
			  name_briefly(package->name), size_format(package->amount).text,
			  scene_percent(at, package->amount));
	for (size_t i = 0, count = 0; i < group_row_count(package) && count < MOST_OF_A_TOPIC;
	     i++) {
		const group *part = group_row(package, i);
		if (part->name != package->name &&
		    part->amount >= package->amount / 100 * PART_PERCENT)
			append_part(found, part, count++ == 0);
	}
	g_string_append_c(found->text, '.');
	finding_advise(found, "If it is seldom needed, import it in the function that uses it.");
	found->evidence.by = NESTING(DIMENSION_CALLER_SOURCE, DIMENSION_FUNCTION);
	found->has_other_size = true;
}

/* Names the packages from this row on, none of which is notable alone. */
static void add_others(scene *at, const group *packages, size_t first)
{
	size_t count = group_row_count(packages) - first;
	int64_t sum_bytes = 0;
	for (size_t i = first; i < first + count; i++)
		sum_bytes += group_row(packages, i)->amount;
	if (!scene_is_notable(at, sum_bytes))
		return;
	finding *found =
		scene_add(at, TOPIC_LARGEST, sum_bytes, "Importing %zu %s%s holds %s (%d%%)", count,
			  first ? "more " : "", count > 1 ? "packages" : "package",
			  size_format(sum_bytes).text, scene_percent(at, sum_bytes));
	for (size_t i = first; i < first + MIN(count, MOST_NAMED); i++)
		append_part(found, group_row(packages, i), i == first);
	g_string_append_c(found->text, '.');
	found->evidence.by = NESTING(DIMENSION_CALLER_SOURCE, DIMENSION_FUNCTION);
	found->has_other_size = true;
}

void detect_imports(scene *at)
{
	size_t count;
	const symbol *frames = profile_symbols(at->ledger->profile, &count);
	while (count > 0 && !symbol_is_import(&frames[count - 1]))
		count--;
	if (count == 0)
		return;
	g_autoptr(group) packages = query_group(
		at->ledger, &(query){ at->value, NESTING(OUTER_PACKAGE, INNER_PACKAGE),
				      KINDS_BLOCKS | KINDS(KIND_MMAP), .is_selective = true,
				      .drops_lazy_free = true, .label = label_package });
	size_t i = 0;
	while (i < MIN(group_row_count(packages), MOST_OF_A_TOPIC) &&
	       scene_is_notable(at, group_row(packages, i)->amount))
		add_package(at, group_row(packages, i++));
	add_others(at, packages, i);
}
