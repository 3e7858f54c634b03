#include "run/parse/foreign_exported.h"

static const char *name_at(const foreign_profile *contents, const foreign_stack *stack,
			   size_t depth)
{
	const given_name *name = g_hash_table_lookup(
		contents->given_names, GSIZE_TO_POINTER(foreign_frames(contents, stack)[depth]));
	return name ? name->frames[0].function : "";
}

/* Memory with no stack is exported under a frame [KIND], and below it its file or its thread. */
static bool has_real_stack(const foreign_profile *contents, const foreign_stack *stack,
			   memory_kind kind)
{
	g_autofree char *bracketed = g_strdup_printf("[%s]", kind_name(kind));
	return stack->depth > 2 ||
	       (stack->depth > 0 &&
		!g_str_equal(name_at(contents, stack, stack->depth - 1), bracketed));
}

static void add_piece(dump *loaded, dump_piece piece)
{
	bool has_path = piece.kind != KIND_STACK && (*piece.text == '/' || *piece.text == '[');
	dump_mapping mapping = { .permissions = "????", .path = has_path ? piece.text : "" };
	piece.mapping = loaded->mappings->len;
	g_array_append_val(loaded->mappings, mapping);
	g_array_append_val(loaded->pieces, piece);
}

void exported_add_sample(dump *loaded, foreign_stack stack, memory_kind kind)
{
	const foreign_profile *contents = loaded->foreign;
	dump_piece piece = { .kind = kind,
			     .size = { stack.live.bytes + stack.untouched_bytes, stack.live.bytes },
			     .text = "" };
	stack.is_mmap = kind != KIND_HEAP && kind != KIND_HEAP_SLACK;
	if (stack.is_mmap && !has_real_stack(contents, &stack, kind)) {
		if (stack.depth == 2)
			piece.text = name_at(contents, &stack, 0);
		add_piece(loaded, piece);
		return;
	}

	if (kind == KIND_HEAP_SLACK) {
		stack.slack_bytes = stack.live.bytes;
		stack.live.bytes = stack.untouched_bytes = 0;
	} else if (stack.is_mmap && piece.size.virtual_bytes > 0) {
		piece.has_bucket = true;
		piece.bucket_id = foreign_bucket_id(contents, &stack);
		add_piece(loaded, piece);
	}
	g_array_append_val(contents->stacks, stack);
}

static void add_extent(extent *sum, extent part)
{
	sum->virtual_bytes += part.virtual_bytes;
	sum->resident_bytes += part.resident_bytes;
}

void exported_finish(dump *loaded)
{
	dump_piece allocator = { .kind = KIND_HEAP_OTHER,
				 .has_bucket = true,
				 .bucket_id = FORMAT_BUCKET_ALLOCATOR,
				 .text = "" };
	for (size_t i = 0; i < loaded->rows->len; i++)
		if (g_array_index(loaded->rows, dump_row, i).bucket_id == FORMAT_BUCKET_ALLOCATOR)
			allocator.size = g_array_index(loaded->rows, dump_row, i).live;
	add_piece(loaded, allocator);
	loaded->has_regions = true;

	dump_stats *stats = &loaded->stats;
	for (size_t i = 0; i < loaded->pieces->len; i++) {
		const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		if (!piece->has_bucket)
			add_extent(&stats->nonprofiled_total, piece->size);
		if (piece->kind == KIND_PROFILER)
			loaded->meta.profiler_bytes += piece->size.resident_bytes;
	}
	add_extent(&stats->total, stats->nonprofiled_total);
	stats->nonprofiled[MAPPING_ANONYMOUS] = stats->nonprofiled_total;
	stats->by_class[MAPPING_ANONYMOUS] = stats->total;
	loaded->meta.total_bytes = stats->total.resident_bytes;
}
