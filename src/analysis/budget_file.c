/* Reads a budget's file. */
#include "analysis/budget.h"

#include "base/intern.h"
#include "format/settings.h"

#include <math.h>

void budget_free(budget *limits)
{
	g_clear_pointer(&limits->held.total, group_free);
	g_clear_pointer(&limits->held.components, group_free);
	g_clear_pointer(&limits->gained.total, group_free);
	g_clear_pointer(&limits->gained.components, group_free);
	g_clear_pointer(&limits->lost, group_free);
	g_array_unref(limits->items);
	g_free(limits->at);
	g_free(limits->process);
	json_file_free(limits->file);
	g_free(limits);
}

static bool parse_size(const json_t *value, int64_t *size_bytes)
{
	if (json_is_number(value)) {
		double number = json_number_value(value);
		if (number < 0 || number >= 0x1p63 || number != floor(number))
			return false;
		*size_bytes = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
		return true;
	}
	uint64_t parsed_bytes;
	if (!json_is_string(value) || !setting_read_size(json_string_value(value), &parsed_bytes))
		return false;
	*size_bytes = (int64_t)parsed_bytes;
	return true;
}

static bool parse_percent(const json_t *value, double *percent)
{
	const char *text = json_string_value(value);
	if (!text || !g_regex_match_simple("^[0-9]{1,9}(\\.[0-9]+)? *%$", text, 0, 0))
		return false;
	*percent = g_ascii_strtod(text, NULL);
	return true;
}

static bool read_item(budget *limits, json_t *section, const char *name, bool is_increase,
		      GError **error)
{
	const json_t *value = json_object_get(section, name);
	budget_item item = { .name = intern(name),
			     .line = json_file_member_line(limits->file, section, name),
			     .is_increase = is_increase };
	item.is_percent = is_increase && parse_percent(value, &item.percent);
	if (!item.is_percent && !parse_size(value, &item.allowed_bytes)) {
		char *found = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
		json_file_fail(limits->file, item.line, error,
			       "\"%s\": expected a size such as \"64M\"%s, found %s", name,
			       is_increase ? " or a percentage such as \"5%\"" : "", found);
		free(found);
		return false;
	}
	g_array_append_val(limits->items, item);
	return true;
}

static bool read_section(budget *limits, const char *key, bool is_increase, GError **error)
{
	json_t *root = json_file_root(limits->file);
	if (!json_object_get(root, key))
		return true;
	json_t *section = json_file_require(limits->file, root, key, JSON_OBJECT, error);
	for (void *member = json_object_iter(section); member;
	     member = json_object_iter_next(section, member))
		if (!read_item(limits, section, json_object_iter_key(member), is_increase, error))
			return false;
	return section != NULL;
}

static bool read_spans(budget *limits, GError **error)
{
	size_t first = limits->items->len;
	if (!read_section(limits, "spans", false, error))
		return false;
	for (size_t i = first; i < limits->items->len; i++)
		budget_item_at(limits, i)->is_span = true;
	limits->span_count = limits->items->len - first;
	return true;
}

static bool read_lost(budget *limits, GError **error)
{
	json_t *root = json_file_root(limits->file);
	limits->limits_lost = json_object_get(root, "lost") != NULL;
	if (!limits->limits_lost)
		return true;
	if (!read_item(limits, root, "lost", false, error))
		return false;
	budget_item_at(limits, limits->items->len - 1)->is_lost = true;
	return true;
}

static bool read_at(budget *limits, GError **error)
{
	json_t *root = json_file_root(limits->file), *at = json_object_get(root, "at");
	if (!at)
		return true;
	limits->at = json_is_integer(at)
			     ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(at))
			     : g_strdup(json_string_value(at));
	if (limits->at && g_regex_match_simple("^(peak|first|last|scan|[0-9]{1,19})$", limits->at,
					       G_REGEX_DOLLAR_ENDONLY, 0))
		return true;
	return json_file_fail(
		limits->file, json_file_member_line(limits->file, root, "at"), error,
		"\"at\" must be \"peak\", \"first\", \"last\", \"scan\" or a dump's number");
}

static bool read_process(budget *limits, GError **error)
{
	json_t *root = json_file_root(limits->file);
	if (!json_object_get(root, "process"))
		return true;
	limits->process = g_strdup(json_string_value(
		json_file_require(limits->file, root, "process", JSON_STRING, error)));
	return limits->process != NULL;
}

static bool load(budget *limits, const char *path, GError **error)
{
	static const char *const keys[] = { "at",    "process", "limits", "increase",
					    "spans", "lost",    NULL };
	limits->file = json_file_load(path, error);
	if (!limits->file)
		return false;
	json_t *root = json_file_root(limits->file);
	if (!json_file_check_keys(limits->file, root, keys, error) || !read_at(limits, error) ||
	    !read_process(limits, error) || !read_section(limits, "limits", false, error) ||
	    !read_section(limits, "increase", true, error) || !read_spans(limits, error) ||
	    !read_lost(limits, error))
		return false;
	return limits->items->len > 0 ||
	       json_file_fail(limits->file, json_file_member_line(limits->file, root, "limits"),
			      error, "nothing to check; name a size in \"limits\" or \"increase\"");
}

budget *budget_load(const char *path, GError **error)
{
	budget *limits = g_new0(budget, 1);
	limits->items = g_array_new(FALSE, FALSE, sizeof(budget_item));
	if (!load(limits, path, error))
		g_clear_pointer(&limits, budget_free);
	return limits;
}
