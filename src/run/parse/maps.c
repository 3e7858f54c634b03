#include "run/parse/maps.h"

static void skip_any_of(cursor *at, const char *characters)
{
	while (!cursor_at_line_end(at) && strchr(characters, *at->at))
		at->at++;
}

static bool take_address(cursor *at, uint64_t *address)
{
	skip_any_of(at, "( \t");
	const char *start = at->at;
	skip_any_of(at, "0123456789abcdefABCDEFxX");
	bool is_number = slice_to_hexadecimal((slice){ start, at->at - start }, address);
	skip_any_of(at, ") \t");
	return is_number;
}

bool maps_read_range(cursor *at, maps_line *line, GError **error)
{
	cursor before = *at;
	if (!take_address(at, &line->start) || cursor_at_line_end(at) || *at->at++ != '-' ||
	    !take_address(at, &line->end) || line->end < line->start)
		return cursor_fail_expected(at, "a range of addresses", cursor_rest(&before),
					    error);
	return true;
}

bool maps_read_permissions(cursor *at, slice *permissions, GError **error)
{
	*permissions = cursor_word(at);
	return permissions->length == 4 ||
	       cursor_fail_expected(at, "permissions such as r-xp", *permissions, error);
}

bool maps_read_details(cursor *at, maps_line *line, GError **error)
{
	if (!maps_read_permissions(at, &line->permissions, error) ||
	    !cursor_read_hexadecimal(at, "an offset", &line->file_offset, error))
		return false;
	cursor_word(at); /* The device. */
	if (!cursor_read_decimal(at, "an inode", &line->inode, error))
		return false;
	line->path = cursor_rest(at);
	return true;
}

static void clear_module(void *element)
{
	code_module *module = element;
	g_free(module->build_id);
	g_free(module->path);
}

GArray *maps_new_modules(void)
{
	GArray *modules = g_array_new(FALSE, FALSE, sizeof(code_module));
	g_array_set_clear_func(modules, clear_module);
	return modules;
}

bool maps_read_line(cursor *at, GString *text, GArray *modules, GError **error)
{
	const char *start = at->at;
	maps_line line;
	if (!maps_read_range(at, &line, error) || !maps_read_details(at, &line, error))
		return false;

	for (const char *next = start; next < at->line_end; next++)
		g_string_append_c(text, *next == '\t' ? ' ' : *next);
	if (line.path.length == 0 && at->line_end < at->end && *at->line_end == ' ')
		g_string_append_c(text, ' ');
	g_string_append_c(text, '\n');

	if (modules && line.permissions.start[2] == 'x' && line.path.length > 0 &&
	    line.path.start[0] == '/') {
		code_module module = { .start = line.start,
				       .end = line.end,
				       .file_offset = line.file_offset,
				       .path = slice_copy(line.path) };
		g_array_append_val(modules, module);
	}
	return true;
}

bool maps_parse(cursor at, GString *text, GArray *modules, GError **error)
{
	while (cursor_next_line(&at))
		if (!maps_read_line(&at, text, modules, error))
			return false;
	return cursor_finish(&at, error);
}
