/* Finds a policy's file, by its label in policies.json or by its path. */
#include "policy/parse.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/files.h"
#include "base/json_file.h"

#include <stdlib.h>

#define INDEX_NAME "policies.json"

static bool check_entry(const json_file *index, const char *label, GError **error)
{
	json_t *entry = json_file_require(index, json_file_root(index), label, JSON_OBJECT, error);
	if (!entry || !json_file_require(index, entry, "file", JSON_STRING, error))
		return false;
	const char *format =
		json_string_value(json_file_require(index, entry, "format", JSON_STRING, error));
	if (!format)
		return false;
	return g_str_equal(format, "json") || g_str_equal(format, "text") ||
	       json_file_fail(index, json_file_member_line(index, entry, "format"), error,
			      "unknown format \"%s\"; choose from json, text", format);
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static GStrv sorted_labels(const json_file *index, bool takes_all)
{
	json_t *root = json_file_root(index), *entry;
	GStrv labels = g_new0(char *, json_object_size(root) + 1);
	size_t count = 0;
	const char *label;
	json_object_foreach (root, label, entry)
		if (takes_all || !json_is_false(json_object_get(entry, "default")))
			labels[count++] = g_strdup(label);
	qsort(labels, count, sizeof *labels, compare_labels);
	return labels;
}

GStrv policy_labels(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, INDEX_NAME, NULL);
	g_autoptr(json_file) index = json_file_load(path, error);
	return index ? sorted_labels(index, false) : NULL;
}

/* Whether the cursor's line, or a later one, has the key that every JSON policy has. */
static bool has_rules_key(cursor at)
{
	g_autoptr(GRegex) key = g_regex_new("\"rules\"\\s*:", G_REGEX_RAW, 0, NULL);
	do {
		if (g_regex_match_full(key, at.at, at.line_end - at.at, 0, 0, NULL, NULL))
			return true;
	} while (cursor_next_line(&at));
	return false;
}

/* JSON that starts with something else is still taken for JSON, so that the error says so. */
static policy_format format_of(GBytes *contents)
{
	cursor at = cursor_over("", contents);
	if (!cursor_next_line(&at))
		return at.damage ? POLICY_FORMAT_JSON : POLICY_FORMAT_TEXT;
	if (cursor_accept(&at, "heap profile policy:"))
		return POLICY_FORMAT_TEXT;
	bool is_json = *at.at == '{' || (at.line_end - at.at >= 2 && !memcmp(at.at, "//", 2)) ||
		       has_rules_key(at);
	return is_json ? POLICY_FORMAT_JSON : POLICY_FORMAT_TEXT;
}

static void warn_of_sharing(const policy *rules)
{
	for (uint32_t i = 0; i < policy_rule_count(rules); i++)
		if (policy_rule_at(rules, i)->needs_sharing) {
			g_warning(
				"%s:%zu: rules with \"sharedwith\" never match, as dumps hold no page frames",
				policy_path(rules), policy_rule_at(rules, i)->line);
			return;
		}
}

static void warn_of_remarks(const policy *rules)
{
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		g_autofree char *problem = policy_describe_remark(rules, policy_rule_at(rules, i));
		if (problem)
			g_warning("%s", problem);
	}
}

/* With no format, the contents decide. */
static policy *load_file(const char *label, const char *path, const char *format, bool is_lenient,
			 GError **error)
{
	g_autoptr(GBytes) contents = file_read_argument(path, error);
	if (!contents)
		return NULL;
	policy_format chosen = !format                       ? format_of(contents)
			       : g_str_equal(format, "json") ? POLICY_FORMAT_JSON
							     : POLICY_FORMAT_TEXT;
	policy *rules =
		policy_parse_as(label, path, chosen, is_lenient, g_bytes_get_data(contents, NULL),
				g_bytes_get_size(contents), error);
	if (rules && !is_lenient) {
		warn_of_sharing(rules);
		warn_of_remarks(rules);
	}
	return rules;
}

static policy *load(const char *folder, const char *name, bool is_lenient, GError **error)
{
	g_autofree char *index_path = g_build_filename(folder, INDEX_NAME, NULL);
	bool is_file =
		g_file_test(name, G_FILE_TEST_EXISTS) && !g_file_test(name, G_FILE_TEST_IS_DIR);
	if (strchr(name, '/') || (is_file && !g_file_test(index_path, G_FILE_TEST_EXISTS)))
		return load_file(name, name, NULL, is_lenient, error);

	g_autoptr(json_file) index = json_file_load(index_path, error);
	if (!index)
		return NULL;
	json_t *entry = json_object_get(json_file_root(index), name);
	if (!entry && (is_file || g_str_has_suffix(name, ".json")))
		return load_file(name, name, NULL, is_lenient, error);
	if (!entry) {
		g_auto(GStrv) labels = sorted_labels(index, true);
		g_autofree char *choices = g_strjoinv(", ", labels);
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: unknown policy \"%s\"; give a policy file's path, or choose from %s",
			index_path, name, choices);
		return NULL;
	}
	if (!check_entry(index, name, error))
		return NULL;

	const char *file = json_string_value(json_object_get(entry, "file"));
	g_autofree char *path =
		g_path_is_absolute(file) ? g_strdup(file) : g_build_filename(folder, file, NULL);
	return load_file(name, path, json_string_value(json_object_get(entry, "format")),
			 is_lenient, error);
}

policy *policy_load(const char *folder, const char *name, GError **error)
{
	return load(folder, name, false, error);
}

policy *policy_load_leniently(const char *folder, const char *name, GError **error)
{
	return load(folder, name, true, error);
}
