#include "capture/space/ruby_heap.h"

#include "capture/sys/system.h"
#include "format/ruby.h"

#include <string.h>

enum {
	/* A page is aligned to its size, which is the smaller in 3.1 and the larger since. */
	SMALL_PAGE_BYTES = 16 << 10,
	LARGE_PAGE_BYTES = 64 << 10,
	SLOT_GRAIN_BYTES = 40,
	/* Young arrays and hashes have their contents in the blocks of the transient heap. */
	TRANSIENT_BLOCK_BYTES = 32 << 10,
	TRANSIENT_MAGIC = 0xfeab,
	BATCH_COUNT = 64
};

/* The first bytes of a page, or of a transient block. */
typedef struct {
	union {
		uintptr_t record;
		struct {
			uint16_t used_bytes, last_marked;
		};
	};
	uintptr_t next_block;
	uint16_t magic; /* Of a block's first item, once it has had one. */
} page_head;

/* The start of the record that Ruby keeps for each page in malloc's heap. */
typedef struct {
	uint16_t slot_bytes, slot_count;
	uintptr_t others[3];
	uintptr_t start; /* The first slot, or since 3.4 the page. */
} page_record;

typedef struct {
	address_space *space;
	bool has_transient_heap;
	claim run; /* The last pages that were found, which the next may extend. */
	size_t count;
	uintptr_t starts[BATCH_COUNT];
} page_search;

/* Returns the size of the page at start, or 0 if the record is not that of one there. */
static size_t page_bytes(const page_record *record, uintptr_t start)
{
	size_t used_bytes = (size_t)record->slot_bytes * record->slot_count;
	/* Since 3.4 an empty page has no slots. */
	size_t size_bytes =
		used_bytes && used_bytes <= SMALL_PAGE_BYTES ? SMALL_PAGE_BYTES : LARGE_PAGE_BYTES;
	bool fits = used_bytes ? record->slot_bytes % SLOT_GRAIN_BYTES == 0 &&
					 size_bytes - used_bytes <= (size_t)3 * record->slot_bytes
			       : !record->slot_count;
	return fits && start % size_bytes == 0 && record->start - start <= 2U * record->slot_bytes
		       ? size_bytes
		       : 0;
}

static bool is_transient_block(const page_head *head, uintptr_t start)
{
	return (head->magic == TRANSIENT_MAGIC || head->last_marked == UINT16_MAX) &&
	       head->used_bytes < TRANSIENT_BLOCK_BYTES &&
	       (start | head->next_block) % TRANSIENT_BLOCK_BYTES == 0;
}

static void add_page(page_search *search, uintptr_t start, size_t size_bytes)
{
	if (!size_bytes || start < search->run.end)
		return;
	if (start != search->run.end) {
		address_space_claim(search->space, LAYER_NAMED, search->run);
		search->run.start = start;
	}
	search->run.end = start + size_bytes;
}

/* Reads at each address. What has been unmapped meanwhile, or cannot be read, is zeros. */
static void read_all(address_space *space, const uintptr_t *addresses, size_t count,
		     size_t size_bytes, void *copies)
{
	memset(copies, 0, count * size_bytes);
	address_space_step(space);
	for (size_t done = 0; done < count; done++) {
		long copied = memory_read_each(&space->memory, addresses + done, count - done,
					       size_bytes, (char *)copies + done * size_bytes);
		if (copied < 0)
			return;
		done += copied;
	}
}

static void try_batch(page_search *search)
{
	static page_head heads[BATCH_COUNT];
	static page_record records[BATCH_COUNT];
	static uintptr_t record_addresses[BATCH_COUNT];
	address_space *space = search->space;
	read_all(space, search->starts, search->count, sizeof(*heads), heads);
	size_t record_count = 0;
	uint64_t with_record = 0; /* A bit for each head. */
	for (size_t i = 0; i < search->count; i++) {
		uintptr_t address = heads[i].record;
		if (address % sizeof(uintptr_t) == 0 && address_space_is_in_ram(space, address) &&
		    address_space_is_in_ram(space, address + sizeof(page_record) - 1)) {
			record_addresses[record_count++] = address;
			with_record |= UINT64_C(1) << i;
		}
	}
	read_all(space, record_addresses, record_count, sizeof(*records), records);
	const page_record *record = records;
	for (size_t i = 0; i < search->count; i++) {
		uintptr_t start = search->starts[i];
		if (with_record >> i & 1)
			add_page(search, start, page_bytes(record++, start));
		else if (search->has_transient_heap && is_transient_block(&heads[i], start))
			add_page(search, start, TRANSIENT_BLOCK_BYTES);
	}
	search->count = 0;
}

static void search_mapping(page_search *search, const mapping *area)
{
	address_space *space = search->space;
	for (size_t i = address_space_resident_after(space, area->start);
	     i < space->resident.count && space->resident.items[i].start < area->end; i++) {
		address_range range = space->resident.items[i];
		uintptr_t start = larger(range.start, area->start) + SMALL_PAGE_BYTES - 1;
		for (start -= start % SMALL_PAGE_BYTES; start < smaller(range.end, area->end);
		     start += SMALL_PAGE_BYTES) {
			if (address_space_is_in_ram(space, start))
				search->starts[search->count++] = start;
			if (search->count == BATCH_COUNT)
				try_batch(search);
		}
	}
}

/* Returns the base name of Ruby's library, or else of its executable; or NULL. */
static const char *find_interpreter(const address_space *space)
{
	const char *found = NULL;
	for (size_t i = 0; i < space->layers[LAYER_RECOGNIZED].count; i++) {
		const char *slash = strrchr(
			address_space_text(space, space->layers[LAYER_RECOGNIZED].items[i].owner),
			'/');
		if (slash && strncmp(slash, "/libruby", strlen("/libruby")) == 0)
			return slash;
		if (slash && strncmp(slash, "/ruby", strlen("/ruby")) == 0)
			found = slash;
	}
	return found;
}

void ruby_heap_name_pages(address_space *space)
{
	const char *name = find_interpreter(space);
	if (!name)
		return;
	/* 3.2 takes its transient heap from malloc, and later versions have none. */
	page_search search = { space, .has_transient_heap = strstr(name, "3.1") };
	search.run = (claim){ .kind = KIND_MMAP,
			      .owner = address_space_keep_text(space, RUBY_HEAP_NAME,
							       strlen(RUBY_HEAP_NAME)) };
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		const char *path = address_space_text(space, area->path);
		if (area->permissions[1] == 'w' && area->permissions[3] == 'p' &&
		    (!path[0] || strncmp(path, "[anon:Ruby", strlen("[anon:Ruby")) == 0))
			search_mapping(&search, area);
	}
	try_batch(&search);
	address_space_claim(space, LAYER_NAMED, search.run);
}
