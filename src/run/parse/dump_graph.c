/* The HEAP_GRAPH section, whose rows of blocks become the dump's holdings. */
#include "run/parse/dump_sections.h"

enum {
	/* Each path is kept as a whole, so a chain of steps must not make them ever longer. */
	PATH_LIMIT_BYTES = 16 << 10
};

typedef struct {
	const char *word, *holder, *steps, *also;
} graph_path;

typedef struct {
	const char *name;
	type_traits traits;
} named_type;

struct graph_names {
	GArray *types;        /* Of named_type. The first is for [untyped]. */
	GArray *paths;        /* Of graph_path. */
	GArray *path_numbers; /* Of uint32_t, for each holding from the first of this section. */
};

void graph_names_free(graph_names *names)
{
	g_array_unref(names->types);
	g_array_unref(names->paths);
	g_array_unref(names->path_numbers);
	g_free(names);
}

/* Reads the number of the next type or path, when there are count so far. */
static bool read_new_id(cursor *at, uint64_t count, GError **error)
{
	uint64_t id;
	return cursor_read_decimal(at, "an id", &id, error) &&
	       (id == count + 1 ||
		cursor_fail(at, error,
			    "expected the id %" G_GUINT64_FORMAT ", found %" G_GUINT64_FORMAT,
			    count + 1, id));
}

static graph_path *read_path(dump_parser *parser, GError **error)
{
	GArray *paths = parser->graph->paths;
	uint64_t id;
	if (!cursor_read_decimal(&parser->at, "a path's id", &id, error))
		return NULL;
	if (id > 0 && id <= paths->len)
		return &g_array_index(paths, graph_path, id - 1);
	cursor_fail(&parser->at, error, "no earlier line defines path %" G_GUINT64_FORMAT, id);
	return NULL;
}

static bool read_holder(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (!read_new_id(at, parser->graph->paths->len, error))
		return false;
	slice word = cursor_word(at);
	if (word.length == 0)
		return cursor_fail_expected(at, "a sort of holder", word, error);
	g_autofree char *text = slice_copy(word);
	graph_path path = { g_string_chunk_insert_const(parser->loaded->strings, text),
			    .holder = cursor_read_text(at, parser->loaded->strings) };
	g_array_append_val(parser->graph->paths, path);
	return true;
}

static bool read_step(dump_parser *parser, GError **error)
{
	const graph_path *parent = read_new_id(&parser->at, parser->graph->paths->len, error)
					   ? read_path(parser, error)
					   : NULL;
	if (!parent)
		return false;
	g_autofree char *steps = g_strconcat(
		parent->steps ?: "", cursor_read_text(&parser->at, parser->loaded->strings), NULL);
	if (strlen(steps) > PATH_LIMIT_BYTES)
		return cursor_fail(&parser->at, error,
				   "the path is longer than the limit of 16 KiB");
	graph_path path = { parent->word, parent->holder,
			    .steps = g_string_chunk_insert(parser->loaded->strings, steps) };
	g_array_append_val(parser->graph->paths, path);
	return true;
}

static bool read_also(dump_parser *parser, GError **error)
{
	graph_path *path = read_path(parser, error);
	const graph_path *other = path ? read_path(parser, error) : NULL;
	if (other)
		path->also = other->holder;
	return other;
}

/* Returns a word's place among some, or 0 for one that a later release has added. */
static unsigned read_choice(cursor *at, const char *const *words, unsigned count)
{
	slice word = cursor_word(at);
	while (--count && !slice_is(word, words[count]))
		continue;
	return count;
}

static bool read_new_type(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (!read_new_id(at, parser->graph->types->len - 1, error))
		return false;
	named_type type;
	type.traits.language = read_choice(at, type_language_words, LANGUAGE_COUNT);
	type.traits.sort = read_choice(at, type_sort_words, TYPE_SORT_COUNT);
	if (cursor_at_line_end(at))
		return cursor_fail(at, error, "expected a language, a sort and a type's name");
	type.name = cursor_read_text(at, parser->loaded->strings);
	g_array_append_val(parser->graph->types, type);
	return true;
}

