#include "analysis/policy/modules.h"

static void clear_holding(void *element)
{
	holding *held = element;
	g_free(held->function);
	g_free(held->source);
}

static void module_usage_free(void *element)
{
	module_usage *module = element;
	g_free(module->label);
	g_free(module->expression);
	g_array_unref(module->holdings);
	g_free(module);
}

static module_usage *module_usage_new(const char *file_name, GHashTable *parts)
{
	g_autofree char *name = g_utf8_make_valid(file_name, -1);
	const char *dot = strchrnul(name + (*name == '.'), '.'), *end = dot;
	while (end > name && g_ascii_isdigit(end[-1]))
		end--;
	bool has_version = end < dot && end > name + 1 && end[-1] == '-';

	module_usage *module = g_new0(module_usage, 1);
	module->label = g_strndup(name, (has_version ? end - 1 : dot) - name);
	g_autofree char *escaped = g_regex_escape_string(module->label, -1);
	module->expression =
		g_strconcat(escaped, has_version ? "-\\d+" : "", *dot ? "\\..*" : "", NULL);
	module->is_library = strstr(name, ".so") != NULL;
	module->holdings = g_array_new(FALSE, FALSE, sizeof(holding));
	g_array_set_clear_func(module->holdings, clear_holding);
	module->parts = parts;
	return module;
}

static char *valid_copy(const char *text)
{
	return text ? g_utf8_make_valid(text, -1) : NULL;
}

static void add_entry(module_usage *module, index_map *places, const ledger_entry *entry,
		      owner_frame owner)
{
	memory_kind kind = entry->kind == KIND_HEAP_SLACK ? KIND_HEAP : entry->kind;
	uint64_t key = (uint64_t)kind << 56 | (uintptr_t)owner.frame;
	if (index_map_get(places, key) == INDEX_NONE) {
		index_map_set(places, key, module->holdings->len);
		holding added = {
			.function = valid_copy(owner.address->named ? owner.frame->function : NULL),
			.source = valid_copy(owner.frame->source),
			.is_script = owner.address->is_script,
			.kind = kind,
		};
		g_array_append_val(module->holdings, added);
	}
	g_array_index(module->holdings, holding, index_map_get(places, key)).resident_bytes +=
		entry->resident_bytes;
	module->resident_bytes += entry->resident_bytes;
}

/*
 * One call of mmap with many owners is an allocator's, and those owners only happened to make it
 * grow. sites gives the first owner of each call.
 */
static bool is_shared_mapping(GHashTable *sites, call_stack stack, const char *function)
{
	const symbol *site = call_stack_symbol(stack, 0);
	const char *first = g_hash_table_lookup(sites, site);
	if (!first)
		g_hash_table_insert(sites, (symbol *)site, (char *)function);
	return first && first != function;
}

static void fill_chains(const module_usage *module)
{
	for (size_t i = 0; i < module->holdings->len; i++) {
		holding *held = &g_array_index(module->holdings, holding, i);
		parts_join(module, held, PART_MODULE, LEVEL_MODULE, module->label, NULL);
		if (held->kind == KIND_FILE || (held->kind == KIND_MMAP && module->has_arenas))
			parts_join(module, held, PART_MAPPING, LEVEL_MAPPING,
				   held->kind == KIND_FILE ? "files" : "arenas",
				   kind_name(held->kind));
	}
	parts_by_package(module);
	parts_by_source(module);
	parts_by_function(module);
}

static int compare_modules(const void *a, const void *b)
{
	const module_usage *left = *(module_usage *const *)a, *right = *(module_usage *const *)b;
	return (left->resident_bytes < right->resident_bytes) -
	       (left->resident_bytes > right->resident_bytes);
}

GPtrArray *modules_collect_usage(const memory_ledger *ledger, GHashTable *parts)
{
	GPtrArray *modules = g_ptr_array_new_with_free_func(module_usage_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
	g_auto(index_map) places = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		const bucket_facts *facts = profile_facts(ledger->profile, entry->bucket);
		if (!facts->module || !entry->resident_bytes)
			continue;
		module_usage *module = g_hash_table_lookup(by_name, facts->module);
		if (!module) {
			module = module_usage_new(facts->module, parts);
			g_ptr_array_add(modules, module);
			g_hash_table_insert(by_name, (char *)facts->module, module);
		}
		add_entry(module, &places, entry, facts->owner);
		if (entry->kind == KIND_MMAP)
			module->has_arenas |= is_shared_mapping(
				sites, profile_stack(ledger->profile, entry->bucket),
				facts->function);
	}
	g_ptr_array_sort(modules, compare_modules);
	for (size_t i = 0; i < modules->len; i++)
		fill_chains(modules->pdata[i]);
	return modules;
}
