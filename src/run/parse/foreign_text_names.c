#include "run/parse/foreign_text_names.h"

#include "base/error.h"
#include "base/intern.h"
#include "run/parse/buckets.h"

static const char *intern_between(const char *start, const char *end)
{
	g_autofree char *text = g_strndup(start, end - start);
	return intern(text);
}

/* Parses FUNCTION+0xOFFSET FILE:LINE. Both the function and the file may have spaces. */
static bool read_go_frame(cursor *at, source_frame *frame)
{
	const char *start = at->at;
	while (!cursor_at_line_end(at)) {
		slice word = cursor_word(at);
		const char *plus = memrchr(word.start, '+', word.length);
		uint64_t offset, line = 0;
		if (!plus || plus == start ||
		    !slice_to_hexadecimal((slice){ plus + 1, word.start + word.length - plus - 1 },
					  &offset))
			continue;
		slice place = cursor_rest(at);
		const char *colon = memrchr(place.start, ':', place.length);
		*frame = (source_frame){ .function = intern_between(start, plus) };
		if (colon &&
		    slice_to_decimal((slice){ colon + 1, at->line_end - colon - 1 }, &line))
			frame->source = intern_between(place.start, colon);
		frame->line = (uint32_t)MIN(line, UINT32_MAX);
		return true;
	}
	return false;
}

void text_names_read_go(foreign_profile *contents, cursor *at, foreign_stack *stack)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool has_names = false;
	cursor ahead = *at;
	ahead.keeps_comments = true;
	while (addresses->len < BUCKET_DEPTH_LIMIT && cursor_next_line(&ahead) &&
	       *ahead.at == '#') {
		uint64_t address;
		source_frame frame;
		if (!cursor_accept(&ahead, "#") || ahead.line_end - ahead.at < 3 ||
		    g_ascii_strncasecmp(ahead.at, "0x", 2) != 0 ||
		    !slice_to_hexadecimal(cursor_word(&ahead), &address))
			continue;
		address++; /* From within the call to where it returns. */
		if (read_go_frame(&ahead, &frame)) {
			given_name name = { .frames = &frame, .frame_count = 1 };
			address = foreign_invent_address(&name);
			foreign_give_name(contents, address, &name);
			has_names = true;
		}
		g_array_append_val(addresses, address);
	}
	if (!has_names)
		return;
	g_array_set_size(contents->addresses, stack->first_address);
	g_array_append_vals(contents->addresses, addresses->data, addresses->len);
	stack->depth = addresses->len;
}

bool text_names_read_symbols(cursor *at, GHashTable *symbols, GError **error)
{
	while (cursor_next_line(at) && !cursor_accept(at, "---")) {
		uint64_t address;
		/* Other lines are settings, such as binary=PATH. */
		if (!g_ascii_isdigit(*at->at))
			continue;
		if (!cursor_read_hexadecimal(at, "an address", &address, error))
			return false;
		g_hash_table_insert(symbols, GSIZE_TO_POINTER(address),
				    slice_copy(cursor_rest(at)));
	}
	while (cursor_next_line(at)) {
		if (!cursor_accept(at, "---"))
			return true;
		if (!cursor_accept(at, "heap") && !cursor_accept(at, "growth"))
			return cursor_fail(at, error,
					   "this output of jeprof --raw or pprof --raw holds a CPU "
					   "or contention profile, not a heap profile");
	}
	if (cursor_finish(at, error))
		g_set_error(
			error, DMPROF_ERROR, ERROR_CUT,
			"%s:%zu: this output of jeprof --raw is cut: no profile follows its symbols",
			at->path, at->line);
	return false;
}

/* The functions at one address come outermost first, with -- between them. */
static void give_names(foreign_profile *contents, uint64_t address, const char *text)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(source_frame));
	g_auto(GStrv) functions = g_regex_split_simple("(?<!operator)--", text, G_REGEX_RAW, 0);
	for (size_t i = g_strv_length(functions); i-- > 0;) {
		source_frame frame = { .function = intern(functions[i]) };
		if (*frame.function)
			g_array_append_val(frames, frame);
	}
	given_name name = { .frames = (source_frame *)frames->data, .frame_count = frames->len };
	if (frames->len > 0)
		foreign_give_name(contents, address, &name);
}

void text_names_apply_symbols(foreign_profile *contents, GHashTable *symbols)
{
	for (size_t i = 0; i < contents->addresses->len && g_hash_table_size(symbols) > 0; i++) {
		uint64_t address = g_array_index(contents->addresses, uint64_t, i), number;
		if (g_hash_table_contains(contents->given_names, GSIZE_TO_POINTER(address)))
			continue;
		/* jeprof lists a caller under its return address less one. */
		const char *text = g_hash_table_lookup(symbols, GSIZE_TO_POINTER(address - 1));
		if (!text)
			text = g_hash_table_lookup(symbols, GSIZE_TO_POINTER(address));
		/* What jeprof could not name, it lists as ?? or as the address again. */
		if (text && !g_str_equal(text, "??") &&
		    !(*text == '0' && slice_to_hexadecimal((slice){ text, strlen(text) }, &number)))
			give_names(contents, address, text);
	}
}
