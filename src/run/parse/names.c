#include "run/parse/names.h"

#include "format/format.h"
#include "run/parse/maps.h"
#include "run/parse/packed.h"
#include "run/parse/side_file.h"

typedef struct {
	name_table *table;
	buckets *stacks;
	/* What lines build on. A merged file has several parts, and each starts afresh. */
	struct {
		packed_stacks packed;
		uint64_t interpreter, line_address;
		char *sources[PACKED_SOURCE_SLOTS];
	} part;
	uint64_t frames[BUCKET_DEPTH_LIMIT];
} names_parser;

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
	name_table *table = ((names_parser *)target)->table;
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
	name_table *table = ((names_parser *)target)->table;
	made_up_frame frame = { 0 };
	if (!cursor_read_hexadecimal(at, "an address", &frame.address, error))
		return false;
	frame.name = cursor_read_text(at, table->strings);
	g_array_append_val(table->made_up, frame);
	return true;
}

static bool read_line_number(cursor *at, made_up_frame *frame, GError **error)
{
	uint64_t line;
	if (!cursor_read_decimal(at, "a line number", &line, error))
		return false;
	frame->line = line;
	return line <= UINT32_MAX ||
	       cursor_fail(at, error, "the line number does not fit in 32 bits");
}

static bool read_script(void *target, cursor *at, GError **error)
{
	name_table *table = ((names_parser *)target)->table;
	made_up_frame frame = { 0 };
	if (!cursor_read_hexadecimal(at, "an address", &frame.address, error) ||
	    !read_line_number(at, &frame, error) ||
	    !cursor_read_hexadecimal(at, "the interpreter's address", &frame.interpreter, error))
		return false;
	slice word = cursor_word(at);
	if (word.length == 0)
		return cursor_fail_expected(at, "a function's name", word, error);

	g_autofree char *function = slice_unescape(word);
	frame.name = g_string_chunk_insert_const(table->strings, function);
	frame.source = cursor_read_text(at, table->strings);
	g_array_append_val(table->made_up, frame);
	return true;
}

static bool read_interpreter(void *target, cursor *at, GError **error)
{
	names_parser *parser = target;
	return cursor_read_hexadecimal(at, "an address", &parser->part.interpreter, error);
}

static bool read_source(void *target, cursor *at, GError **error)
{
	names_parser *parser = target;
	uint64_t slot;
	if (!cursor_read_decimal(at, "a slot", &slot, error))
		return false;
	if (slot >= PACKED_SOURCE_SLOTS)
		return cursor_fail(at, error, "there is no slot %" G_GUINT64_FORMAT, slot);
	parser->part.sources[slot] = cursor_read_text(at, parser->table->strings);
	return true;
}

static bool read_script_line(void *target, cursor *at, GError **error)
{
	names_parser *parser = target;
	made_up_frame frame = { .interpreter = parser->part.interpreter };
	uint64_t step, slot;
	if (!cursor_read_hexadecimal(at, "an address", &step, error) ||
	    !cursor_read_decimal(at, "a slot", &slot, error) ||
	    !read_line_number(at, &frame, error))
		return false;
	if (slot >= PACKED_SOURCE_SLOTS || !parser->part.sources[slot])
		return cursor_fail(at, error, "there is no source in slot %" G_GUINT64_FORMAT,
				   slot);
	frame.address = parser->part.line_address += step;
	frame.source = parser->part.sources[slot];
	frame.name = cursor_read_text(at, parser->table->strings);
	g_array_append_val(parser->table->made_up, frame);
	return true;
}

static bool read_stack(void *target, cursor *at, GError **error)
{
	names_parser *parser = target;
	packed_stacks *packed = &parser->part.packed;
	if (!packed_read_id(at, &packed->bucket_id, error) ||
	    !packed_read_stack(packed, at, parser->frames, error))
		return false;
	buckets_add(parser->stacks, packed->bucket_id, false,
		    parser->frames + BUCKET_DEPTH_LIMIT - packed->depth, packed->depth);
	return true;
}

static bool read_end(void *target, G_GNUC_UNUSED cursor *at, G_GNUC_UNUSED GError **error)
{
	names_parser *parser = target;
	memset(&parser->part, 0, sizeof(parser->part));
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
	name_table *table = ((names_parser *)target)->table;
	if (!read_new_id(at, "label", table->labels->len, error))
		return false;
	g_ptr_array_add(table->labels, cursor_read_text(at, table->strings));
	return true;
}

static bool read_context(void *target, cursor *at, GError **error)
{
	name_table *table = ((names_parser *)target)->table;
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
	name_table *table = ((names_parser *)target)->table;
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

/* A child's run has its own lines of the first sorts. */
enum {
	OWN_READER_COUNT = 6
};
static const side_file_reader readers[] = {
	{ "bucket", read_bucket },
	{ "module", read_module },
	{ "frame", read_frame },
	{ "label", read_label },
	{ "context", read_context },
	{ "script", read_script },
	[OWN_READER_COUNT] = { "k", read_stack },
	{ "line", read_script_line },
	{ "source", read_source },
	{ "interpreter", read_interpreter },
	{ "end", read_end },
	{ NULL, NULL },
};

static bool parse_with(const side_file_reader *first, name_table *table, buckets *stacks, cursor at,
		       GError **error)
{
	side_file_format format = { FORMAT_NAMES_HEADER, .readers = first, .is_packed = true };
	g_autofree names_parser *parser = g_new(names_parser, 1);
	parser->table = table;
	parser->stacks = stacks;
	return read_end(parser, &at, error) && side_file_parse(&format, parser, at, error);
}

bool names_parse(name_table *table, buckets *stacks, cursor at, GError **error)
{
	return parse_with(readers, table, stacks, at, error);
}

bool names_parse_inherited(name_table *table, buckets *stacks, cursor at, GError **error)
{
	return parse_with(readers + OWN_READER_COUNT, table, stacks, at, error);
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
