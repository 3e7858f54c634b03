/* pprof's profile.proto. Strings, functions and locations are written when first used. */
#include "base/intern.h"
#include "base/protobuf.h"
#include "format/pprof.pb-c.h"
#include "ledger/dimension.h"
#include "report/export/data.h"

#include <zlib.h>

static const dimension label_dimensions[] = {
	DIMENSION_KIND,    DIMENSION_COMPONENT, DIMENSION_THREAD, DIMENSION_CONTEXT, DIMENSION_POOL,
	DIMENSION_PROCESS, DIMENSION_HOLDER,    DIMENSION_TYPE,   DIMENSION_PATH,
};

enum {
	LABEL_COUNT = G_N_ELEMENTS(label_dimensions),
	/* A sample's values are indexed by the memory values of value_id. */
	SAMPLE_VALUES = VALUE_TIME,
	BUCKETS_AT_ONCE = 1 << 16,
};

/* The indexes of those of a sample's values that are written, in their order in the file. */
typedef struct {
	size_t indexes[SAMPLE_VALUES], count;
} sample_types;

typedef struct {
	uint32_t node;
	const char *labels[LABEL_COUNT]; /* From intern(), or NULL. */
	uint64_t values[SAMPLE_VALUES];
} sample;

/* What pprof calls a location is a containing frame and those that were inlined into it. */
typedef struct {
	uint32_t location; /* The id of the one that ends with this node's frame. */
	uint32_t caller;   /* The node above its containing frame. */
} node_place;

typedef struct {
	GString *bytes;
	stack_tree *tree;
	GArray *samples; /* Those that are yet to be written. */
	const char *process_name;
	GHashTable *strings, *mappings; /* From an interned string to its index, or its id. */
	index_map functions, locations;
	uint32_t function_count, location_count;
	bool has_addresses;
} writer;

#define APPEND(to, ...)                                                                            \
	protobuf_append((to)->bytes,                                                               \
			&(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),   \
					   __VA_ARGS__ }                                           \
				 .base)

static int64_t interned_index(writer *to, const char *string)
{
	unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(to->strings, string));
	if (string && !index) {
		index = g_hash_table_size(to->strings) + 1;
		g_hash_table_insert(to->strings, (char *)string, GUINT_TO_POINTER(index));
		g_autofree char *text = export_text(string);
		APPEND(to, .n_string_table = 1, .string_table = &text);
	}
	return index;
}

static int64_t string_index(writer *to, const char *string)
{
	return interned_index(to, intern(string));
}

static uint64_t mapping_id(writer *to, const char *module)
{
	module = module ? module : to->process_name;
	unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(to->mappings, module));
	if (id)
		return id;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	mapping.id = g_hash_table_size(to->mappings) + 1;
	mapping.filename = string_index(to, module);
	/* Or pprof would look for the binary, to symbolize it again. */
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	APPEND(to, .n_mapping = 1, .mapping = &(Pprof__Mapping *){ &mapping });
	g_hash_table_insert(to->mappings, (char *)module, GUINT_TO_POINTER(mapping.id));
	return mapping.id;
}

static uint64_t function_id(writer *to, const tree_frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.name = string_index(to, frame->name);
	function.filename = string_index(to, frame->source);
	uint64_t key = (uint64_t)function.name << 32 | function.filename;
	function.id = index_map_get(&to->functions, key);
	if (function.id == INDEX_NONE) {
		function.id = ++to->function_count;
		index_map_set(&to->functions, key, function.id);
		APPEND(to, .n_function = 1, .function = &(Pprof__Function *){ &function });
	}
	return function.id;
}

/*
 * Grafana Alloy tells stacks apart by their addresses alone. Real ones would not serve, since each
 * process has its own and a script has none. So a location's is a hash of what it says.
 */
