#include "run/parse/foreign_v8.h"

#include "base/error.h"
#include "base/intern.h"
#include "run/parse/buckets.h"
#include "run/parse/foreign.h"

#include <jansson.h>

bool v8_profile_recognize(cursor at)
{
	enum {
		REACH_BYTES = 256
	};
	g_autoptr(GRegex) start =
		g_regex_new("\\s*\\{\\s*\"head\"", G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
	return at.next_line < at.end &&
	       g_regex_match_full(start, at.next_line, MIN(at.end - at.next_line, REACH_BYTES), 0,
				  0, NULL, NULL);
}

static bool fail(const dump_parser *parser, const char *problem, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: this V8 heap profile is damaged: %s",
		    parser->at.path, problem);
	return false;
}

/* Lines count from 0, and are where the function starts. */
static uint64_t add_frame(foreign_profile *contents, const char *function, const char *url,
			  json_int_t line)
{
	g_autofree char *path =
		g_str_has_prefix(url, "file:") ? g_filename_from_uri(url, NULL, NULL) : NULL;
	source_frame frame = { intern(*function ? function : "(anonymous)"),
			       *url ? intern(path ?: url) : NULL,
			       line >= 0 && line < UINT32_MAX ? (uint32_t)line + 1 : 0 };
	given_name name = { .frames = &frame, .frame_count = 1 };
	uint64_t address = foreign_invent_address(&name);
	foreign_give_name(contents, address, &name);
	return address;
}

/*
 * callers has the addresses from the root down to the node's parent. The parser limits the depth.
 */
static bool read_node(dump_parser *parser, json_t *node, GArray *callers, GError **error)
{
	const char *function, *script, *url;
	json_int_t line;
	double size_bytes;
	json_t *children;
	if (json_unpack(node, "{s{sssssssI}sFso}", "callFrame", "functionName", &function,
			"scriptId", &script, "url", &url, "lineNumber", &line, "selfSize",
			&size_bytes, "children", &children) != 0 ||
	    !json_is_array(children))
		return fail(parser, "a node lacks its callFrame, selfSize or children", error);
	if (size_bytes < 0 || size_bytes >= (double)DUMP_SUM_LIMIT ||
	    !dump_count_amount(parser, (uint64_t)size_bytes, NULL))
		return fail(parser, "a size is out of range", error);

	foreign_profile *contents = parser->loaded->foreign;
	guint depth = callers->len;
	/* A built-in function such as push only allocates for its caller, as malloc does. */
	if (depth < 2 || *url || (*function && !g_str_equal(script, "0")))
		g_array_append_vals(callers,
				    &(uint64_t){ add_frame(contents, function, url, line) }, 1);
	if (size_bytes > 0) {
		/* The root is no function, and stands only for what it holds itself. */
		foreign_stack stack = { .first_address = contents->addresses->len,
					.depth = CLAMP(callers->len - 1, 1, BUCKET_DEPTH_LIMIT),
					.live.bytes = (uint64_t)size_bytes,
					.variance = size_bytes *
						    (double)parser->loaded->meta.sample_bytes };
		for (size_t i = 1; i <= stack.depth; i++)
			g_array_append_val(contents->addresses,
					   g_array_index(callers, uint64_t, callers->len - i));
		g_array_append_val(contents->stacks, stack);
	}
	for (size_t i = 0; i < json_array_size(children); i++)
		if (!read_node(parser, json_array_get(children, i), callers, error))
			return false;
	g_array_set_size(callers, depth);
	return true;
}

/* The file omits the interval, but V8 scales the sample of a small object up to about that. */
static uint64_t infer_interval(const json_t *samples)
{
	double least_bytes = 0;
	for (size_t i = 0; i < json_array_size(samples); i++) {
		double size_bytes =
			json_number_value(json_object_get(json_array_get(samples, i), "size"));
		if (size_bytes >= 1 && size_bytes < UINT32_MAX &&
		    (least_bytes == 0 || size_bytes < least_bytes))
			least_bytes = size_bytes;
	}
	return (uint64_t)least_bytes;
}

bool v8_profile_read(dump_parser *parser, GError **error)
{
	json_error_t problem;
	json_t *root = json_loadb(parser->at.next_line, parser->at.end - parser->at.next_line, 0,
				  &problem);
	if (!root)
		return fail(parser, problem.text, error);
	foreign_begin(parser->loaded);
	dump_meta *meta = &parser->loaded->meta;
	meta->other_profiler = "V8";
	meta->sample_bytes = infer_interval(json_object_get(root, "samples"));
	meta->coverage = meta->sample_bytes ? COVERAGE_SAMPLED : COVERAGE_UNSTATED;

	g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool is_read = read_node(parser, json_object_get(root, "head"), callers, error);
	json_decref(root);
	if (is_read)
		foreign_build_rows(parser->loaded);
	return is_read;
}
