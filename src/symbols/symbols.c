/*
 * Decides, for each address, among the cache, the module's files, the lines that record saved, and
 * the JIT's map.
 */
#include "symbols/symbols.h"

#include "symbols/cache.h"
#include "symbols/keep.h"
#include "symbols/module.h"
#include "symbols/names.h"
#include "symbols/perf_map.h"
#include "symbols/saved_lines.h"

#include <inttypes.h>

#define PROGRESS_NAME "finding names"
#define PROGRESS_STEP 256
#define PROGRESS_DELAY_MICROSECONDS 300000

typedef struct {
	code_module module;    /* A copy for the reader, since a followed run's modules move. */
	module_reader *reader; /* NULL while the cache has been enough. */
	char *identity;        /* Set with the reader. */
	const char *name;
	bool warned;
} module_state;

struct symbols {
	const code_map *code;
	symbols_options options;
	GStringChunk *strings;
	symbol_cache *cache;
	GHashTable *modules; /* Of module_state, by start. */
	perf_map *compiled;
	jit_form runtime;
	const code_module *runtime_module; /* NULL for JIT_NONE. */
	saved_lines *saved;                /* NULL until a module is opened. */
	GPtrArray *frame_blocks;
};

static void module_state_free(void *element)
{
	module_state *state = element;
	module_reader_free(state->reader);
	g_free(state->identity);
	g_free(state);
}

static module_state *state_of(const symbols *table, const code_module *module)
{
	module_state *state = g_hash_table_lookup(table->modules, GSIZE_TO_POINTER(module->start));
	if (!state) {
		state = g_new0(module_state, 1);
		state->module = *module;
		g_hash_table_insert(table->modules, GSIZE_TO_POINTER(module->start), state);
	}
	return state;
}

symbols *symbols_new(const code_map *code, const symbols_options *options)
{
	symbols *table = g_new0(symbols, 1);
	table->code = code;
	if (options)
		table->options = *options;
	table->strings = g_string_chunk_new(64 * 1024);
	table->modules = g_hash_table_new_full(NULL, NULL, NULL, module_state_free);
	table->frame_blocks = g_ptr_array_new_with_free_func(g_free);
	return table;
}

static void find_runtime(symbols *table)
{
	const code_map *code = table->code;
	table->runtime_module = NULL;
	for (size_t i = 0; i < code->module_count; i++) {
		g_autofree char *name = g_path_get_basename(code->modules[i].path);
		/* Where node is a launcher and a library, the library has the engine. */
		if (jit_of_module(name) != JIT_NONE &&
		    (!table->runtime_module || g_str_has_prefix(name, "lib"))) {
			table->runtime = jit_of_module(name);
			table->runtime_module = &code->modules[i];
		}
	}
}

void symbols_free(symbols *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->modules);
	g_clear_pointer(&table->saved, saved_lines_free);
	perf_map_free(table->compiled);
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

const code_module *symbols_find_module(const code_map *code, uint64_t address)
{
	return find(address, code->modules, code->module_count, sizeof(code_module),
		    compare_to_module);
}

const made_up_frame *symbols_find_made_up(const code_map *code, uint64_t address)
{
	return find(address, code->made_up, code->made_up_count, sizeof(made_up_frame),
		    compare_to_made_up);
}

static void warn_of_problem(const symbols *table, const code_module *module, module_state *state,
			    const char *cached)
{
	const module_files *files = module_reader_files(state->reader);
	/* Chromium's runs come with their names, and seldom with their binaries. */
	if (!files->problem || state->warned || (cached && !table->code->run_id))
		return;
	state->warned = true;
	g_warning(
		"%s; its frames show offsets, or names that were cached earlier, and no lines or "
		"inlined functions (see --keep)%s",
		files->problem,
		module->build_id
			? ". If you have a copy of that build, under any name, give its folder to --debug-dir"
			: "");
}

static const char *module_name(symbols *table, const code_module *module)
{
	module_state *state = state_of(table, module);
	if (!state->name) {
		g_autofree char *base = g_path_get_basename(module->path);
		state->name = g_string_chunk_insert_const(table->strings, base);
	}
	return state->name;
}

static const char *intern_or_null(symbols *table, const char *text)
{
	return text ? g_string_chunk_insert_const(table->strings, text) : NULL;
}

static void open_module(symbols *table, const code_module *module, module_state *state)
{
	state->reader =
		module_reader_new(table->code, &state->module, &table->options, table->strings);
	state->identity = module_identity(table->code, module);
	if (!table->saved) {
		g_autofree char *folder = g_path_get_dirname(table->code->prefix);
		table->saved = saved_lines_load(folder);
	}
}

static const saved_call *find_saved(const symbols *table, const module_state *state,
				    uint64_t address)
{
	return saved_lines_find(table->saved, state->identity,
				module_reader_offset(state->reader, address));
}

