#include "run/parse/foreign_pprof.h"

#include "base/error.h"
#include "base/intern.h"
#include "run/parse/buckets.h"
#include "run/parse/foreign_exported.h"

#include <math.h>

typedef enum {
	COLUMN_LIVE_BYTES,
	COLUMN_LIVE_BLOCKS,
	COLUMN_ALLOCATED_BYTES,
	COLUMN_ALLOCATED_BLOCKS,
	COLUMN_VIRTUAL_BYTES,
	COLUMN_COUNT,
} column;

/* The sample types that serve for each column. "resident" and the like are our own export's. */
static const struct {
	const char *unit, *types[4];
} column_types[COLUMN_COUNT] = {
	[COLUMN_LIVE_BYTES] = { "bytes", { "inuse_space", "space", "resident" } },
	[COLUMN_LIVE_BLOCKS] = { "count", { "inuse_objects", "objects", "blocks" } },
	[COLUMN_ALLOCATED_BYTES] = { "bytes", { "alloc_space", "allocated" } },
	[COLUMN_ALLOCATED_BLOCKS] = { "count", { "alloc_objects", "allocations" } },
	[COLUMN_VIRTUAL_BYTES] = { "bytes", { "virtual" } },
};

typedef struct {
	dump_parser *parser;
	const Pprof__Profile *message;
	/* From an id to the message that has it; for a location, to its frame's address. */
	GHashTable *mappings, *functions, *addresses;
	ptrdiff_t columns[COLUMN_COUNT]; /* Indexes into a sample's values, or -1. */
	bool has_bad_string;
} reader;

Pprof__Profile *pprof_decode(cursor at)
{
	g_autoptr(Pprof__Profile) message =
		pprof__profile__unpack(NULL, at.end - at.next_line, (const uint8_t *)at.next_line);
	/* Many things decode as a message of unknown fields, but the format requires these. */
	bool is_profile = message && message->n_sample_type > 0 && message->n_string_table > 0 &&
			  !*message->string_table[0];
	return is_profile ? g_steal_pointer(&message) : NULL;
}

void pprof_free(Pprof__Profile *message)
{
	pprof__profile__free_unpacked(message, NULL);
}

G_GNUC_PRINTF(3, 4) static bool fail(const reader *in, GError **error, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *cause = g_strdup_vprintf(format, values);
	va_end(values);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", in->parser->at.path, cause);
	return false;
}

static bool fail_reference(const reader *in, const char *what, uint64_t id, GError **error)
{
	return fail(in, error,
		    "the profile is damaged: it has no %s with the id %" G_GUINT64_FORMAT, what,
		    id);
}

static const char *string_at(reader *in, int64_t index)
{
	bool is_known = (uint64_t)index < in->message->n_string_table;
	in->has_bad_string |= !is_known;
	return is_known ? in->message->string_table[index] : "";
}

/* An empty string means that there is none. */
static const char *intern_at(reader *in, int64_t index)
{
	const char *text = string_at(in, index);
	return *text ? intern(text) : NULL;
}

static bool find_columns(reader *in, GError **error)
{
	g_autoptr(GString) listed = g_string_new(NULL);
	for (column wanted = 0; wanted < COLUMN_COUNT; wanted++)
		in->columns[wanted] = -1;
	for (size_t i = 0; i < in->message->n_sample_type; i++) {
		const char *type = string_at(in, in->message->sample_type[i]->type);
		const char *unit = string_at(in, in->message->sample_type[i]->unit);
		if (listed->len < 200)
			g_string_append_printf(listed, "%s%.40s (%.40s)", i ? ", " : "", type,
					       unit);
		for (column wanted = 0; wanted < COLUMN_COUNT; wanted++)
			if (g_str_equal(unit, column_types[wanted].unit) &&
			    g_strv_contains(column_types[wanted].types, type))
				in->columns[wanted] = (ptrdiff_t)i;
	}
	return in->columns[COLUMN_LIVE_BYTES] >= 0 ||
	       fail(in, error,
		    "this pprof profile does not count live memory, but %s; dmprof needs a heap "
		    "profile, with inuse_space or space",
		    listed->str);
}