static uint64_t make_up_address(const writer *to, uint32_t node, uint32_t caller)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
	for (; node != caller; node = stack_tree_node(to->tree, node)->parent) {
		const tree_frame *frame = stack_tree_frame(to->tree, node);
		g_autofree char *text = g_strdup_printf(
			"%s\n%s\n%s:%u\n", frame->name, frame->module ? frame->module : "",
			frame->source ? frame->source : "", frame->line);
		g_checksum_update(sum, (const guchar *)text, -1);
	}
	uint64_t digest[2];
	g_checksum_get_digest(sum, (guint8 *)digest, &(gsize){ sizeof(digest) });
	return digest[0] >> 1 | 1;
}

static uint32_t write_location(writer *to, uint32_t node, uint32_t caller)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	location.id = ++to->location_count;
	/*
	 * In the program's mapping, a frame such as [heap-free] would match a -focus on its name.
	 */
	const char *module = stack_tree_frame(to->tree, node)->module;
	location.mapping_id = module ? mapping_id(to, module) : 0;
	location.address = to->has_addresses ? make_up_address(to, node, caller) : 0;
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (; node != caller; node = stack_tree_node(to->tree, node)->parent) {
		Pprof__Line line = PPROF__LINE__INIT;
		line.function_id = function_id(to, stack_tree_frame(to->tree, node));
		line.line = stack_tree_frame(to->tree, node)->line;
		g_ptr_array_add(lines, g_memdup2(&line, sizeof(line)));
	}
	location.n_line = lines->len;
	location.line = (Pprof__Line **)lines->pdata;
	APPEND(to, .n_location = 1, .location = &(Pprof__Location *){ &location });
	return location.id;
}

static node_place *write_locations(writer *to)
{
	node_place *places = g_new0(node_place, to->tree->nodes->len);
	for (uint32_t node = 1; node < to->tree->nodes->len; node++) {
		const tree_node *at = stack_tree_node(to->tree, node);
		node_place outer = stack_tree_frame(to->tree, node)->is_inlined
					   ? places[at->parent]
					   : (node_place){ .caller = at->parent };
		uint64_t key = (uint64_t)outer.location << 32 | at->frame;
		if (index_map_get(&to->locations, key) == INDEX_NONE)
			index_map_set(&to->locations, key, write_location(to, node, outer.caller));
		places[node] = (node_place){ index_map_get(&to->locations, key), outer.caller };
	}
	return places;
}

static void write_sample(writer *to, const sample *sum, const sample_types *types,
			 const node_place *places)
{
	uint64_t stack[BUCKET_DEPTH_LIMIT];
	size_t depth = 0;
	for (uint32_t node = sum->node; node != TREE_ROOT && depth < G_N_ELEMENTS(stack);
	     node = places[node].caller)
		stack[depth++] = places[node].location;

	Pprof__Label labels[LABEL_COUNT], *given[LABEL_COUNT];
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	for (size_t i = 0; i < LABEL_COUNT; i++) {
		if (!sum->labels[i])
			continue;
		pprof__label__init(&labels[i]);
		labels[i].key = string_index(to, dimension_name(label_dimensions[i]));
		labels[i].str = interned_index(to, sum->labels[i]);
		given[message.n_label++] = &labels[i];
	}
	message.label = given;
	message.n_location_id = depth;
	message.location_id = stack;
	uint64_t values[SAMPLE_VALUES];
	for (size_t i = 0; i < types->count; i++)
		values[i] = sum->values[types->indexes[i]];
	message.n_value = types->count;
	message.value = values;
	APPEND(to, .n_sample = 1, .sample = &(Pprof__Sample *){ &message });
}

static const char *type_name(const export_request *request, value_id value)
{
	if (!request->has_go_types)
		return value_name(value);
	return value == VALUE_ALLOCATIONS ? "alloc_objects"
	       : value == VALUE_ALLOCATED ? "alloc_space"
	       : value == VALUE_BLOCKS    ? "inuse_objects"
					  : "inuse_space";
}

static void write_type(writer *to, const export_request *request, size_t index)
{
	value_id first = request->value;
	bool is_time = value_is_time(first);
	bool is_count = value_is_count(index);
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	type.type = string_index(to, is_time ? value_name(export_time_at(first, index))
					     : type_name(request, index));
	type.unit = string_index(to, is_time ? "nanoseconds" : is_count ? "count" : "bytes");
	APPEND(to, .n_sample_type = 1, .sample_type = &(Pprof__ValueType *){ &type });
}

