#include "policy/parse.h"

#include "base/error.h"

#include <string.h>

static name_list name_list_new(void)
{
	name_list list = { g_ptr_array_new_with_free_func(g_free),
			   g_hash_table_new(g_str_hash, g_str_equal) };
	g_ptr_array_add(list.ordered, NULL);
	return list;
}

static void name_list_add(name_list *list, const char *name)
{
	if (g_hash_table_contains(list->members, name))
		return;
	char *copy = g_strdup(name);
	g_hash_table_add(list->members, copy);
	g_ptr_array_insert(list->ordered, (gint)list->ordered->len - 1, copy);
}

static void name_list_clear(name_list *list)
{
	g_hash_table_unref(list->members);
	g_ptr_array_unref(list->ordered);
}

void policy_add_column(policy *rules, const char *name)
{
	name_list_add(&rules->columns, name);
}

policy_rule *policy_add_rule(policy *rules, const char *name, size_t line, GError **error)
{
	if (rules->rules->len == POLICY_RULE_LIMIT) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "past the limit of %d rules",
			    POLICY_RULE_LIMIT);
		return NULL;
	}
	if (!*name || (!rules->is_classic && policy_name_is_fixed_column(name))) {
		g_set_error_literal(error, DMPROF_ERROR, ERROR_INPUT,
				    *name ? "reports use this name; choose another"
					  : "the name is empty");
		return NULL;
	}
	policy_rule added = { .name = g_strdup(name), .line = line, .allocators = ALLOCATORS_ALL };
	g_array_append_val(rules->rules, added);
	return &g_array_index(rules->rules, policy_rule, rules->rules->len - 1);
}

bool policy_tolerate(policy *rules, GError *problem, GError **error)
{
	if (!rules->is_lenient || rules->rules->len == POLICY_RULE_LIMIT) {
		g_propagate_error(error, problem);
		return false;
	}
	name_list_add(&rules->problems, problem->message);
	g_error_free(problem);
	return true;
}

policy *policy_parse_as(const char *label, const char *path, policy_format format, bool is_lenient,
			const char *text, size_t size_bytes, GError **error)
{
	g_autoptr(policy) rules = g_new(policy, 1);
	*rules = (policy){
		.label = g_strdup(label),
		.path = g_strdup(path),
		.rules = g_array_new(FALSE, FALSE, sizeof(policy_rule)),
		.columns = name_list_new(),
		.rule_names = name_list_new(),
		.is_lenient = is_lenient,
		.problems = name_list_new(),
	};
	g_array_set_clear_func(rules->rules, (GDestroyNotify)rule_clear);
	bool parsed = format == POLICY_FORMAT_JSON
			      ? policy_parse_json(rules, text, size_bytes, error)
			      : policy_parse_text(rules, text, size_bytes, error);
	if (!parsed)
		return NULL;

	for (uint32_t i = 0; i < policy_rule_count(rules); i++)
		if (rule_can_match(policy_rule_at(rules, i)))
			name_list_add(&rules->rule_names, policy_rule_at(rules, i)->name);
	return g_steal_pointer(&rules);
}

policy *policy_parse(const char *label, const char *path, policy_format format, const char *text,
		     size_t size_bytes, GError **error)
{
	return policy_parse_as(label, path, format, false, text, size_bytes, error);
}

void policy_free(policy *rules)
{
	if (!rules)
		return;
	name_list_clear(&rules->columns);
	name_list_clear(&rules->rule_names);
	name_list_clear(&rules->problems);
	g_array_unref(rules->rules);
	g_free(rules->label);
	g_free(rules->path);
	g_free(rules);
}

const char *policy_label(const policy *rules)
{
	return rules->label;
}

const char *policy_path(const policy *rules)
{
	return rules->path;
}

bool policy_is_classic(const policy *rules)
{
	return rules->is_classic;
}

uint32_t policy_rule_count(const policy *rules)
{
	return rules->rules->len;
}

const policy_rule *policy_rule_at(const policy *rules, uint32_t index)
{
	return &g_array_index(rules->rules, policy_rule, index);
}

const char *const *policy_columns(const policy *rules)
{
	return (const char *const *)rules->columns.ordered->pdata;
}

const char *const *policy_problems(const policy *rules)
{
	return (const char *const *)rules->problems.ordered->pdata;
}

const char *const *policy_rule_names(const policy *rules)
{
	return (const char *const *)rules->rule_names.ordered->pdata;
}

bool policy_spells_name(const policy *rules, const char *component)
{
	return g_hash_table_contains(rules->columns.members, component) ||
	       g_hash_table_contains(rules->rule_names.members, component);
}

bool policy_can_name(const policy *rules, const char *component)
{
	for (uint32_t i = 0; i < policy_rule_count(rules); i++)
		if (rule_could_name(policy_rule_at(rules, i), component))
			return true;
	return policy_spells_name(rules, component);
}

bool policy_has_unhooked_rules(const policy *rules)
{
	for (uint32_t i = 0; i < policy_rule_count(rules); i++)
		if (policy_rule_at(rules, i)->allocators == 1U << ALLOCATOR_UNHOOKED)
			return true;
	return false;
}

static bool has_any_key(const policy *rules, unsigned keys)
{
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		for (uint32_t j = 0; j < rule->condition_count; j++)
			if (keys & 1U << rule->conditions[j].key)
				return true;
	}
	return false;
}

bool policy_has_key(const policy *rules, rule_key key)
{
	return has_any_key(rules, 1U << key);
}

bool policy_needs_scan(const policy *rules)
{
	return has_any_key(rules, 1U << KEY_HOLDER | 1U << KEY_TYPE | 1U << KEY_PATH);
}

bool policy_needs_lines(const policy *rules)
{
	return has_any_key(rules, 1U << KEY_STACKSOURCEFILE | 1U << KEY_FUNCTION |
					  1U << KEY_SOURCE | 1U << KEY_MODULE | 1U << KEY_CALLER |
					  1U << KEY_CALLER_SOURCE | 1U << KEY_HOLDER |
					  1U << KEY_PATH | 1U << KEY_ANY_FUNCTION |
					  1U << KEY_ANY_SOURCE);
}

bool policy_name_is_fixed_column(const char *component)
{
	return g_str_equal(component, "second") || g_str_equal(component, "total");
}

bool policy_name_is_reserved(const char *component)
{
	/* clang-format off */
	static const char *const names[] = {
		"tc-total-log", "mmap-total-log", "other-total-log",
		"tc-total-record", "mmap-total-record", "mmap-total-record-vm",
		"tc-no-log", "mmap-no-log", "tc-total", "tc-unused",
		"total", "absent", "file-exec", "file-nonexec", "anonymous", "stack", "other",
		"nonprofiled-total", "nonprofiled-absent", "nonprofiled-anonymous",
		"nonprofiled-file-exec", "nonprofiled-file-nonexec", "nonprofiled-stack",
		"nonprofiled-other",
		"total-vm", "anonymous-vm", "other-vm", "filemapped", "filemapped-vm",
		"mustbezero", "total-exclude-profiler", "second", "minute", "hour",
		"FROM_HERE_FOR_TOTAL", "UNTIL_HERE_FOR_TOTAL", NULL,
	};
	/* clang-format on */
	return g_strv_contains(names, component);
}
