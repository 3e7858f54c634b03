#include "run/parse/names.h"

#include "format/format.h"
#include "run/parse/maps.h"
#include "run/parse/side_file.h"

name_table *names_new(void)
{
	name_table *table = g_new0(name_table, 1);
	table->modules = maps_new_modules();
	table->made_up = g_array_new(FALSE, FALSE, sizeof(made_up_frame));
	table->labels = g_ptr_array_new();
	g_ptr_array_add(table->labels, NULL);
	table->contexts = g_array_new(FALSE, TRUE, sizeof(named_context));
	g_array_set_size(table->contexts, 1);
	table->tags = g_array_new(FALSE, FALSE, sizeof(bucket_tags));
	table->strings = g_string_chunk_new(4096);
	return table;
}

void names_free(name_table *table)
{
	g_array_unref(table->modules);
	g_array_unref(table->made_up);
	g_ptr_array_unref(table->labels);
	g_array_unref(table->contexts);
	g_array_unref(table->tags);
	index_map_clear(&table->tags_by_bucket_id);
	g_string_chunk_free(table->strings);
	g_free(table);
}

static bool read_module(void *target, cursor *at, GError **error)
{
	name_table *table = target;
	code_module module = { .has_bias = true };
	if (!cursor_read_hexadecimal(at, "an address", &module.start, error) ||
	    !cursor_read_hexadecimal(at, "an address", &module.end, error) ||
	    !cursor_read_hexadecimal(at, "a bias", &module.bias, error))
		return false;
	if (!cursor_accept(at, "-")) {
		slice id = cursor_word(at);
		size_t digit_count = 0;
		while (digit_count < id.length && g_ascii_isxdigit(id.start[digit_count]))
			digit_count++;
		if (id.length == 0 || digit_count < id.length)
			return cursor_fail_expected(at, "a build id", id, error);
		module.build_id = g_ascii_strdown(id.start, (gssize)id.length);
	}
	module.path = slice_unescape(cursor_rest(at));
	g_array_append_val(table->modules, module);
	return true;
}

static bool read_frame(void *target, cursor *at, GError **error)
{
	name_table *table = target;
	made_up_frame frame = { 0 };
	if (!cursor_read_hexadecimal(at, "an address", &frame.address, error))
		return false;
	frame.name = cursor_read_text(at, table->strings);
	g_array_append_val(table->made_up, frame);
	return true;
}

static bool read_script(void *target, cursor *at, GError **error)
{
	name_table *table = target;
	made_up_frame frame;
	uint64_t line;
	if (!cursor_read_hexadecimal(at, "an address", &frame.address, error) ||
	    !cursor_read_decimal(at, "a line number", &line, error) ||
	    !cursor_read_hexadecimal(at, "the interpreter's address", &frame.interpreter, error))
		return false;
	if (line > UINT32_MAX)
		return cursor_fail(at, error, "the line number does not fit in 32 bits");
	slice word = cursor_word(at);
	if (word.length == 0)
		return cursor_fail_expected(at, "a function's name", word, error);

	g_autofree char *function = slice_unescape(word);
	frame.name = g_string_chunk_insert_const(table->strings, function);
	frame.source = cursor_read_text(at, table->strings);
	frame.line = line;
	g_array_append_val(table->made_up, frame);
	return true;
}

static bool read_new_id(cursor *at, const char *what, unsigned next_id, GError **error)
{
	uint64_t id;
	if (!cursor_read_decimal(at, "an id", &id, error))
		return false;
	return id == next_id || cursor_fail(at, error, "expected %s %u, found %" G_GUINT64_FORMAT,
					    what, next_id, id);
}

static bool read_known_id(cursor *at, const char *what, unsigned next_id, uint32_t *id,
			  GError **error)
{
	uint64_t number;
	if (!cursor_read_decimal(at, "an id", &number, error))
		return false;
	*id = number;
	return number < next_id ||
	       cursor_fail(at, error, "there is no %s %" G_GUINT64_FORMAT, what, number);
}

static bool read_known_label(const name_table *table, cursor *at, const char **label,
			     GError **error)
{
	uint32_t id;
	if (!read_known_id(at, "label", table->labels->len, &id, error))
		return false;
	*label = table->labels->pdata[id];
	return true;
}

static bool read_label(void *target, cursor *at, GError **error)
{
	name_table *table = target;
	if (!read_new_id(at, "label", table->labels->len, error))
		return false;
	g_ptr_array_add(table->labels, cursor_read_text(at, table->strings));
	return true;
}

static bool read_context(void *target, cursor *at, GError **error)
{
	name_table *table = target;
	named_context added;
	if (!read_new_id(at, "context", table->contexts->len, error) ||
	    !read_known_id(at, "context", table->contexts->len, &added.parent, error))
		return false;
	added.is_task = cursor_accept(at, "task");
	if (!added.is_task && !cursor_accept(at, "span"))
		return cursor_fail_expected(at, "span or task", cursor_word(at), error);
	if (!read_known_label(table, at, &added.label, error))
		return false;
	if (!added.label)
		added.label = "";
	added.depth = g_array_index(table->contexts, named_context, added.parent).depth + 1;
	if (added.depth > CONTEXT_DEPTH_LIMIT)
		return cursor_fail(at, error, "contexts nest deeper than the limit of %d",
				   CONTEXT_DEPTH_LIMIT);
	g_array_append_val(table->contexts, added);
	return true;
}

static bool read_bucket(void *target, cursor *at, GError **error)
{
	name_table *table = target;
	uint64_t id;
	bucket_tags tags;
	if (!cursor_read_decimal(at, "a bucket id", &id, error) ||
	    !read_known_label(table, at, &tags.thread, error) ||
	    !read_known_id(at, "context", table->contexts->len, &tags.context, error) ||
	    !read_known_label(table, at, &tags.pool, error))
		return false;
	index_map_set(&table->tags_by_bucket_id, id, table->tags->len);
	g_array_append_val(table->tags, tags);
	return true;
}

bool names_parse(name_table *table, cursor at, GError **error)
{
	static const side_file_reader readers[] = {
		{ "bucket", read_bucket },
		{ "module", read_module },
		{ "frame", read_frame },
		{ "label", read_label },
		{ "context", read_context },
		{ "script", read_script },
		{ NULL, NULL },
	};
	static const side_file_format format = { FORMAT_NAMES_HEADER, .readers = readers };
	return side_file_parse(&format, table, at, error);
}

bucket_tags names_bucket_tags(const name_table *table, uint64_t bucket_id)
{
	uint32_t index = index_map_get(&table->tags_by_bucket_id, bucket_id);
	return index == INDEX_NONE ? (bucket_tags){ 0 }
				   : g_array_index(table->tags, bucket_tags, index);
}

const named_context *names_context(const name_table *table, uint64_t id)
{
	return id > 0 && id < table->contexts->len
		       ? &g_array_index(table->contexts, named_context, id)
		       : NULL;
}

char *names_context_path(const name_table *table, uint64_t id)
{
	const named_context *inner = names_context(table, id);
	if (!inner)
		return NULL;
	const char *labels[CONTEXT_DEPTH_LIMIT + 1];
	labels[inner->depth] = NULL;
	for (; inner; inner = names_context(table, inner->parent))
		labels[inner->depth - 1] = inner->label;
	return g_strjoinv("/", (char **)labels);
}
