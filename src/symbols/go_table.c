#include "symbols/go_table.h"

#include "capture/go/binary.h"
#include "symbols/names.h"

enum {
	INLINE_DEPTH_LIMIT = 64
};

struct go_table {
	go_binary binary;
};

go_table *go_table_new(const elf_file *file)
{
	g_autofree go_table *table = g_new(go_table, 1);
	return file && go_binary_open(&table->binary, file->fd) && table->binary.release
		       ? g_steal_pointer(&table)
		       : NULL;
}

bool go_table_frames(go_table *table, uint64_t address, GStringChunk *strings, GArray *frames)
{
	size_t count = 0;
	for (go_frame found; address && count < INLINE_DEPTH_LIMIT &&
			     go_binary_describe(&table->binary, address, &found);
	     address = found.inlined_at, count++) {
		source_frame frame = { name_intern(strings, found.function),
				       *found.source
					       ? g_string_chunk_insert_const(strings, found.source)
					       : NULL,
				       found.line };
		g_array_append_val(frames, frame);
	}
	return count > 0;
}
