/*
 * From the deepest parts up, a part becomes a component if enough is left in it that no deeper one
 * took. "Enough" starts at a hundredth, and rises until the components are few.
 */
#include "analysis/policy/suggest.h"

#include "analysis/policy/modules.h"
#include "base/error.h"

enum {
	PART_LIMIT = 22, /* The binaries and the catch-all come on top. */
};

static const struct {
	const char *heading;
	rule_key key;
} part_types[] = {
	[PART_MAPPING] = { "Mapped files, and arenas that all of a module's code shares",
			   KEY_KIND },
	[PART_PACKAGE] = { "By a script's package", KEY_SOURCE },
	[PART_JAVA_PACKAGE] = { "By Java package", KEY_FUNCTION },
	[PART_SOURCE] = { "By source folder or file", KEY_SOURCE },
	[PART_SCOPE] = { "By namespace or class", KEY_FUNCTION },
	[PART_PREFIX] = { "By the functions' prefixes", KEY_FUNCTION },
	[PART_MODULE] = { "The rest of each module", KEY_MODULE },
};

/* The deepest chosen part that a holding lies in, below this level; or NULL. */
static part *chosen_below(const holding *held, unsigned level)
{
	for (unsigned deeper = LEVEL_COUNT - 1; deeper > level; deeper--)
		if (held->chain[deeper] && held->chain[deeper]->is_chosen)
			return held->chain[deeper];
	return NULL;
}

/* Adds to chosen the parts of one level in which the first modules have at least this much left. */
static void choose_level(GPtrArray *chosen, const GPtrArray *modules, size_t module_count,
			 unsigned level, uint64_t least_bytes)
{
	for (size_t i = 0; i < module_count; i++) {
		const GArray *holdings = ((module_usage *)modules->pdata[i])->holdings;
		for (size_t k = 0; k < holdings->len; k++) {
			const holding *held = &g_array_index(holdings, holding, k);
			part *piece = held->chain[level];
			if (!piece || chosen_below(held, level))
				continue;
			piece->resident_bytes += held->resident_bytes;
			if (!piece->is_chosen && piece->resident_bytes >= least_bytes) {
				piece->is_chosen = true;
				g_ptr_array_add(chosen, piece);
			}
		}
	}
}

static void reset_part(void *key G_GNUC_UNUSED, void *value, void *data G_GNUC_UNUSED)
{
	part *piece = value;
	piece->resident_bytes = 0;
	piece->is_chosen = false;
}

static int compare_parts(const void *a, const void *b)
{
	const part *left = *(part *const *)a, *right = *(part *const *)b;
	if (left->type != right->type)
		return left->type < right->type ? -1 : 1;
	if (left->level != right->level)
		return left->level > right->level ? -1 : 1;
	return (left->resident_bytes < right->resident_bytes) -
	       (left->resident_bytes > right->resident_bytes);
}

static GPtrArray *choose_parts(const GPtrArray *modules, GHashTable *parts)
{
	uint64_t total_bytes = 0;
	for (size_t i = 0; i < modules->len; i++)
		total_bytes += ((module_usage *)modules->pdata[i])->resident_bytes;

	/* Modules come first, as they keep the catch-all small. */
	size_t module_count = 0;
	for (uint64_t left_bytes = total_bytes; module_count < MIN(modules->len, PART_LIMIT);
	     module_count++) {
		uint64_t size_bytes =
			((module_usage *)modules->pdata[module_count])->resident_bytes;
		if (size_bytes < total_bytes / 100 && left_bytes < total_bytes / 25)
			break;
		left_bytes -= size_bytes;
	}

	GPtrArray *chosen = g_ptr_array_new();
	uint64_t least_bytes = total_bytes / 100 + 1;
	do {
		g_ptr_array_set_size(chosen, 0);
		g_hash_table_foreach(parts, reset_part, NULL);
		for (unsigned level = LEVEL_COUNT; level-- > 0;)
			choose_level(chosen, modules, module_count, level,
				     level == LEVEL_MODULE ? 1 : least_bytes);
		least_bytes += least_bytes / 8 + 1;
	} while (chosen->len > PART_LIMIT);
	g_ptr_array_sort(chosen, compare_parts);
	return chosen;
}