static void read_meta(reader *in)
{
	const Pprof__Profile *message = in->message;
	dump_meta *meta = &in->parser->loaded->meta;
	meta->is_own_export = in->columns[COLUMN_VIRTUAL_BYTES] >= 0;
	meta->other_profiler = meta->is_own_export ? "dmprof" : "pprof";
	for (size_t i = 0; i < message->n_function && !meta->is_own_export; i++)
		if (g_str_has_prefix(string_at(in, message->function[i]->name), "runtime."))
			meta->other_profiler = "Go";
	meta->has_time = message->time_nanos > 0;
	meta->time_seconds = meta->has_time ? (double)message->time_nanos / 1e9 : 0;

	if (meta->is_own_export) {
		/* An export's comment is its caveat. */
		meta->coverage = COVERAGE_UNSTATED;
		if (message->n_comment > 0)
			meta->trouble = g_strdup(intern_at(in, message->comment[0]));
	} else if (message->period > 1) {
		meta->coverage = COVERAGE_SAMPLED;
		meta->sample_bytes = message->period;
	}
}

static void add_module(reader *in, const Pprof__Mapping *mapping)
{
	const char *path = string_at(in, mapping->filename), *id = string_at(in, mapping->build_id);
	if (!*path || *path == '[' || mapping->memory_start >= mapping->memory_limit)
		return;
	/* Go's own build ids are not hexadecimal, and are not the ones in an ELF note. */
	bool has_id = *id && !id[strspn(id, "0123456789abcdefABCDEF")];
	code_module module = { .start = mapping->memory_start,
			       .end = mapping->memory_limit,
			       .file_offset = mapping->file_offset,
			       .build_id = has_id ? g_ascii_strdown(id, -1) : NULL,
			       .path = g_strconcat(strchr(path, '/') ? "" : "./", path, NULL) };
	g_array_append_val(in->parser->loaded->foreign->modules, module);
}

static bool read_location(reader *in, const Pprof__Location *location, GError **error)
{
	const Pprof__Mapping *mapping =
		g_hash_table_lookup(in->mappings, GSIZE_TO_POINTER(location->mapping_id));
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(source_frame));
	for (size_t i = 0; i < location->n_line; i++) {
		const Pprof__Line *line = location->line[i];
		const Pprof__Function *function =
			g_hash_table_lookup(in->functions, GSIZE_TO_POINTER(line->function_id));
		if (!function && line->function_id)
			return fail_reference(in, "function", line->function_id, error);
		if (!function)
			continue;
		source_frame frame = { intern_at(in, function->name ? function->name
								    : function->system_name),
				       intern_at(in, function->filename),
				       (uint32_t)CLAMP(line->line, 0, UINT32_MAX) };
		if (frame.function)
			g_array_append_val(frames, frame);
	}

	/* pprof's address lies within the call, and ours is the one that the call returns to. */
	uint64_t address = location->address + 1;
	if (frames->len > 0) {
		const char *path = mapping ? string_at(in, mapping->filename) : "";
		const char *slash = strrchr(path, '/');
		given_name name = { .module = *path ? intern(slash ? slash + 1 : path) : NULL,
				    .frames = (source_frame *)frames->data,
				    .frame_count = frames->len };
		address = foreign_invent_address(&name);
		foreign_give_name(in->parser->loaded->foreign, address, &name);
	}
	g_hash_table_insert(in->addresses, GSIZE_TO_POINTER(location->id),
			    GSIZE_TO_POINTER(address));
	return true;
}

static bool read_values(reader *in, const Pprof__Sample *sample, uint64_t *values, GError **error)
{
	if (sample->n_value != in->message->n_sample_type)
		return fail(in, error,
			    "the profile is damaged: a sample has %zu values for %zu types",
			    sample->n_value, in->message->n_sample_type);
	for (column i = 0; i < COLUMN_COUNT; i++) {
		values[i] = in->columns[i] >= 0 ? sample->value[in->columns[i]] : 0;
		if (values[i] > INT64_MAX)
			return fail(in, error,
				    "the profile has negative sizes, as a difference does; give "
				    "dmprof diff the two profiles themselves");
		if (!dump_count_amount(in->parser, values[i], NULL))
			return fail(in, error,
				    "the profile's sizes add up to more than the limit of 1 EiB");
	}
	return true;
}

