/* POLICY_DEEP_3, POLICY_DEEP_4 and DMPROF_POLICY_1. */
#include "policy/parse.h"

#include "base/json_file.h"

static bool parse_version(policy *rules, const json_file *file, GError **error)
{
	static const char *const versions[] = { "POLICY_DEEP_3", "POLICY_DEEP_4",
						POLICY_OWN_VERSION, NULL };
	json_t *root = json_file_root(file);
	const char *version =
		json_string_value(json_file_require(file, root, "version", JSON_STRING, error));
	if (!version)
		return false;
	rules->is_classic = !g_str_equal(version, POLICY_OWN_VERSION);
	if (g_strv_contains(versions, version))
		return true;
	g_autofree char *choices = g_strjoinv(", ", (char **)versions);
	return json_file_fail(file, json_file_member_line(file, root, "version"), error,
			      "unknown version \"%s\"; choose from %s", version, choices);
}

static bool parse_components(policy *rules, const json_file *file, GError **error)
{
	json_t *root = json_file_root(file);
	if (!rules->is_classic && !json_object_get(root, "components"))
		return true;
	json_t *components = json_file_require(file, root, "components", JSON_ARRAY, error);
	for (size_t i = 0; i < json_array_size(components); i++) {
		const char *name = json_string_value(json_array_get(components, i));
		if (!name || !*name)
			return json_file_fail(file, json_file_element_line(file, components, i),
					      error, "each of \"components\" must be a name");
		if (rules->is_classic || !policy_name_is_fixed_column(name))
			policy_add_column(rules, name);
	}
	return components != NULL;
}

static bool check_rule_keys(const policy *rules, const json_file *file, json_t *object,
			    GError **error)
{
	const char *choices[KEY_COUNT + 4] = { "name", "allocator" };
	size_t count = 2;
	for (rule_key key = 0; key < KEY_COUNT; key++) {
		const char *name = rule_key_names[key];
		if (!rules->is_classic || key < KEY_FUNCTION)
			choices[count++] = name;
		else if (json_object_get(object, name))
			return json_file_fail(
				file, json_file_member_line(file, object, name), error,
				"the key \"%s\" needs \"version\": \"" POLICY_OWN_VERSION "\"",
				name);
	}
	choices[count] = "sharedwith";
	return json_file_check_keys(file, object, choices, error);
}

/* Gives KEY_COUNT for a key whose value is not a pattern. */
static rule_key find_key(const char *name)
{
	rule_key key = 0;
	while (key < KEY_COUNT && !g_str_equal(name, rule_key_names[key]))
		key++;
	return key;
}

/* Clears cause, and hands it to policy_tolerate with its place. */
static bool reject(policy *rules, const char *name, size_t line, GError **cause, GError **error)
{
	g_prefix_error(cause, "%s:%zu: rule \"%s\": ", rules->path, line, name);
	return policy_tolerate(rules, g_steal_pointer(cause), error);
}

static bool fill_rule(policy *rules, policy_rule *rule, const json_file *file, json_t *object,
		      GError **error)
{
	GError *cause = NULL;
	const char *name, *allocator = json_string_value(json_object_get(object, "allocator"));
	bool is_sound = !allocator || rule_set_allocator(rule, allocator, &cause);
	if (cause && !reject(rules, rule->name, json_file_member_line(file, object, "allocator"),
			     &cause, error))
		return false;
	rule->needs_sharing = json_object_get(object, "sharedwith") != NULL;

	json_t *value;
	json_object_foreach (object, name, value) {
		rule_key key = find_key(name);
		size_t line = json_file_member_line(file, object, name);
		if (key < KEY_COUNT)
			is_sound &= rule_add_condition(rule, key, json_string_value(value), line,
						       &cause);
		if (cause && !reject(rules, rule->name, line, &cause, error))
			return false;
	}
	if (is_sound && rule_finish(rule, &cause))
		return true;
	rule->allocators = 0;
	return !cause || reject(rules, rule->name, json_file_member_line(file, object, "name"),
				&cause, error);
}

static bool parse_rule(policy *rules, const json_file *file, json_t *object, size_t line,
		       GError **error)
{
	if (!json_is_object(object))
		return json_file_fail(file, line, error, "each of \"rules\" must be an object");
	if (!check_rule_keys(rules, file, object, error) ||
	    !json_file_require(file, object, "name", JSON_STRING, error))
		return false;

	const char *key;
	json_t *value;
	json_object_foreach (object, key, value)
		if (!g_str_equal(key, "sharedwith") &&
		    !json_file_require(file, object, key, JSON_STRING, error))
			return false;

	const char *name = json_string_value(json_object_get(object, "name"));
	GError *cause = NULL;
	policy_rule *rule = policy_add_rule(rules, name, line, &cause);
	return rule ? fill_rule(rules, rule, file, object, error)
		    : reject(rules, name, line, &cause, error);
}

bool policy_parse_json(policy *rules, const char *text, size_t size_bytes, GError **error)
{
	static const char *const keys[] = { "version", "components", "rules", NULL };
	g_autoptr(json_file) file = json_file_parse(rules->path, text, size_bytes, error);
	if (!file || !parse_version(rules, file, error) ||
	    !json_file_check_keys(file, json_file_root(file), keys, error) ||
	    !parse_components(rules, file, error))
		return false;

	json_t *list = json_file_require(file, json_file_root(file), "rules", JSON_ARRAY, error);
	for (size_t i = 0; i < json_array_size(list); i++) {
		GError *problem = NULL;
		if (!parse_rule(rules, file, json_array_get(list, i),
				json_file_element_line(file, list, i), &problem) &&
		    !policy_tolerate(rules, problem, error))
			return false;
	}
	return list != NULL;
}