static void clear_rule(void *element)
{
	json_decref(((suggested_rule *)element)->rule);
}

static void add_rule(GArray *rules, const char *heading, json_t *rule)
{
	suggested_rule added = { .rule = rule, .heading = heading };
	g_array_append_val(rules, added);
}

static void add_part(GArray *rules, const part *piece)
{
	json_t *rule = json_pack("{ss ss*}", "name", piece->name, "module", piece->module_pattern);
	g_autoptr(GString) expression = g_string_new(NULL);
	for (size_t i = 0; i < piece->patterns->len; i++)
		g_string_append_printf(expression, "%s%s", i ? "|" : "",
				       (const char *)piece->patterns->pdata[i]);
	if (expression->len)
		json_object_set_new(rule, rule_key_names[part_types[piece->type].key],
				    json_string(expression->str));
	add_rule(rules, part_types[piece->type].heading, rule);
}

static policy *compile(const GArray *rules, GError **error)
{
	json_t *list = json_array();
	for (size_t i = 0; i < rules->len; i++)
		json_array_append(list, g_array_index(rules, suggested_rule, i).rule);
	json_t *document = json_pack("{ss so}", "version", POLICY_OWN_VERSION, "rules", list);
	g_autofree char *text = json_dumps(document, 0);
	json_decref(document);
	return policy_parse("suggested", "the suggested policy", POLICY_FORMAT_JSON, text,
			    strlen(text), error);
}

/* Patterns can reach further than the parts that they were made for, so they are tried. */
static bool measure(GArray *rules, const memory_ledger *ledger, GError **error)
{
	g_autoptr(policy) compiled = compile(rules, error);
	if (!compiled)
		return false;
	size_t symbol_count;
	const symbol *frames = profile_symbols(ledger->profile, &symbol_count);
	g_autoptr(classifier) matcher = classifier_new(compiled, FEED_LEDGER, frames, symbol_count);
	g_autofree uint64_t *largest_bytes = g_new0(uint64_t, rules->len);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		classifier_subject subject = profile_subject(ledger->profile, entry, compiled);
		classifier_verdict verdict;
		if (!classifier_apply(matcher, &subject, &verdict, error))
			return false;
		if (!verdict.component)
			continue;
		suggested_rule *taker = &g_array_index(rules, suggested_rule, verdict.rule);
		taker->resident_bytes += entry->resident_bytes;
		if (entry->resident_bytes > largest_bytes[verdict.rule]) {
			largest_bytes[verdict.rule] = entry->resident_bytes;
			taker->example = subject.function;
		}
	}
	return true;
}

GArray *policy_suggest(const memory_ledger *ledger, GError **error)
{
	g_autoptr(GHashTable) parts = parts_new();
	g_autoptr(GPtrArray) modules = modules_collect_usage(ledger, parts);
	if (modules->len == 0) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: no memory has a stack in a known module; suggest needs a run of dmprof record",
			ledger->dump->path);
		return NULL;
	}

	g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(suggested_rule));
	g_array_set_clear_func(rules, clear_rule);
	add_rule(rules, "Code and static data, which the modules' rules would take otherwise",
		 json_pack("{ss ss}", "name", "binaries", "kind", kind_name(KIND_BINARY)));
	g_autoptr(GPtrArray) chosen = choose_parts(modules, parts);
	for (size_t i = 0; i < chosen->len; i++)
		add_part(rules, chosen->pdata[i]);
	add_rule(rules, "Whatever else has a stack",
		 json_pack("{ss ss}", "name", "other", "function", ".*"));
	if (!measure(rules, ledger, error))
		return NULL;

	for (unsigned i = rules->len - 1; i-- > 0;)
		if (g_array_index(rules, suggested_rule, i).resident_bytes == 0)
			g_array_remove_index(rules, i);
	return g_steal_pointer(&rules);
}