static const named_type *read_type(dump_parser *parser, GError **error)
{
	uint64_t id;
	if (!cursor_read_decimal(&parser->at, "a type's id", &id, error))
		return NULL;
	if (id < parser->graph->types->len)
		return &g_array_index(parser->graph->types, named_type, id);
	cursor_fail(&parser->at, error, "no earlier line defines type %" G_GUINT64_FORMAT, id);
	return NULL;
}

static bool read_remark(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	g_autofree char *word = slice_copy(cursor_word(at));
	dump_remark remark = { .word = g_string_chunk_insert_const(parser->loaded->strings, word) };
	if (!dump_read_size(parser, &remark.size_bytes, error) ||
	    !cursor_read_decimal(at, "a count", &remark.count, error) ||
	    !dump_count_amount(parser, remark.count, error))
		return false;
	const named_type *type = read_type(parser, error);
	const graph_path *path = !type                    ? NULL
				 : cursor_accept(at, "0") ? &(graph_path){ 0 }
							  : read_path(parser, error);
	if (!path)
		return false;
	remark.type = type->name;
	remark.holder = path->holder;
	remark.steps = path->steps;
	remark.text = cursor_read_text(at, parser->loaded->strings);
	if (remark.type)
		g_array_append_val(parser->loaded->remarks, remark);
	return true;
}

static bool read_blocks(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	graph_names *names = parser->graph;
	dump_holding row = { 0 };
	if (!dump_read_size(parser, &row.size_bytes, error) ||
	    !dump_read_size(parser, &row.resident_bytes, error) ||
	    !cursor_read_decimal(at, "a count", &row.blocks, error) ||
	    !dump_count_amount(parser, row.blocks, error) ||
	    !dump_read_size(parser, &row.duplicate_bytes, error) ||
	    !dump_read_size(parser, &row.unused_bytes, error) ||
	    !cursor_read_decimal(at, "a bucket id", &row.bucket_id, error))
		return false;
	const named_type *type = read_type(parser, error);
	const graph_path *path = type ? read_path(parser, error) : NULL;
	if (!path || (!cursor_at_line_end(at) &&
		      !cursor_read_decimal(at, "a bucket id", &row.holder_bucket_id, error)))
		return false;
	row.word = path->word;
	row.name = path->holder;
	row.steps = path->steps;
	row.type = type->name;
	row.traits = type->traits;
	g_array_append_val(parser->loaded->holdings, row);
	uint32_t number = (uint32_t)(path - (const graph_path *)names->paths->data);
	g_array_append_val(names->path_numbers, number);
	return true;
}

bool dump_read_graph(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (!parser->graph) {
		parser->graph = g_new(graph_names, 1);
		*parser->graph = (graph_names){ g_array_new(FALSE, TRUE, sizeof(named_type)),
						g_array_new(FALSE, FALSE, sizeof(graph_path)),
						g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
		g_array_set_size(parser->graph->types, 1);
	}
	slice word = cursor_word(at);
	if (slice_is(word, "blocks"))
		return read_blocks(parser, error);
	if (slice_is(word, "step"))
		return read_step(parser, error);
	if (slice_is(word, "holder"))
		return read_holder(parser, error);
	if (slice_is(word, "also"))
		return read_also(parser, error);
	if (slice_is(word, "remark"))
		return read_remark(parser, error);
	return !slice_is(word, "type") || read_new_type(parser, error);
}

void dump_finish_graph(dump_parser *parser)
{
	graph_names *names = parser->graph;
	GArray *holdings = parser->loaded->holdings;
	for (size_t i = 0; names && i < names->path_numbers->len; i++)
		g_array_index(holdings, dump_holding, holdings->len - names->path_numbers->len + i)
			.also = g_array_index(names->paths, graph_path,
					      g_array_index(names->path_numbers, uint32_t, i))
					.also;
}
