/*
 * A process's address space at one moment: its mappings, which of their pages are resident, and a
 * partition of the mappings into pieces, each of one kind of memory. To fill one, call in order:
 *
 *   address_space_read_mappings(), address_space_claim() any number of times,
 *   address_space_read_residency(), address_space_partition()
 *
 * The process may run on meanwhile; what it unmaps then counts as not resident. None of this calls
 * malloc. It uses static buffers, so only one thread may be at it at a time.
 */
#pragma once

#include "capture/proc/memory_reader.h"
#include "capture/sys/arena.h"
#include "capture/sys/vector.h"
#include "format/format.h"
#include "format/kind.h"

#include <sys/types.h>

/* The allocator's memory has this kind until the live blocks split it into the heap kinds. */
#define KIND_ALLOCATOR KIND_HEAP_OTHER

/* The process to read, and the descriptors to read it through. The caller owns them. */
typedef struct {
	int proc;         /* A descriptor of /proc. */
	char process[24]; /* The process's folder in /proc: "self", or its pid. */
	char thread[24];  /* The folder of a live thread; an ended main thread shows no mappings. */
	bool is_own;      /* It is the caller's own process. */
	int pagemap;      /* A descriptor of the page map, or a negative error number. */
	bool avoids_scan; /* Read the page map as on kernels that lack PAGEMAP_SCAN. */
	/* Avoid smaps if a mapping may have so many resident bytes, given RSS now; 0 for never. */
	uint64_t smaps_limit_bytes, rss_bytes;
	void (*between_steps)(void); /* May be NULL. The reader can rest in it. */
	saved_memory *saved; /* What the partition reads in place of the process, or NULL. */
} address_space_target;

/* One entry of /proc/PID/smaps. */
typedef struct {
	uintptr_t start, end;
	uint64_t offset, device, inode;
	uint64_t rss_bytes, swap_bytes, pss_bytes, swap_pss_bytes, private_bytes;
	uint64_t huge_bytes, lazy_free_bytes, locked_bytes;
	uint64_t unplaced_bytes; /* Counted by the kernel but not in the page map: swapped shmem. */
	uint32_t line, path;     /* Offsets for address_space_text(). */
	char permissions[5];
	bool is_unforked; /* A forked child lacks it, or finds it empty. */
	bool is_hugetlb;  /* Its pages are in none of the sizes above. */
} mapping;

static inline bool mapping_has_content(const mapping *area)
{
	return area->rss_bytes || area->swap_bytes || area->is_hugetlb;
}

/* Shares of a page are counted in these parts of a byte, so that rounding adds no bias. */
enum {
	SHARE_ONE = 1 << 16
};

/*
 * Of some resident bytes, those that are mapped more than once, and the process's share of those.
 */
typedef struct {
	uint64_t shared_parts, pss_parts;
} sharing;

/* Resident pages that are shared. The kernel gives the share only as an average over a mapping. */
typedef struct {
	uintptr_t start, end;
	sharing per_byte;
	uint64_t mapping; /* An index into the mappings. */
} shared_range;

static inline void sharing_add(sharing *sum, sharing per_byte, uint64_t size_bytes)
{
	sum->shared_parts += per_byte.shared_parts * size_bytes;
	sum->pss_parts += per_byte.pss_parts * size_bytes;
}

/* The source of a claim. Where claims overlap, the one in the earlier layer wins. */
typedef enum {
	LAYER_PROFILER,   /* dmprof's own memory. */
	LAYER_STACKS,     /* The stacks of threads whose start was seen. */
	LAYER_MAPPED,     /* Ranges that passed a hook; these must be claimed in address order. */
	LAYER_RECOGNIZED, /* What recognize.h finds by its content. */
	LAYER_NAMED,      /* A runtime's areas. They also name what passed a hook. */
	LAYER_COUNT,
} claim_layer;

/* A statement that a range of addresses is of one kind, and has one owner. */
typedef struct {
	uintptr_t start, end;
	memory_kind kind;
	uint32_t bucket;
	/* A module's path, or a thread's or mapping's name, for address_space_text(); 0 is "". */
	uint32_t owner;
	/* In LAYER_MAPPED, an anonymous claim on a mapped file is ignored as stale. */
	bool is_file;
	bool is_unreserved; /* It was mapped with MAP_NORESERVE, as some allocators' heaps are. */
	bool is_built_in;   /* It is a built-in allocator's, which the owner names. */
} claim;

/* A stretch of one mapping that has one kind and one owner. */
typedef struct {
	uintptr_t start, end;
	uint64_t resident_bytes;
	/* Pages with live blocks on them, which are the allocator's whatever the piece's kind. */
	uint64_t taken_virtual, taken_resident;
	sharing shared, taken_shared; /* Of resident_bytes, and of taken_resident. */
	/* Bytes that the program's own pools have handed out from this piece. */
	uint64_t pooled_virtual, pooled_resident;
	memory_kind kind;
	uint32_t bucket, owner; /* As in the claim. */
	uint32_t mapping;       /* An index into the mappings. */
	bool is_unreserved;     /* As in the claim. */
	bool continues;         /* The same claim also made the piece before this one. */
	bool is_built_in;       /* As in the claim. */
	bool passed_hook;       /* A hook saw it being mapped, and gave its claim a bucket. */
} piece;