static void resolve_in_module(symbols *table, const code_module *module, symbols_detail detail,
			      symbol *result)
{
	module_state *state = state_of(table, module);
	result->module = module_name(table, module);
	result->module_path = module->path;

	const char *cached = result->name;
	bool trusted = symbol_cache_is_trusted(table->cache);
	bool is_cached = cached && trusted && !name_is_placeholder(cached);
	if (is_cached && detail == SYMBOLS_NAMES)
		return;

	if (!state->reader)
		open_module(table, module, state);
	const module_files *files = module_reader_files(state->reader);
	const saved_call *saved = find_saved(table, state, result->address);
	if (!saved || (saved->detail == SAVED_NAME && detail == SYMBOLS_LINES))
		warn_of_problem(table, module, state, cached);
	if (!is_cached && (files->binary || files->debug || (files->changed && !trusted)))
		result->name = NULL;

	const char *name = is_cached ? cached : NULL;
	const char *saved_name = saved ? saved->frames[saved->frame_count - 1].function : NULL;
	if (!name && (!saved_name || name_is_mangled(saved_name)))
		name = module_reader_name(state->reader, result->address);
	if (!name)
		name = intern_or_null(table, saved_name);
	if (name) {
		result->name = name;
	} else if (!result->name) {
		g_autofree char *offset =
			g_strdup_printf("%s+0x%" PRIx64, state->name,
					module_reader_offset(state->reader, result->address));
		result->name = name_intern(table->strings, offset);
	}
}

static void resolve_in_compiled_code(symbols *table, symbol *result)
{
	if (result->name && !name_is_placeholder(result->name) &&
	    symbol_cache_is_trusted(table->cache))
		return;
	if (!table->compiled)
		table->compiled = perf_map_load(table->code, &table->options);
	g_autofree char *name = perf_map_find(table->compiled, result->address - 1);
	if (name)
		result->name = name_intern(table->strings, name);
}

/* module is the one that holds the address, or NULL. */
static void resolve_as_given(symbols *table, const given_name *given, const code_module *module,
			     symbols_detail detail, symbol *result, GArray *frames)
{
	bool has_lines = detail == SYMBOLS_LINES;
	result->frame_count = has_lines ? given->frame_count : 1;
	for (uint32_t i = given->frame_count - result->frame_count; i < given->frame_count; i++) {
		g_autofree char *name = name_from_profile(given->frames[i].function);
		result->name = name_intern(table->strings, *name ? name : "??");
		source_frame frame = { .function = result->name };
		if (has_lines) {
			frame.source = intern_or_null(table, given->frames[i].source);
			frame.line = given->frames[i].line;
		}
		g_array_append_val(frames, frame);
	}
	result->named = !name_is_placeholder(result->name);
	result->made_up = *result->name == '[' && !given->frames[0].source;
	if (!result->made_up)
		result->module =
			module ? module_name(table, module) : intern_or_null(table, given->module);
}

/* Takes a frame whose strings are interned. interpreter is NULL if it is not known. */
static void resolve_as_script(symbols *table, source_frame frame, const code_module *interpreter,
			      symbols_detail detail, symbol *result, GArray *frames)
{
	result->name = frame.function;
	result->module = interpreter ? module_name(table, interpreter) : NULL;
	result->named = result->is_script = true;
	result->frame_count = 1;
	symbol_cache_set(table->cache, result->address, result->name);
	if (detail != SYMBOLS_LINES || !frame.source)
		frame = (source_frame){ .function = frame.function };
	g_array_append_val(frames, frame);
}

/* Returns false if the address, which is in no module, is not in a function of node's or Java's. */
static bool resolve_compiled_script(symbols *table, symbols_detail detail, symbol *result,
				    GArray *frames)
{
	if (table->runtime == JIT_NONE)
		return false;
	source_frame frame;
	if (perf_map_find_script(table->compiled, table->runtime, result->address - 1,
				 table->strings, &frame)) {
		resolve_as_script(table, frame, table->runtime_module, detail, result, frames);
		return true;
	}
	/* Other generated code, such as the JVM's interpreter, is part of the runtime. */
	g_autofree char *stub = perf_map_find(table->compiled, result->address - 1);
	if (stub)
		result->module = module_name(table, table->runtime_module);
	return false;
}

static void append_saved_frames(symbols *table, const saved_call *saved, const symbol *result,
				GArray *frames)
{
	for (uint32_t i = 0; i < saved->frame_count; i++) {
		source_frame frame = saved->frames[i];
		frame.function = i + 1 == saved->frame_count
					 ? result->name
					 : intern_or_null(table, frame.function);
		frame.source = intern_or_null(table, frame.source);
		if (frame.function)
			g_array_append_val(frames, frame);
	}
}

