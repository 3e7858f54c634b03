#include "cli/why_heaps.h"

#include "format/mimalloc.h"
#include "format/pymalloc.h"
#include "run/parse/dump.h"

enum {
	MOST_HEAPS = 8,
	LEAST_HEAP_BYTES = 1 << 20,
};

/* The largest heap is read whatever its size, and the others until they come to this. */
#define MOST_BYTES (UINT64_C(2) << 30)

typedef struct {
	pid_t pid;
	uint64_t size_bytes;
} candidate;

/* Returns the size of the heaps whose blocks can be listed from outside. */
static uint64_t readable_bytes(const dump *loaded)
{
	bool has_glibc = g_strcmp0(loaded->meta.allocator, "glibc") == 0;
	uint64_t size_bytes = 0;
	for (size_t i = 0; i < loaded->pieces->len; i++) {
		const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		if (piece->kind == KIND_HEAP_OTHER &&
		    (has_glibc || g_str_equal(piece->text, PYMALLOC_NAME) ||
		     g_str_equal(piece->text, MIMALLOC_OF_PYTHON)))
			size_bytes += piece->size.resident_bytes;
	}
	return size_bytes;
}

static int compare_candidates(const void *a, const void *b)
{
	uint64_t left = ((const candidate *)a)->size_bytes,
		 right = ((const candidate *)b)->size_bytes;
	return (left < right) - (left > right);
}

GArray *why_heaps_choose(const GPtrArray *paths)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(candidate));
	for (size_t i = 0; i < paths->len; i++) {
		g_autoptr(dump) loaded = dump_load(paths->pdata[i], DUMP_WHOLE, NULL);
		if (loaded)
			g_array_append_vals(
				all,
				&(candidate){ (pid_t)loaded->meta.pid, readable_bytes(loaded) }, 1);
	}
	g_array_sort(all, compare_candidates);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	uint64_t sum_bytes = 0;
	for (size_t i = 0; i < MIN(all->len, MOST_HEAPS); i++) {
		const candidate *one = &g_array_index(all, candidate, i);
		sum_bytes += one->size_bytes;
		if (one->size_bytes >= LEAST_HEAP_BYTES && (i == 0 || sum_bytes <= MOST_BYTES))
			g_array_append_val(pids, one->pid);
	}
	return pids;
}
