#include "symbols/symbol_set.h"

#include "base/index_map.h"
#include "base/intern.h"

struct symbol_set {
	symbols_options options;
	symbols_detail detail;
	GArray *symbols;
	/* From a name for a binary or a made-up frame to an index_map of its offsets' numbers. */
	GHashTable *places;
};

static void clear_symbol(void *element)
{
	g_free((void *)((symbol *)element)->frames);
}

static void free_offsets(void *offsets)
{
	index_map_clear(offsets);
	g_free(offsets);
}

symbol_set *symbol_set_new(const symbols_options *options, symbols_detail detail)
{
	symbol_set *set = g_new(symbol_set, 1);
	*set = (symbol_set){ *options, detail, g_array_new(FALSE, TRUE, sizeof(symbol)),
			     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_offsets) };
	set->options.keep = false;
	g_array_set_clear_func(set->symbols, clear_symbol);
	return set;
}

void symbol_set_free(symbol_set *set)
{
	g_array_unref(set->symbols);
	g_hash_table_unref(set->places);
	g_free(set);
}

/* Takes the name. */
static index_map *offsets_named(symbol_set *set, char *name)
{
	index_map *offsets = g_hash_table_lookup(set->places, name);
	if (offsets)
		g_free(name);
	else
		g_hash_table_insert(set->places, name, offsets = g_new0(index_map, 1));
	return offsets;
}

/* Returns the map that an address belongs in, and makes it its key there. by_module is a cache. */
static index_map *locate(symbol_set *set, const code_map *code, index_map **by_module,
			 uint64_t *address)
{
	const made_up_frame *made_up = symbols_find_made_up(code, *address);
	if (made_up && made_up->source) {
		/* Each process numbers its script frames in the order in which it met them. */
		const code_module *interpreter =
			symbols_find_module(code, made_up->interpreter + 1);
		*address = made_up->line;
		return offsets_named(set, g_strjoin("\n", "script", made_up->name, made_up->source,
						    interpreter ? interpreter->path : "", NULL));
	}
	if (made_up)
		return offsets_named(set, g_strconcat("frame ", made_up->name, NULL));
	const code_module *module = symbols_find_module(code, *address);
	if (!module)
		return offsets_named(set, g_strconcat("process ", code->prefix, NULL));

	index_map **offsets = &by_module[module - code->modules];
	if (!*offsets)
		*offsets = offsets_named(
			set, g_strdup_printf(
				     "module %s %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %s",
				     module->build_id ? module->build_id : "-", module->file_offset,
				     module->end - module->start, module->path));
	*address -= module->start;
	return *offsets;
}

static symbol copy_symbol(symbol copy)
{
	source_frame *frames = g_memdup2(copy.frames, copy.frame_count * sizeof(*frames));
	for (uint32_t i = 0; i < copy.frame_count; i++) {
		frames[i].function = intern(frames[i].function);
		frames[i].source = intern(frames[i].source);
	}
	copy.frames = frames;
	copy.name = intern(copy.name);
	copy.module = intern(copy.module);
	copy.module_path = intern(copy.module_path);
	return copy;
}

bool symbol_set_add(symbol_set *set, const code_map *code, const uint64_t *addresses, size_t count,
		    uint32_t *numbers, GError **error)
{
	g_autofree index_map **by_module = g_new0(index_map *, code->module_count);
	g_autoptr(GArray) unseen = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (size_t i = 0; i < count; i++) {
		uint64_t key = addresses[i];
		index_map *offsets = locate(set, code, by_module, &key);
		numbers[i] = index_map_get(offsets, key);
		if (numbers[i] == INDEX_NONE) {
			numbers[i] = set->symbols->len + unseen->len;
			index_map_set(offsets, key, numbers[i]);
			g_array_append_val(unseen, addresses[i]);
		}
	}
	if (unseen->len == 0)
		return true;

	g_autoptr(symbols) table = symbols_new(code, &set->options);
	g_autofree symbol *resolved = g_new0(symbol, unseen->len);
	if (!symbols_resolve(table, (const uint64_t *)unseen->data, unseen->len, set->detail,
			     resolved, error))
		return false;
	for (size_t i = 0; i < unseen->len; i++) {
		symbol copy = copy_symbol(resolved[i]);
		g_array_append_val(set->symbols, copy);
	}
	return true;
}

symbol symbol_set_get(const symbol_set *set, uint32_t number)
{
	return g_array_index(set->symbols, symbol, number);
}
