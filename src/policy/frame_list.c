#include "policy/frame_list.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/files.h"
#include "policy/name_set.h"

static const char *const key_names[FRAME_KEY_COUNT] = { "function", "source", "module" };

struct frame_list {
	char *path;
	pattern_matcher *matcher;
	GPtrArray *patterns;
	name_set *names[FRAME_KEY_COUNT]; /* Tagged with their lines. */
	bool warned;
};

static frame_list *frame_list_new(const char *path)
{
	frame_list *list = g_new0(frame_list, 1);
	list->path = g_strdup(path);
	list->matcher = pattern_matcher_new();
	list->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
	for (frame_key key = 0; key < FRAME_KEY_COUNT; key++)
		list->names[key] = name_set_new(list->matcher);
	return list;
}

void frame_list_free(frame_list *list)
{
	if (!list)
		return;
	for (frame_key key = 0; key < FRAME_KEY_COUNT; key++)
		name_set_free(list->names[key]);
	g_ptr_array_unref(list->patterns);
	pattern_matcher_free(list->matcher);
	g_free(list->path);
	g_free(list);
}

static bool parse_line(frame_list *list, cursor *at, GError **error)
{
	slice word = cursor_word(at);
	frame_key key = 0;
	while (key < FRAME_KEY_COUNT && !slice_is(word, key_names[key]))
		key++;
	if (key == FRAME_KEY_COUNT)
		return cursor_fail_expected(at, "function, source or module", word, error);

	slice rest = cursor_rest(at);
	if (!rest.length)
		return cursor_fail_expected(at, "a pattern", rest, error);
	g_autofree char *text = g_utf8_make_valid(rest.start, (gssize)rest.length);
	g_autoptr(GError) cause = NULL;
	pattern *compiled = pattern_new(text, ANCHOR_WHOLE, &cause);
	if (!compiled)
		return cursor_fail(at, error, "bad pattern: %s", cause->message);
	g_ptr_array_add(list->patterns, compiled);
	name_set_add(list->names[key], compiled, (uint32_t)at->line);
	return true;
}

static bool parse_lines(frame_list *list, cursor at, GError **error)
{
	while (cursor_next_line(&at))
		if (!parse_line(list, &at, error))
			return false;
	return cursor_finish(&at, error);
}

frame_list *frame_list_parse(const char *path, const char *text, size_t size_bytes, GError **error)
{
	frame_list *list = frame_list_new(path);
	if (!parse_lines(list, cursor_over_memory(path, text, size_bytes), error))
		g_clear_pointer(&list, frame_list_free);
	return list;
}

frame_list *frame_list_load(const char *path, GError **error)
{
	g_autoptr(GBytes) contents = file_read(path, error);
	return contents ? frame_list_parse(path, g_bytes_get_data(contents, NULL),
					   g_bytes_get_size(contents), error)
			: NULL;
}

frame_list *frame_list_from_search(const char *origin, const char *expression, GError **error)
{
	g_autofree char *text = g_utf8_make_valid(expression, -1);
	g_autofree char *anywhere = g_strconcat(".*(?:", text, ").*", NULL);
	g_autoptr(GError) cause = NULL;
	/* Alone first, since a stray parenthesis could pair with one of those around it. */
	g_autoptr(pattern) alone = pattern_new(text, ANCHOR_WHOLE, &cause);
	pattern *compiled = alone ? pattern_new(anywhere, ANCHOR_WHOLE, &cause) : NULL;
	if (!compiled) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "%s: bad pattern \"%s\": %s", origin,
			    text, cause->message);
		return NULL;
	}
	frame_list *list = frame_list_new(origin);
	g_ptr_array_add(list->patterns, compiled);
	for (frame_key key = 0; key < FRAME_KEY_COUNT; key++)
		name_set_add(list->names[key], compiled, 1);
	return list;
}

bool frame_list_has(frame_list *list, frame_key key, const char *name)
{
	if (!name)
		return false;
	const name_matches *matches = name_set_match(list->names[key], name);
	if (matches->over_limit && !list->warned) {
		g_warning(
			"%s:%u: the pattern ran out of its match limit; memory may be charged to the wrong frames",
			list->path, matches->tags[matches->count - 1]);
		list->warned = true;
	}
	return matches->count > matches->over_limit;
}

bool frame_list_has_frame(frame_list *list, const symbol *address, const source_frame *frame)
{
	return frame_list_has(list, FRAME_FUNCTION, frame->function) ||
	       frame_list_has(list, FRAME_SOURCE, frame->source) ||
	       frame_list_has(list, FRAME_MODULE, address->module);
}
