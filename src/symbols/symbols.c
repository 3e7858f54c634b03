/* Decides, for each address, among the cache, the module's files and the JIT's map. */
#include "symbols/symbols.h"

#include "symbols/cache.h"
#include "symbols/module.h"
#include "symbols/names.h"

#include <inttypes.h>

#define PROGRESS_STEP 4096

typedef struct {
	module_reader *reader; /* Open only while its addresses are being resolved. */
	const char *name;
	bool warned;
} module_state;

struct symbols {
	const code_map *code;
	symbols_options options;
	GStringChunk *strings;
	symbol_cache *cache;
	module_state *modules; /* As in code. */
	GPtrArray *frame_blocks;
};

symbols *symbols_new(const code_map *code, const symbols_options *options)
{
	symbols *table = g_new0(symbols, 1);
	table->code = code;
	if (options)
		table->options = *options;
	table->strings = g_string_chunk_new(64 * 1024);
	table->modules = g_new0(module_state, code->module_count);
	table->frame_blocks = g_ptr_array_new_with_free_func(g_free);
	return table;
}

void symbols_free(symbols *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->code->module_count; i++)
		module_reader_free(table->modules[i].reader);
	g_free(table->modules);
	g_ptr_array_unref(table->frame_blocks);
	symbol_cache_free(table->cache);
	g_string_chunk_free(table->strings);
	g_free(table);
}

static int compare_to_module(const void *key, const void *element)
{
	/* A call that ends its module returns to just past it. */
	uint64_t call = *(const uint64_t *)key - 1;
	const code_module *module = element;
	return (call >= module->end) - (call < module->start);
}

static int compare_to_made_up(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const made_up_frame *frame = element;
	return (address > frame->address) - (address < frame->address);
}

static const void *find(uint64_t address, const void *array, size_t count, size_t element_bytes,
			int (*compare)(const void *, const void *))
{
	return count > 0 ? bsearch(&address, array, count, element_bytes, compare) : NULL;
}

static void warn_of_problem(const symbols *table, module_state *state, const char *cached)
{
	const module_files *files = module_reader_files(state->reader);
	if (!files->problem || state->warned)
		return;
	/* Chromium's runs come with their names, and seldom with their binaries. */
	bool is_unnamed = !cached || (table->code->run_id && name_is_placeholder(cached));
	if (!is_unnamed && !(files->changed && table->code->run_id))
		return;
	state->warned = true;
	g_warning("%s; its frames show offsets, or names that were cached earlier", files->problem);
}

static void resolve_in_module(symbols *table, const code_module *module, symbols_detail detail,
			      symbol *result)
{
	module_state *state = &table->modules[module - table->code->modules];
	if (!state->name) {
		g_autofree char *base = g_path_get_basename(module->path);
		state->name = g_string_chunk_insert_const(table->strings, base);
	}
	result->module = state->name;

	const char *cached = result->name;
	bool trusted = symbol_cache_is_trusted(table->cache);
	bool is_settled = cached && trusted && !name_is_placeholder(cached);
	if (is_settled && detail == SYMBOLS_NAMES)
		return;

	if (!state->reader)
		state->reader =
			module_reader_new(table->code, module, &table->options, table->strings);
	const module_files *files = module_reader_files(state->reader);
	warn_of_problem(table, state, cached);
	if (!trusted && (files->binary || files->debug || files->changed))
		result->name = NULL;

	const char *name = is_settled ? cached : module_reader_name(state->reader, result->address);
	if (name) {
		result->name = name;
	} else if (!result->name) {
		g_autofree char *offset =
			g_strdup_printf("%s+0x%" PRIx64, state->name,
					module_reader_offset(state->reader, result->address));
		result->name = name_intern(table->strings, offset);
	}
}

static void resolve_address(symbols *table, symbols_detail detail, symbol *result)
{
	const code_map *code = table->code;
	const made_up_frame *made_up = find(result->address, code->made_up, code->made_up_count,
					    sizeof(*made_up), compare_to_made_up);
	const code_module *module = find(result->address, code->modules, code->module_count,
					 sizeof(*module), compare_to_module);
	result->made_up = made_up != NULL;
	result->name = made_up ? name_intern(table->strings, made_up->name)
			       : symbol_cache_get(table->cache, result->address);
	if (!made_up && module)
		resolve_in_module(table, module, detail, result);
	if (!result->name)
		result->name = name_intern(table->strings, "??");
	result->named = result->made_up || !name_is_placeholder(result->name);
	symbol_cache_set(table->cache, result->address, result->name);
}

static int compare_addresses(const void *left, const void *right)
{
	const symbol *a = *(symbol *const *)left, *b = *(symbol *const *)right;
	return (a->address > b->address) - (a->address < b->address);
}

bool symbols_resolve(symbols *table, const uint64_t *addresses, size_t count, symbols_detail detail,
		     symbol *resolved, GError **error G_GNUC_UNUSED)
{
	if (!table->cache)
		table->cache = symbol_cache_load(table->code, table->strings);

	g_autoptr(GPtrArray) order = g_ptr_array_sized_new(count);
	for (size_t i = 0; i < count; i++) {
		resolved[i] = (symbol){ .address = addresses[i] };
		g_ptr_array_add(order, &resolved[i]);
	}
	g_ptr_array_sort(order, compare_addresses);

	source_frame *frames = g_new0(source_frame, count);
	g_ptr_array_add(table->frame_blocks, frames);
	for (size_t i = 0; i < count; i++) {
		symbol *result = order->pdata[i];
		resolve_address(table, detail, result);
		frames[i].function = result->name;
		result->frames = &frames[i];
		result->frame_count = 1;
	}
	symbol_cache_save(table->cache);
	return true;
}
