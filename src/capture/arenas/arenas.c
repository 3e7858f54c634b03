#include "capture/arenas/arenas.h"

#include "capture/glibc/malloc.h"
#include "capture/sys/system.h"

#include <string.h>

static bool is_arena(const arena_lists *lists, uintptr_t arena)
{
	for (size_t bin = 0; bin < BIN_COUNT; bin++)
		for (size_t way = 0; way < 2; way++)
			if (!lists->bins[bin].to[way] ||
			    lists->bins[bin].to[way] % sizeof(uint64_t))
				return false;
	/* If another empty bin follows, this is only the middle of one. */
	return lists->top &&
	       lists->bin_map[0] != bin_address(arena, BIN_COUNT - 1) + sizeof(chunk_links);
}

/* A damaged core may claim terabytes of data, which are too many pages to try one by one. */
static uintptr_t next_resident(const address_space *space, uintptr_t start, uintptr_t end)
{
	size_t next = address_space_resident_after(space, start);
	return next < space->resident.count ? larger(start, space->resident.items[next].start)
					    : end;
}

/* An arena is known by its last bin, which is always empty and so points to itself. */
static bool find_between(glibc_arenas *found, memory_window *window, uintptr_t start, uintptr_t end)
{
	static arena_lists lists;
	for (uintptr_t address = start; address < end; address += sizeof(uint64_t)) {
		uintptr_t arena = address - offsetof(arena_lists, bins[BIN_COUNT - 1]), word;
		if (!window_read(window, address, &word, sizeof(word))) {
			address = next_resident(window->space, page_floor(address) + page_size(),
						end) -
				  sizeof(word);
		} else if (word == bin_address(arena, BIN_COUNT - 1) &&
			   window_read(window, arena, &lists, sizeof(lists)) &&
			   is_arena(&lists, arena)) {
			/*
			 * A thread's arena begins at start, and a lone main arena at its own next.
			 */
			uintptr_t lead_bytes = arena - (start % page_size() ? start : lists.next);
			found->have_fast_bins &= lead_bytes >= FAST_BIN_COUNT * sizeof(word);
			return lists.top == bin_address(arena, UNSORTED_BIN) ||
			       VECTOR_PUSH(&found->lists, arena);
		}
	}
	return false;
}

/* The main arena is in libc's data; a static program has it in its own, which comes first. */
static void find_main(glibc_arenas *found, memory_window *window)
{
	const address_space *space = window->space;
	const piece *first_data = NULL;
	bool has_libc = false;
	for (const piece *part = space->pieces.items;
	     part < space->pieces.items + space->pieces.count; part++) {
		const mapping *area = &space->mappings.items[part->mapping];
		if (part->kind != KIND_BINARY || area->permissions[1] != 'w' || !area->inode)
			continue;
		first_data = first_data ?: part;
		if (path_is_libc(address_space_text(space, part->owner))) {
			has_libc = true;
			found->are_all |= find_between(found, window, part->start, part->end);
		}
	}
	if (!has_libc && first_data)
		found->are_all = find_between(found, window, first_data->start, first_data->end);
}

void glibc_arenas_find(glibc_arenas *found, memory_window *window)
{
	found->lists.count = 0;
	found->are_all = false;
	found->have_fast_bins = true;
	find_main(found, window);

	/*
	 * Each heap of a thread's arena begins with the arena's address, which is in the first
	 * heap.
	 */
	for (size_t i = 0; i < window->space->pieces.count; i++) {
		const piece *part = &window->space->pieces.items[i];
		uintptr_t arena;
		if (part->kind == KIND_ALLOCATOR && !part->is_built_in &&
		    part->start % SMALL_ARENA_BYTES == 0 &&
		    window_read(window, part->start, &arena, sizeof(arena)) &&
		    arena - part->start < page_size())
			found->are_all &=
				find_between(found, window, arena, part->start + page_size());
	}
}
