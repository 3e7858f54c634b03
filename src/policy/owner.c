#include "policy/owner.h"

#include "base/cursor.h"
#include "base/files.h"
#include "policy/name_set.h"

typedef enum {
	BY_FUNCTION,
	BY_SOURCE,
	BY_MODULE,
	BY_COUNT,
} wrapper_key;

static const char *const key_names[BY_COUNT] = { "function", "source", "module" };

/* What owners.owning_frames holds for a symbol, where it is not a frame's index plus one. */
#define NOT_YET_KNOWN 0
#define ALL_WRAPPERS UINT32_MAX

struct owners {
	char *path;
	const symbol *frames;
	uint32_t *owning_frames;
	pattern_matcher *matcher;
	GPtrArray *patterns;
	name_set *wrappers[BY_COUNT]; /* Tagged with their lines. */
	bool warned;
};

static bool parse_line(owners *finder, cursor *at, GError **error)
{
	slice word = cursor_word(at);
	wrapper_key key = 0;
	while (key < BY_COUNT && !slice_is(word, key_names[key]))
		key++;
	if (key == BY_COUNT)
		return cursor_fail_expected(at, "function, source or module", word, error);

	slice rest = cursor_rest(at);
	if (!rest.length)
		return cursor_fail_expected(at, "a pattern", rest, error);
	g_autofree char *text = g_utf8_make_valid(rest.start, (gssize)rest.length);
	g_autoptr(GError) cause = NULL;
	pattern *compiled = pattern_new(text, ANCHOR_WHOLE, &cause);
	if (!compiled)
		return cursor_fail(at, error, "bad pattern: %s", cause->message);
	g_ptr_array_add(finder->patterns, compiled);
	name_set_add(finder->wrappers[key], compiled, (uint32_t)at->line);
	return true;
}

static bool parse_lines(owners *finder, cursor at, GError **error)
{
	while (cursor_next_line(&at))
		if (!parse_line(finder, &at, error))
			return false;
	return cursor_finish(&at, error);
}

owners *owners_parse(const char *path, const char *text, size_t size_bytes, const symbol *frames,
		     size_t frame_count, GError **error)
{
	owners *finder = g_new0(owners, 1);
	finder->path = g_strdup(path);
	finder->frames = frames;
	finder->owning_frames = g_new0(uint32_t, frame_count);
	finder->matcher = pattern_matcher_new();
	finder->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free);
	for (wrapper_key key = 0; key < BY_COUNT; key++)
		finder->wrappers[key] = name_set_new(finder->matcher);

	if (parse_lines(finder, cursor_over_memory(path, text, size_bytes), error))
		return finder;
	owners_free(finder);
	return NULL;
}

owners *owners_new(const char *path, const symbol *frames, size_t frame_count, GError **error)
{
	g_autoptr(GBytes) contents = file_read(path, error);
	if (!contents)
		return NULL;
	return owners_parse(path, g_bytes_get_data(contents, NULL), g_bytes_get_size(contents),
			    frames, frame_count, error);
}

void owners_free(owners *finder)
{
	if (!finder)
		return;
	for (wrapper_key key = 0; key < BY_COUNT; key++)
		name_set_free(finder->wrappers[key]);
	g_ptr_array_unref(finder->patterns);
	pattern_matcher_free(finder->matcher);
	g_free(finder->owning_frames);
	g_free(finder->path);
	g_free(finder);
}

static bool is_listed(owners *finder, wrapper_key key, const char *name)
{
	if (!name)
		return false;
	const name_matches *matches = name_set_match(finder->wrappers[key], name);
	if (matches->over_limit && !finder->warned) {
		g_warning(
			"%s:%u: the pattern ran out of its match limit; some wrappers may own memory",
			finder->path, matches->tags[matches->count - 1]);
		finder->warned = true;
	}
	return matches->count > matches->over_limit;
}

static uint32_t find_owning_frame(owners *finder, const symbol *address)
{
	/* The list names native code, and a script may use the same names. */
	if (address->is_script)
		return 1;
	if (is_listed(finder, BY_MODULE, address->module))
		return ALL_WRAPPERS;
	for (uint32_t i = 0; i < address->frame_count; i++)
		if (!is_listed(finder, BY_FUNCTION, address->frames[i].function) &&
		    !is_listed(finder, BY_SOURCE, address->frames[i].source))
			return i + 1;
	return ALL_WRAPPERS;
}

static const symbol *innermost_script(const owners *finder, const uint32_t *stack, uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++)
		if (finder->frames[stack[i]].is_script)
			return &finder->frames[stack[i]];
	return NULL;
}

owner_frame owners_find(owners *finder, const uint32_t *stack, uint32_t depth)
{
	const symbol *script = innermost_script(finder, stack, depth);
	owner_frame unnamed = { 0 }, outermost_wrapper = { 0 };
	for (uint32_t i = 0; i < depth; i++) {
		const symbol *address = &finder->frames[stack[i]];
		if (address->made_up)
			continue;
		if (unnamed.address && address->module != unnamed.address->module)
			break;

		uint32_t *owning = &finder->owning_frames[stack[i]];
		if (*owning == NOT_YET_KNOWN)
			*owning = find_owning_frame(finder, address);
		bool serves_script = script && !address->is_script && address->module &&
				     address->module == script->module;
		if (*owning == ALL_WRAPPERS || serves_script) {
			/* Unnamed code that a wrapper called in its own module is part of it. */
			unnamed = (owner_frame){ 0 };
			if (address->named || !outermost_wrapper.address)
				outermost_wrapper = (owner_frame){
					address, &address->frames[address->frame_count - 1], i
				};
			continue;
		}

		owner_frame found = { address, &address->frames[*owning - 1], i };
		if (address->named)
			return found;
		if (!unnamed.address)
			unnamed = found;
	}
	return unnamed.address ? unnamed : outermost_wrapper;
}