/* Appends the frames from the module's files, unless those that were saved say as much. */
static void append_module_frames(symbols *table, const module_state *state, const symbol *result,
				 GArray *frames)
{
	const saved_call *saved = find_saved(table, state, result->address);
	if (saved && saved->detail == SAVED_WHOLE) {
		append_saved_frames(table, saved, result, frames);
		return;
	}
	size_t first = frames->len;
	bool is_whole = module_reader_frames(state->reader, result->address, result->name, frames);
	const source_frame *found = &g_array_index(frames, source_frame, first);
	size_t count = frames->len - first;
	/* A debug package's DWARF is slow to inflate, so its first reader saves what it found. */
	bool is_unread = saved ? saved->detail == SAVED_NAME
			       : table->code->run_id && module_files_has_installed_debug(
								module_reader_files(state->reader));
	if (is_unread && is_whole && result->named) {
		saved_lines_set(table->saved, state->identity,
				module_reader_offset(state->reader, result->address), found, count,
				SAVED_WHOLE);
	} else if (saved && (saved->frame_count > count ||
			     (saved->frame_count == count && !found->source))) {
		g_array_set_size(frames, first);
		append_saved_frames(table, saved, result, frames);
	}
}

static void resolve_address(symbols *table, symbols_detail detail, symbol *result, GArray *frames)
{
	const code_map *code = table->code;
	const made_up_frame *made_up = symbols_find_made_up(code, result->address);
	const code_module *module = symbols_find_module(code, result->address);
	const given_name *given =
		code->given_names
			? g_hash_table_lookup(code->given_names, GSIZE_TO_POINTER(result->address))
			: NULL;
	if (given) {
		resolve_as_given(table, given, module, detail, result, frames);
		return;
	}
	if (made_up && made_up->source) {
		/* The name is the script's own, so nothing is taken out of it. */
		source_frame frame = { name_intern(table->strings, made_up->name),
				       *made_up->source ? intern_or_null(table, made_up->source)
							: NULL,
				       made_up->line };
		resolve_as_script(table, frame, symbols_find_module(code, made_up->interpreter + 1),
				  detail, result, frames);
		return;
	}
	if (!made_up && !module && resolve_compiled_script(table, detail, result, frames))
		return;
	result->made_up = made_up != NULL;
	result->name = made_up ? name_intern(table->strings, made_up->name)
			       : symbol_cache_get(table->cache, result->address);
	if (!made_up && module)
		resolve_in_module(table, module, detail, result);
	else if (!made_up)
		resolve_in_compiled_code(table, result);
	if (!result->name)
		result->name = name_intern(table->strings, "??");
	result->named = result->made_up || !name_is_placeholder(result->name);
	symbol_cache_set(table->cache, result->address, result->name);

	size_t before = frames->len;
	source_frame only = { .function = result->name };
	if (detail == SYMBOLS_LINES && module && !made_up)
		append_module_frames(table, state_of(table, module), result, frames);
	else
		g_array_append_val(frames, only);
	result->frame_count = frames->len - before;
}

static int compare_addresses(const void *left, const void *right)
{
	const symbol *a = *(symbol *const *)left, *b = *(symbol *const *)right;
	return (a->address > b->address) - (a->address < b->address);
}

bool symbols_resolve(symbols *table, const uint64_t *addresses, size_t count, symbols_detail detail,
		     symbol *resolved, GError **error)
{
	if (table->options.keep && !keep_run(table->code, &table->options, error))
		return false;
	table->options.keep = false;
	if (!table->cache)
		table->cache = symbol_cache_load(table->code, table->strings);
	find_runtime(table);
	if (table->compiled)
		perf_map_reload(table->compiled, table->code, &table->options);
	else if (table->runtime != JIT_NONE)
		table->compiled = perf_map_load(table->code, &table->options);
	if (table->runtime == JIT_NODE)
		perf_map_learn_calls(table->compiled, addresses, count);

	g_autoptr(GPtrArray) order = g_ptr_array_sized_new(count);
	for (size_t i = 0; i < count; i++) {
		resolved[i] = (symbol){ .address = addresses[i] };
		g_ptr_array_add(order, &resolved[i]);
	}
	g_ptr_array_sort(order, compare_addresses);

	int64_t slow_from = g_get_monotonic_time() + PROGRESS_DELAY_MICROSECONDS;
	bool is_slow = false;
	GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(source_frame), count);
	for (size_t i = 0; i < count; i++) {
		if (table->options.progress && i % PROGRESS_STEP == 0 &&
		    g_get_monotonic_time() > slow_from) {
			is_slow = true;
			table->options.progress(PROGRESS_NAME, i, count);
		}
		resolve_address(table, detail, order->pdata[i], frames);
	}
	if (is_slow)
		table->options.progress(PROGRESS_NAME, count, count);

	source_frame *next = (source_frame *)g_array_free(frames, FALSE);
	g_ptr_array_add(table->frame_blocks, next);
	for (size_t i = 0; i < count; i++) {
		symbol *result = order->pdata[i];
		result->frames = next;
		next += result->frame_count;
	}
	/* A profile that has its own names is only read: nothing is left beside it. */
	if (!table->code->given_names || g_hash_table_size(table->code->given_names) == 0)
		symbol_cache_save(table->cache);
	if (table->saved)
		saved_lines_update(table->saved);
	return true;
}