static bool read_stack(reader *in, const Pprof__Sample *sample, foreign_stack *stack,
		       GError **error)
{
	if (sample->n_location_id > BUCKET_DEPTH_LIMIT)
		return fail(in, error, "a stack is deeper than the limit of %d frames",
			    BUCKET_DEPTH_LIMIT);
	GArray *addresses = in->parser->loaded->foreign->addresses;
	stack->first_address = addresses->len;
	stack->depth = sample->n_location_id;
	for (size_t i = 0; i < sample->n_location_id; i++) {
		void *address;
		if (!g_hash_table_lookup_extended(in->addresses,
						  GSIZE_TO_POINTER(sample->location_id[i]), NULL,
						  &address))
			return fail_reference(in, "location", sample->location_id[i], error);
		g_array_append_vals(addresses, &(uint64_t){ GPOINTER_TO_SIZE(address) }, 1);
	}
	return true;
}

static const char *label_of(reader *in, const Pprof__Sample *sample, const char *key)
{
	for (size_t i = 0; i < sample->n_label; i++)
		if (g_str_equal(string_at(in, sample->label[i]->key), key))
			return intern_at(in, sample->label[i]->str);
	return NULL;
}

static memory_kind kind_of(reader *in, const Pprof__Sample *sample)
{
	const char *name = label_of(in, sample, "kind");
	memory_kind kind = 0;
	while (kind < KIND_UNKNOWN && g_strcmp0(name, kind_name(kind)) != 0)
		kind++;
	return kind;
}

/* The values of a sampled profile are already scaled up, so the number of samples is inferred. */
static double variance_of(foreign_amount live, uint64_t interval_bytes)
{
	double chance = foreign_chance_of_sample(live, interval_bytes);
	return chance < 1
		       ? pow((double)live.bytes, 2) * (1 - chance) / (chance * (double)live.blocks)
		       : 0;
}

static bool read_sample(reader *in, const Pprof__Sample *sample, GError **error)
{
	dump *loaded = in->parser->loaded;
	uint64_t values[COLUMN_COUNT] = { 0 };
	foreign_stack stack = { 0 };
	if (!read_values(in, sample, values, error) || !read_stack(in, sample, &stack, error))
		return false;
	stack.live = (foreign_amount){ values[COLUMN_LIVE_BLOCKS], values[COLUMN_LIVE_BYTES] };
	stack.allocated =
		(foreign_amount){ values[COLUMN_ALLOCATED_BLOCKS], values[COLUMN_ALLOCATED_BYTES] };
	stack.variance = variance_of(stack.live, loaded->meta.sample_bytes);
	if (loaded->meta.is_own_export) {
		stack.untouched_bytes = values[COLUMN_VIRTUAL_BYTES] -
					MIN(values[COLUMN_VIRTUAL_BYTES], stack.live.bytes);
		stack.thread = label_of(in, sample, "thread");
		stack.context = label_of(in, sample, "context");
		stack.pool = label_of(in, sample, "pool");
		exported_add_sample(loaded, stack, kind_of(in, sample));
	} else {
		g_array_append_val(loaded->foreign->stacks, stack);
	}
	return true;
}

bool pprof_read(dump_parser *parser, const Pprof__Profile *message, GError **error)
{
	g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
	reader in = { parser, message, mappings, functions, .addresses = addresses };
	foreign_begin(parser->loaded);
	if (!find_columns(&in, error))
		return false;
	read_meta(&in);
	if (message->duration_nanos > 0 &&
	    g_str_equal(string_at(&in, message->sample_type[in.columns[COLUMN_LIVE_BYTES]]->type),
			"inuse_space"))
		return fail(
			&in, error,
			"the profile is the change over %.3g s, and not a whole heap; take two without "
			"?seconds=, and give them to dmprof diff",
			(double)message->duration_nanos / 1e9);

	for (size_t i = 0; i < message->n_mapping; i++) {
		g_hash_table_insert(mappings, GSIZE_TO_POINTER(message->mapping[i]->id),
				    message->mapping[i]);
		add_module(&in, message->mapping[i]);
	}
	for (size_t i = 0; i < message->n_function; i++)
		g_hash_table_insert(functions, GSIZE_TO_POINTER(message->function[i]->id),
				    message->function[i]);
	for (size_t i = 0; i < message->n_location; i++)
		if (!read_location(&in, message->location[i], error))
			return false;
	for (size_t i = 0; i < message->n_sample; i++)
		if (!read_sample(&in, message->sample[i], error))
			return false;
	if (in.has_bad_string)
		return fail(&in, error,
			    "the profile is damaged: it refers to a string that it lacks");

	foreign_build_rows(parser->loaded);
	if (parser->loaded->meta.is_own_export)
		exported_finish(parser->loaded);
	return true;
}
