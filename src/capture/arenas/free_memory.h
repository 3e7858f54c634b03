#include "capture/arenas/arenas.h"
#include "capture/arenas/page_cover.h"

/* Start with a zeroed one. Using it again reuses its memory. */
typedef struct {
	glibc_arenas arenas;
	page_cover cover;
} free_memory_scratch;

/* What a search may cost. A read is one or two system calls, and serves the chunks of one page. */
typedef struct {
	bool (*may_read)(uint64_t reads_so_far);
	uint64_t hole_reads; /* The most to spend on chunks that only add to hole_bytes. */
} free_memory_budget;

/* Fills space->heap_free. Call it after address_space_partition(). */
void free_memory_find(address_space *space, free_memory_scratch *scratch,
		      free_memory_budget budget);

/* Likewise sets only thread_top_bytes, which takes a few reads for each arena. */
void free_memory_find_tops(address_space *space, free_memory_scratch *scratch,
			   free_memory_budget budget);
