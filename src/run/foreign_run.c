#include "run/foreign_run.h"

#include "run/parse/foreign.h"

static bool overlaps_any(const GArray *modules, const code_module *module)
{
	for (size_t i = 0; i < modules->len; i++) {
		const code_module *known = &g_array_index(modules, code_module, i);
		if (known->start < module->end && module->start < known->end)
			return true;
	}
	return false;
}

/* An export has each context as one path, so none of these has a parent. */
static uint32_t find_context(name_table *names, GHashTable *ids, const char *path)
{
	if (path && !g_hash_table_contains(ids, path)) {
		named_context added = { .depth = 1, .label = path };
		g_hash_table_insert(ids, (char *)path, GUINT_TO_POINTER(names->contexts->len));
		g_array_append_val(names->contexts, added);
	}
	return GPOINTER_TO_UINT(g_hash_table_lookup(ids, path));
}

static void add_tags(name_table *names, const foreign_profile *contents)
{
	g_autoptr(GHashTable) context_ids = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < contents->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(contents, i);
		bucket_tags tags = { stack->thread, stack->pool,
				     find_context(names, context_ids, stack->context) };
		if (!tags.thread && !tags.pool && !tags.context)
			continue;
		index_map_set(&names->tags_by_bucket_id, stack->bucket_id, names->tags->len);
		g_array_append_val(names->tags, tags);
	}
}

/* Moves the names of addresses that the run does not know yet. */
static void take_given_names(code_map *code, GHashTable *given_names)
{
	if (!code->given_names) {
		code->given_names = g_hash_table_ref(given_names);
		return;
	}
	GHashTableIter next;
	void *address, *name;
	for (g_hash_table_iter_init(&next, given_names);
	     g_hash_table_iter_next(&next, &address, &name);) {
		if (g_hash_table_contains(code->given_names, address))
			continue;
		g_hash_table_iter_steal(&next);
		g_hash_table_insert(code->given_names, address, name);
	}
}

static bool add_dump(run *files, size_t index, GError **error)
{
	g_autoptr(dump) loaded = run_load_dump(files, index, error);
	if (!loaded || !loaded->foreign)
		return loaded != NULL;

	const foreign_profile *contents = loaded->foreign;
	for (size_t i = 0; i < contents->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(contents, i);
		if (foreign_is_live(stack) &&
		    buckets_find(files->buckets, stack->bucket_id) == INDEX_NONE)
			buckets_add(files->buckets, stack->bucket_id, stack->is_mmap,
				    foreign_frames(contents, stack), stack->depth);
	}
	for (size_t i = 0; i < contents->modules->len; i++) {
		code_module module = g_array_index(contents->modules, code_module, i);
		if (overlaps_any(files->names->modules, &module))
			continue;
		module.path = g_strdup(module.path);
		module.build_id = g_strdup(module.build_id);
		g_array_append_val(files->names->modules, module);
	}
	add_tags(files->names, contents);
	take_given_names(&files->code, contents->given_names);
	if (!files->maps_text)
		files->maps_text = g_strdup(contents->maps_text->str);
	return true;
}

bool foreign_load_series(run *files, GError **error)
{
	made_up_frame allocator = { .address = FOREIGN_ALLOCATOR_ADDRESS,
				    .name = g_string_chunk_insert(files->names->strings,
								  FORMAT_FRAME_ALLOCATOR) };
	g_array_append_val(files->names->made_up, allocator);

	/* Where two libraries had one address in turn, that of the chosen dump wins. */
	if (!add_dump(files, files->chosen, error))
		return false;
	for (size_t i = 0; i < files->dumps->len; i++)
		if (i != files->chosen && !run_dump_at(files, i)->damage &&
		    !add_dump(files, i, error))
			return false;
	return true;
}

bool foreign_load_history(run *files, GError **error)
{
	g_autoptr(dump) loaded = run_load_dump(files, files->chosen, error);
	if (!loaded || !loaded->foreign)
		return loaded != NULL;

	history *past = files->history;
	past->lacks_temporary = true;
	for (size_t i = 0; i < loaded->foreign->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(loaded->foreign, i);
		if (!stack->allocated.blocks || stack->bucket_id == FORMAT_BUCKET_ALLOCATOR)
			continue;
		history_stack added = { stack->bucket_id,
					stack->is_mmap ? HISTORY_MMAP : HISTORY_MALLOC,
					INDEX_NONE,
					{ stack->allocated.blocks, stack->allocated.bytes,
					  .temporary = 0 } };
		const uint64_t *frames = foreign_frames(loaded->foreign, stack);
		for (uint32_t depth = 1; depth <= stack->depth; depth++) {
			history_node node = { frames[stack->depth - depth], added.node, depth };
			added.node = past->nodes->len;
			g_array_append_val(past->nodes, node);
		}
		index_map_set(&past->stacks_by_bucket_id, added.bucket_id, past->stacks->len);
		g_array_append_val(past->stacks, added);
		past->sum += added.allocated.blocks + added.allocated.bytes;
	}
	return true;
}