static void write_head(writer *to, const export_request *request, const sample_types *types)
{
	/* Go's pprof reads 8 bytes and opens its input again, so a pipe loses this field alone. */
	if (!request->is_file)
		APPEND(to, .padding = "     ");
	APPEND(to, .n_string_table = 1, .string_table = &(char *){ "" });
	for (size_t i = 0; i < types->count; i++)
		write_type(to, request, types->indexes[i]);
	mapping_id(to, NULL);

	const dump_meta *meta = export_meta(request);
	int64_t shown = string_index(to, type_name(request, request->value));
	APPEND(to, .default_sample_type = shown,
	       .time_nanos = (int64_t)export_nanoseconds(meta->time_seconds));
	if (request->has_go_types) {
		Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
		type.type = string_index(to, "space");
		type.unit = string_index(to, "bytes");
		APPEND(to, .period_type = &type, .period = (int64_t)MAX(meta->sample_bytes, 1));
	}
	if (meta->coverage == COVERAGE_SAMPLED) {
		int64_t comment = string_index(to, "The heap is estimated from samples.");
		APPEND(to, .n_comment = 1, .comment = &comment);
	}
}

/* By all but their values. */
static int compare_samples(const void *first, const void *second)
{
	const sample *a = first, *b = second;
	int order = (a->node > b->node) - (a->node < b->node);
	for (size_t i = 0; i < LABEL_COUNT && order == 0; i++)
		order = a->labels[i] == b->labels[i] ? 0 : g_strcmp0(a->labels[i], b->labels[i]);
	return order;
}

/* Writes the samples, with those that are alike as one, and then forgets them and their nodes. */
static void write_samples(writer *to, const export_request *request, const sample_types *types)
{
	GArray *samples = to->samples;
	if (request->least > 0) {
		g_autofree uint32_t *moved = export_fold(to->tree, request->least);
		for (size_t i = 0; i < samples->len; i++)
			g_array_index(samples, sample, i).node =
				moved[g_array_index(samples, sample, i).node];
	}
	g_autofree node_place *places = write_locations(to);
	g_array_sort(samples, compare_samples);
	for (size_t i = 0; i < samples->len; i++) {
		sample *sum = &g_array_index(samples, sample, i);
		if (i + 1 == samples->len || compare_samples(sum, sum + 1) != 0)
			write_sample(to, sum, types, places);
		else
			for (size_t k = 0; k < SAMPLE_VALUES; k++)
				sum[1].values[k] += sum->values[k];
	}
	g_array_set_size(samples, 0);
	stack_tree_clear(to->tree);
}

/* Every sample has a component, and only those of several processes have a process. */
static const char *label_of(dimension by, const memory_ledger *ledger, const ledger_entry *entry)
{
	if (by == DIMENSION_PROCESS)
		return entry->details->process;
	return by == DIMENSION_COMPONENT ? dimension_label(by, ledger, entry)
					 : dimension_value(by, ledger->profile, entry);
}

static void add_type(sample_types *types, size_t index)
{
	types->indexes[types->count++] = index;
}

static sample_types choose_types(const memory_ledger *ledger, bool has_allocated)
{
	sample_types types = { { VALUE_RESIDENT, VALUE_VIRTUAL, VALUE_BLOCKS }, 3 };
	if (has_allocated) {
		add_type(&types, VALUE_ALLOCATED);
		add_type(&types, VALUE_ALLOCATIONS);
	}
	if (ledger->dump->meta.has_sharing) {
		add_type(&types, VALUE_PRIVATE);
		add_type(&types, VALUE_PROPORTIONAL);
	}
	if (has_allocated && profile_has_temporary(ledger->profile))
		add_type(&types, VALUE_TEMPORARY);
	/* Any later value is written only where it is the one that was asked for. */
	if (ledger->value > VALUE_TEMPORARY)
		add_type(&types, ledger->value);
	return types;
}

