#include "run/foreign/run.h"

#include "run/foreign/foreign.h"

static bool overlaps_any(const GArray *modules, const code_module *module)
{
	for (size_t i = 0; i < modules->len; i++) {
		const code_module *known = &g_array_index(modules, code_module, i);
		if (known->start < module->end && module->start < known->end)
			return true;
	}
	return false;
}

static bool add_dump(run *files, size_t index, GError **error)
{
	g_autoptr(dump) loaded = run_load_dump(files, index, error);
	if (!loaded || !loaded->foreign)
		return loaded != NULL;

	const foreign_profile *contents = loaded->foreign;
	for (size_t i = 0; i < contents->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(contents, i);
		if ((stack->live.blocks || stack->live.bytes) &&
		    buckets_find(files->buckets, stack->bucket_id) == INDEX_NONE)
			buckets_add(files->buckets, stack->bucket_id, stack->is_mmap,
				    foreign_frames(contents, stack), stack->depth);
	}
	for (size_t i = 0; i < contents->modules->len; i++) {
		code_module module = g_array_index(contents->modules, code_module, i);
		if (overlaps_any(files->names->modules, &module))
			continue;
		module.path = g_strdup(module.path);
		g_array_append_val(files->names->modules, module);
	}
	if (!files->maps_text)
		files->maps_text = g_strdup(contents->maps_text->str);
	return true;
}

bool foreign_load_series(run *files, GError **error)
{
	made_up_frame allocator = { FOREIGN_ALLOCATOR_ADDRESS,
				    g_string_chunk_insert(files->names->strings,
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
	for (size_t i = 0; i < loaded->foreign->stacks->len; i++) {
		const foreign_stack *stack = foreign_stack_at(loaded->foreign, i);
		if (!stack->allocated.blocks || stack->bucket_id == FORMAT_BUCKET_ALLOCATOR)
			continue;
		history_stack added = { stack->bucket_id,
					stack->is_mmap ? HISTORY_MMAP : HISTORY_MALLOC, INDEX_NONE,
					stack->allocated.blocks, stack->allocated.bytes };
		const uint64_t *frames = foreign_frames(loaded->foreign, stack);
		for (uint32_t depth = 1; depth <= stack->depth; depth++) {
			history_node node = { frames[stack->depth - depth], added.node, depth };
			added.node = past->nodes->len;
			g_array_append_val(past->nodes, node);
		}
		index_map_set(&past->stacks_by_bucket_id, added.bucket_id, past->stacks->len);
		g_array_append_val(past->stacks, added);
		past->sum += added.allocated_blocks + added.allocated_bytes;
	}
	return true;
}
