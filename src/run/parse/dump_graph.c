/* The HEAP_GRAPH section, whose rows of blocks become the dump's holdings. */
#include "run/parse/dump_sections.h"

enum {
	/* Each path is kept as a whole, so a chain of steps must not make them ever longer. */
	PATH_LIMIT_BYTES = 16 << 10
};

typedef struct {
	const char *word, *holder, *steps, *also;
} graph_path;

struct graph_names {
	GPtrArray *types;
	GArray *paths;        /* Of graph_path. */
	GArray *path_numbers; /* Of uint32_t, for each holding from the first of this section. */
};

void graph_names_free(graph_names *names)
{
	g_ptr_array_unref(names->types);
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

static bool read_blocks(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	graph_names *names = parser->graph;
	dump_holding row = { 0 };
	uint64_t type;
	if (!dump_read_size(parser, &row.size_bytes, error) ||
	    !dump_read_size(parser, &row.resident_bytes, error) ||
	    !cursor_read_decimal(at, "a count", &row.blocks, error) ||
	    !dump_count_amount(parser, row.blocks, error) ||
	    !cursor_read_decimal(at, "a bucket id", &row.bucket_id, error) ||
	    !cursor_read_decimal(at, "a type's id", &type, error))
		return false;
	if (type > names->types->len)
		return cursor_fail(at, error, "no earlier line defines type %" G_GUINT64_FORMAT,
				   type);
	const graph_path *path = read_path(parser, error);
	if (!path || (!cursor_at_line_end(at) &&
		      !cursor_read_decimal(at, "a bucket id", &row.holder_bucket_id, error)))
		return false;
	row.word = path->word;
	row.name = path->holder;
	row.steps = path->steps;
	row.type = type ? names->types->pdata[type - 1] : NULL;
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
		*parser->graph = (graph_names){ g_ptr_array_new(),
						g_array_new(FALSE, FALSE, sizeof(graph_path)),
						g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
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
	if (!slice_is(word, "type"))
		return true;
	if (!read_new_id(at, parser->graph->types->len, error))
		return false;
	g_ptr_array_add(parser->graph->types, cursor_read_text(at, parser->loaded->strings));
	return true;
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