/* Adds the entries of count buckets from first on. Those with no stack go with bucket 0. */
static void add_entries(writer *to, export_request *request, const memory_ledger *ledger,
			size_t first, size_t count)
{
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		size_t index = ledger_entry_has_stack(entry) ? entry->bucket : 0;
		if (index - first >= count || !export_wants(request, ledger, entry))
			continue;
		sample one = { .node = stack_tree_place(to->tree, TREE_ROOT, entry) };
		for (size_t k = 0; k < LABEL_COUNT; k++)
			one.labels[k] = label_of(label_dimensions[k], ledger, entry);
		for (value_id value = VALUE_RESIDENT; !value_is_time(value); value++)
			one.values[value] = ledger_entry_amount(entry, value);
		*stack_tree_own(to->tree, one.node) += one.values[request->value];
		g_array_append_val(to->samples, one);
	}
}

static void add_spans(GArray *samples, stack_tree *tree, const memory_ledger *ledger,
		      value_id first)
{
	export_add_spans(tree, ledger, first);
	for (uint32_t node = 1; node < tree->nodes->len; node++) {
		sample one = { .node = node };
		memcpy(one.values, stack_tree_own(tree, node),
		       EXPORT_TIME_COUNT * sizeof(uint64_t));
		g_array_append_val(samples, one);
	}
}

static void write_gzipped(FILE *out, const GString *bytes)
{
	enum {
		GZIP_WINDOW_BITS = 16 + MAX_WBITS
	};
	z_stream stream = { .next_in = (Bytef *)bytes->str, .avail_in = bytes->len };
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("failed to allocate zlib's state");
	for (int status = Z_OK; status == Z_OK;) {
		Bytef buffer[1 << 16];
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		status = deflate(&stream, Z_FINISH);
		fwrite(buffer, 1, sizeof(buffer) - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

/* The tree of a large run is built a part at a time, unless it must be whole to be folded. */
static void write_memory(writer *to, export_request *request, const sample_types *types,
			 const memory_ledger *ledger, const memory_ledger *ever)
{
	size_t bucket_count = profile_run(request->profile)->buckets->all->len;
	size_t step = request->least > 0 ? bucket_count + 1 : BUCKETS_AT_ONCE;
	for (size_t first = 0; first <= bucket_count; first += step) {
		add_entries(to, request, ledger, first, step);
		add_entries(to, request, ever, first, step);
		write_samples(to, request, types);
	}
}

bool export_pprof(FILE *out, export_request *request, GError **error)
{
	g_autoptr(memory_ledger) ledger = export_ledger(request, error);
	if (!ledger)
		return false;
	bool is_time = value_is_time(request->value);
	g_autoptr(memory_ledger) ever = is_time ? NULL : export_allocated(request, ledger, error);
	if (!is_time && !ever)
		return false;
	sample_types types = { 0 };
	if (request->has_go_types)
		types = (sample_types){
			{ VALUE_ALLOCATIONS, VALUE_ALLOCATED, VALUE_BLOCKS, request->value }, 4
		};
	else if (ever)
		types = choose_types(ledger,
				     ever->entries->len > 0 || value_is_history(request->value));
	else
		for (size_t i = 0; i < EXPORT_TIME_COUNT; i++)
			add_type(&types, i);

	g_autoptr(GString) bytes = g_string_new(NULL);
	g_autoptr(stack_tree) tree =
		stack_tree_new(request->profile, TREE_BY_LINE, is_time ? EXPORT_TIME_COUNT : 1);
	g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(sample));
	g_autoptr(GHashTable) strings = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
	const char *name = intern(profile_run(request->profile)->choice.process->name);
	writer to = { bytes,
		      tree,
		      samples,
		      name,
		      strings,
		      .mappings = mappings,
		      .has_addresses = request->has_go_types };
	write_head(&to, request, &types);
	if (ever) {
		write_memory(&to, request, &types, ledger, ever);
	} else {
		add_spans(samples, tree, ledger, request->value);
		write_samples(&to, request, &types);
	}
	index_map_clear(&to.functions);
	index_map_clear(&to.locations);
	if (!export_check_component(request, error))
		return false;

	if (request->is_file)
		write_gzipped(out, bytes);
	else
		fwrite(bytes->str, 1, bytes->len, out);
	return true;
}