/* Returns the sharing of the part of a piece that no live block lies on. */
static inline sharing piece_kept_sharing(const piece *part)
{
	const sharing *all = &part->shared, *taken = &part->taken_shared;
	return (sharing){ all->shared_parts > taken->shared_parts
				  ? all->shared_parts - taken->shared_parts
				  : 0,
			  all->pss_parts > taken->pss_parts ? all->pss_parts - taken->pss_parts
							    : 0 };
}

/* What glibc's lists show to be free; see glibc/free_memory.h. */
typedef struct {
	free_search reach;
	/* Of the allocator's pages that hold no byte of any block. */
	uint64_t virtual_bytes, resident_bytes;
	sharing shared;
	uint64_t hole_bytes; /* The free bytes of its other pages. */
	uint64_t pool_bytes; /* Of resident_bytes, those in pymalloc's empty pools. */
	/* Resident bytes in the top chunks of threads' arenas. It is set whatever the reach. */
	uint64_t thread_top_bytes;
} free_memory;

/* Start with a zeroed one. Mappings, resident ranges and pieces are in address order. */
typedef struct {
	address_space_target target;
	memory_reader memory; /* Open only while a step reads the memory. */
	VECTOR(char) text;
	VECTOR(mapping) mappings;
	VECTOR(claim) layers[LAYER_COUNT];
	VECTOR(address_range) resident; /* Pages that are in RAM or in swap. */
	/* The mappings that smaps last showed with MAP_NORESERVE. A dump may do without smaps. */
	VECTOR(address_range) unreserved;
	VECTOR(shared_range) shared;
	VECTOR(shared_range) by_file; /* Scratch space. */
	VECTOR(piece) pieces;
	free_memory heap_free;
	uint64_t rss_bytes, swap_bytes; /* The kernel's own sums. */
	address_range
		mapped_block;   /* What is left to claim of the last large block that was found. */
	uint64_t probed_pages;  /* How many pages have been searched for a block's header. */
	const char *warning;    /* Why the result is less exact than usual, or NULL. */
	const char *caveat;     /* The same, for what is not worth a message on stderr. */
	bool is_guessed;        /* The resident ranges are only of the right size. */
	bool ran_out;           /* Memory ran out, so the result must not be used. */
	bool has_avoided_smaps; /* The mappings' sizes are from the page map; see page_counts.c. */
	uint64_t rss_outside_largest_bytes; /* Of all mappings but the one with the most. */
	struct {
		uint64_t share; /* The process's share of a shared byte, on average. */
		bool was_plain; /* Hardly any page was shared, and none was huge or lazily freed. */
	} last_smaps;
} address_space;

/* Empties space, keeping its memory. */
void address_space_empty(address_space *space);

/* Empties space, and lists the mappings. Returns an error number, or 0. */
int address_space_read_mappings(address_space *space, const address_space_target *target);

/* Adds a claim for the partition to follow. An empty range is ignored. */
void address_space_claim(address_space *space, claim_layer layer, claim claimed);

/* Finds the resident pages of every mapping, from the page map. */
void address_space_read_residency(address_space *space);

/* Moves *page to the first page in RAM before end, or to end. False if the kernel cannot tell. */
bool address_space_skip_untouched(const address_space *space, uintptr_t *page, uintptr_t end);

/* Finds which resident pages are shared. address_space_read_residency() calls it. */
void address_space_read_sharing(address_space *space);

/* Returns the sharing of the resident bytes from start to end. */
sharing address_space_sharing(const address_space *space, uintptr_t start, uintptr_t end);

/*
 * Returns the resident bytes that are counted again because the process maps them more than once.
 */
uint64_t address_space_mapped_again_bytes(address_space *space);

/* Cuts every mapping into pieces along the claims, and gives a kind to what nobody claimed. */
void address_space_partition(address_space *space);

/* Call it in each turn of a loop that makes system calls. */
static inline void address_space_step(const address_space *space)
{
	if (space->target.between_steps)
		space->target.between_steps();
}

/* Keeps a copy of a string, and returns its offset for address_space_text(). */
uint32_t address_space_keep_text(address_space *space, const char *text, size_t length);

/* Returns a kept string. The pointer is good until the next string is kept. */
static inline const char *address_space_text(const address_space *space, uint32_t offset)
{
	return space->text.items + offset;
}

/*
 * Keeps the name of a thread, or of the main thread for 0. Returns its offset; 0 if it has ended.
 */
uint32_t address_space_thread_name(address_space *space, pid_t tid);

/* Whether the page at an address is in RAM, so that reading it changes nothing. */
bool address_space_is_in_ram(address_space *space, uintptr_t address);

/*
 * Return the index of the first resident range, shared range or piece that ends after address; or
 * the count.
 */
size_t address_space_resident_after(const address_space *space, uintptr_t address);
size_t address_space_shared_after(const address_space *space, uintptr_t address);
size_t address_space_piece_after(const address_space *space, uintptr_t address);

/* Returns the mapping that holds an address, or NULL. */
const mapping *address_space_mapping_at(const address_space *space, uintptr_t address);

/* Returns how many of the bytes from start to end are resident. */
uint64_t address_space_resident_bytes(const address_space *space, uintptr_t start, uintptr_t end);
