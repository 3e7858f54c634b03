#include "capture/space/recognize.h"

#include "capture/glibc/malloc.h"
#include "capture/glibc/thread.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"
#include "format/mimalloc.h"
#include "format/pymalloc.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* Pages of unknown memory are tried for a block's header so many at a time, and in all. */
enum {
	PROBE_BATCH = MEMORY_RANGE_LIMIT,
	PROBE_LIMIT = 1 << 17
};

enum {
	/* The search for stacks in a mapping ends after so many places in a row that have none. */
	STACK_MISS_LIMIT = 8,
	LARGEST_GUARD_BYTES = 1 << 20,
	SEGMENT_LIMIT = 64,
};

/* Like memory_read_each(), and a refusal becomes the address space's warning. */
static long read_each(address_space *space, const uintptr_t *addresses, size_t count,
		      size_t size_bytes, void *copy)
{
	address_space_step(space);
	long copied = memory_read_each(&space->memory, addresses, count, size_bytes, copy);
	if (copied < 0)
		space->warning =
			!space->target.is_own && (copied == -EPERM || copied == -EACCES)
				? "no permission to read its memory, so glibc's arenas, large blocks and thread stacks count as unknown"
				: "its memory cannot be read, so glibc's arenas, large blocks and thread stacks count as unknown";
	return copied;
}

/* Returns 0, or an error number: EFAULT if the address is no longer mapped. */
static int read_memory(address_space *space, uintptr_t address, void *copy, size_t size_bytes)
{
	long copied = read_each(space, &address, 1, size_bytes, copy);
	return copied < 0 ? (int)-copied : copied ? 0 : EFAULT;
}

/* Touching any other page would bring it into RAM, or wake a userfaultfd handler. */
static int read_if_resident(address_space *space, uintptr_t address, void *copy, size_t size_bytes)
{
	if (!address_space_is_in_ram(space, address) ||
	    !address_space_is_in_ram(space, address + size_bytes - 1))
		return ENODATA;
	return read_memory(space, address, copy, size_bytes);
}

static bool is_anonymous(const address_space *space, const mapping *area)
{
	const char *path = address_space_text(space, area->path);
	return !path[0] || strncmp(path, "[anon:", 6) == 0;
}

static bool has_code(const address_space *space, size_t first)
{
	const mapping *areas = space->mappings.items;
	for (size_t i = first; i < smaller(first + 8, space->mappings.count); i++) {
		if (i > first && areas[i].inode == areas[first].inode && !areas[i].offset &&
		    areas[i - 1].offset)
			break;
		if (areas[i].inode == areas[first].inode && areas[i].permissions[2] == 'x')
			return true;
	}
	return false;
}

/* Reads a mapping's file by its path, as the process sees it, if that is still the same file. */
static bool read_by_path(const address_space *space, const mapping *area, uint64_t offset,
			 void *copy, size_t size_bytes)
{
	static char path[PATH_MAX + 64];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%s/root%s", space->target.thread,
		      address_space_text(space, area->path));
	struct stat file = { 0 };
	/* Opening anything but a regular file could block, or have an effect. */
	if (SYSTEM_CALL(SYS_newfstatat, space->target.proc, output_string(&out), &file, 0) != 0 ||
	    !S_ISREG(file.st_mode) || file.st_ino != area->inode)
		return false;
	int fd = system_open(space->target.proc, path, O_RDONLY | O_NONBLOCK);
	long length = SYSTEM_CALL(SYS_pread64, fd, copy, size_bytes, offset);
	system_close(fd);
	return length == (long)size_bytes;
}

bool recognize_read(address_space *space, uintptr_t address, void *copy, size_t size_bytes)
{
	const mapping *area = address_space_mapping_at(space, address);
	if (!area || area->permissions[0] != 'r')
		return false;
	return !read_if_resident(space, address, copy, size_bytes) ||
	       (area->inode && area->permissions[1] != 'w' &&
		read_by_path(space, area, area->offset + address - area->start, copy, size_bytes));
}

/* Reads from the file of a mapping. A forked child has most of its libraries' pages unmapped. */
static bool read_file_part(address_space *space, const mapping *area, uint64_t offset, void *copy,
			   size_t size_bytes)
{
	const mapping *holder = area, *end = space->mappings.items + space->mappings.count;
	while (holder < end && (holder->inode != area->inode ||
				offset - holder->offset >= holder->end - holder->start))
		holder++;
	if (holder == end)
		return read_by_path(space, area, offset, copy, size_bytes);
	uintptr_t address = holder->start + offset - holder->offset;
	/*
	 * The last way, for a deleted file, maps a clean page of it, which the kernel can drop
	 * again.
	 */
	return !read_if_resident(space, address, copy, size_bytes) ||
	       read_by_path(space, area, offset, copy, size_bytes) ||
	       !read_memory(space, address, copy, size_bytes);
}

/* Finds the pages of each loaded segment, and returns their number: 0 if it is no ELF file. */
static size_t find_segments(address_space *space, const mapping *area,
			    address_range found[static SEGMENT_LIMIT])
{
	static Elf64_Ehdr header;
	static Elf64_Phdr segments[SEGMENT_LIMIT];
	if (!read_file_part(space, area, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	size_t count = smaller(header.e_phnum, SEGMENT_LIMIT), found_count = 0;
	if (!read_file_part(space, area, header.e_phoff, segments, count * sizeof(*segments)))
		return 0;

	uintptr_t bias = 0;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!found_count)
			bias = area->start - page_floor(segment->p_vaddr);
		uintptr_t start = bias + segment->p_vaddr;
		found[found_count++] = (address_range){ page_floor(start),
							page_ceiling(start + segment->p_memsz) };
	}
	return found_count;
}

/* The path without the kernel's mark of a deleted file. */
static uint32_t module_path(address_space *space, const mapping *area)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(address_space_text(space, area->path));
	if (length < sizeof(mark) ||
	    strcmp(address_space_text(space, area->path) + length - strlen(mark), mark) != 0 ||
	    !VECTOR_RESERVE(&space->text, length))
		return area->path;
	return address_space_keep_text(space, address_space_text(space, area->path),
				       length - strlen(mark));
}

/*
 * Returns where the first mapping in a range begins that is not of area's file, or the range's end.
 * Anonymous memory is passed over where it may be a bss.
 */
static uintptr_t find_stranger(const address_space *space, const mapping *area, address_range range,
			       bool may_be_bss)
{
	const mapping *end = space->mappings.items + space->mappings.count;
	for (const mapping *inner = area; inner < end && inner->start < range.end; inner++)
		if (inner->end > range.start && inner->inode != area->inode &&
		    (inner->inode || !may_be_bss))
			return larger(inner->start, range.start);
	return range.end;
}

static void claim_binary(address_space *space, const mapping *area)
{
	static address_range segments[SEGMENT_LIMIT];
	size_t count = find_segments(space, area, segments);
	claim run = { area->start, area->start, KIND_BINARY,
		      .owner = count ? module_path(space, area) : 0 };
	for (const address_range *segment = segments; segment < segments + count; segment++) {
		/* The kernel leaves the gaps in the loader and the program free for anything. */
		address_range gap = { run.end, segment->start };
		if (gap.start < gap.end && find_stranger(space, area, gap, false) < gap.end) {
			if (find_stranger(space, area, *segment, false) == segment->start)
				break;
			address_space_claim(space, LAYER_RECOGNIZED, run);
			run.start = gap.end;
		}
		/* A program may map a library's file as data too, and then other files follow. */
		run.end = larger(run.end, find_stranger(space, area, *segment, true));
		if (run.end < segment->end)
			break;
	}
	address_space_claim(space, LAYER_RECOGNIZED, run);
}

static bool is_recognized(const address_space *space, uintptr_t address)
{
	const claim *claims = space->layers[LAYER_RECOGNIZED].items;
	for (size_t i = space->layers[LAYER_RECOGNIZED].count; i-- > 0;)
		if (address >= claims[i].start && address < claims[i].end)
			return true;
	return false;
}

void recognize_binaries(address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		if (!area->offset && area->inode && area->permissions[0] == 'r' &&
		    area->permissions[3] == 'p' && has_code(space, i) &&
		    !is_recognized(space, area->start))
			claim_binary(space, area);
	}
}

/* Whether one mapping with no access covers the whole range. The search begins at area. */
static bool is_reserved(const address_space *space, const mapping *area, address_range range)
{
	const mapping *end = space->mappings.items + space->mappings.count;
	while (area < end && area->end <= range.start)
		area++;
	return area < end && area->permissions[0] == '-' && area->start <= range.start &&
	       area->end >= range.end;
}

/* Returns the size of the arena's heap that begins at an address of area, or 0 if none does. */
static uint64_t arena_bytes_at(address_space *space, const mapping *area, uintptr_t address)
{
	heap_header heap;
	/* An arena's state follows the header of its first heap. */
	if (read_if_resident(space, address, &heap, sizeof(heap)) ||
	    heap.arena <= SMALL_ARENA_BYTES || heap.arena % SMALL_ARENA_BYTES < sizeof(heap) ||
	    heap.arena % SMALL_ARENA_BYTES > 64 || heap.previous % SMALL_ARENA_BYTES ||
	    !heap.size_bytes || heap.size_bytes > heap.writable_bytes ||
	    heap.writable_bytes > ARENA_BYTES || heap.writable_bytes % page_size())
		return 0;
	/* No field tells the size, but the part that is not yet writable is reserved. */
	bool is_small = heap.writable_bytes <= SMALL_ARENA_BYTES;
	address_range rest = { address + SMALL_ARENA_BYTES, address + ARENA_BYTES };
	if (address % ARENA_BYTES == 0 && (!is_small || is_reserved(space, area, rest)))
		return ARENA_BYTES;
	return is_small ? SMALL_ARENA_BYTES : 0;
}

/* Returns where the arenas begin that the mapping ends in; or its end, if it ends in none. */
static uintptr_t recognize_arenas(address_space *space, const mapping *area)
{
	address_range arenas = { 0 };
	uintptr_t address = area->start;
	while (address < area->end) {
		size_t range = address_space_resident_after(space, address);
		if (range == space->resident.count)
			break;
		address = larger(address, space->resident.items[range].start);
		address = (address + SMALL_ARENA_BYTES - 1) & ~(SMALL_ARENA_BYTES - 1);
		uint64_t size_bytes =
			address < area->end ? arena_bytes_at(space, area, address) : 0;
		if (size_bytes) {
			address_space_claim(
				space, LAYER_RECOGNIZED,
				(claim){ address, address + size_bytes, .kind = KIND_ALLOCATOR });
			arenas = (address_range){ address == arenas.end ? arenas.start : address,
						  address + size_bytes };
		}
		address += size_bytes ?: page_size();
	}
	return arenas.end >= area->end ? arenas.start : area->end;
}

/* Returns the mapping with no access that ends where this one begins, or NULL. */
static const mapping *guard_below(const address_space *space, const mapping *area)
{
	const mapping *guard = area > space->mappings.items ? area - 1 : NULL;
	return guard && guard->end == area->start && guard->permissions[0] == '-' ? guard : NULL;
}

/* Claims the stack that a thread's record describes, and returns its start; or 0 if it is none. */
static uintptr_t claim_stack(address_space *space, const mapping *area, uintptr_t block)
{
	static uintptr_t words[THREAD_BLOCK_WORDS];
	if (read_if_resident(space, block, words, sizeof(words)))
		return 0;
	thread_stack stack = thread_block_stack(words, block);
	uintptr_t start = stack.extent.start;
	if (!stack.guard_bytes || start < area->start) {
		/*
		 * A stack that the program supplied may be a block, unless it has a mapping to
		 * itself.
		 */
		const mapping *guard = guard_below(space, area);
		if (!guard || start > area->start || !stack.extent.end)
			return 0;
		start = guard->end - guard->start <= LARGEST_GUARD_BYTES ? guard->start
									 : area->start;
	}
	pid_t tid = (pid_t)words[THREAD_BLOCK_TID_WORD];
	uint32_t name = tid > 0 ? address_space_thread_name(space, tid) : 0;
	if (!name)
		name = address_space_keep_text(space, "[ended]", strlen("[ended]"));
	address_space_claim(space, LAYER_RECOGNIZED,
			    (claim){ start, smaller(page_ceiling(stack.extent.end), area->end),
				     KIND_STACK, .owner = name });
	return start;
}

/* Looks for a thread's record just below top. Returns the start of its stack, or 0. */
static uintptr_t recognize_stack(address_space *space, const mapping *area, uintptr_t top)
{
	static uintptr_t words[MEMORY_READ_LIMIT / sizeof(uintptr_t)];
	uintptr_t lowest = top - smaller(top - area->start, THREAD_BLOCK_REACH_BYTES);
	for (uintptr_t address = top - sizeof(words); address >= lowest; address -= sizeof(words)) {
		if (read_if_resident(space, address, words, sizeof(words)))
			continue;
		for (size_t i = THREAD_BLOCK_SIGN_WORD % THREAD_BLOCK_ALIGNMENT_WORDS;
		     i < COUNT_OF(words); i += THREAD_BLOCK_ALIGNMENT_WORDS) {
			uintptr_t block = address + (i - THREAD_BLOCK_SIGN_WORD) * sizeof(*words);
			uintptr_t start = (intptr_t)words[i] == THREAD_BLOCK_SIGN
						  ? claim_stack(space, area, block)
						  : 0;
			if (start)
				return start;
		}
	}
	return 0;
}

/*
 * Before Linux 6.7 a stack merges with whatever is mapped above it, which may be resident too. Then
 * nothing shows where the stack ends, so the usual sizes are tried.
 */
static void recognize_lowest_stack(address_space *space, const mapping *area, uintptr_t end)
{
	enum {
		KIB = 1 << 10,
		MIB = 1 << 20
	};
	const mapping *guard = guard_below(space, area);
	if (!guard || guard->end - guard->start > LARGEST_GUARD_BYTES)
		return;
	uint64_t size_bytes = larger((size_t)16 * KIB, page_size());
	while (area->start + size_bytes < end &&
	       !recognize_stack(space, area, area->start + size_bytes))
		size_bytes +=
			size_bytes >= MIB && size_bytes < (uint64_t)16 * MIB ? MIB : size_bytes;
}

/*
 * Since glibc 2.42 a guard is no mapping of its own, so stacks merge with each other and with their
 * neighbours. A stack ends with the mapping, with the next stack, or where resident pages do.
 */
static void recognize_stacks(address_space *space, const mapping *area, uintptr_t end)
{
	uintptr_t top = end, unclaimed_end = end;
	for (size_t misses = 0; top > area->start && misses < STACK_MISS_LIMIT;) {
		uintptr_t start = recognize_stack(space, area, top);
		size_t range = address_space_resident_after(space, top - 1);
		misses = start ? 0 : misses + 1;
		top = start ?: range ? space->resident.items[range - 1].end : 0;
		unclaimed_end = start ?: unclaimed_end;
	}
	recognize_lowest_stack(space, area, unclaimed_end);
}

void recognize_arenas_and_stacks(address_space *space)
{
	size_t next_claim = 0;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		if (!area->rss_bytes || area->permissions[1] != 'w' || !is_anonymous(space, area))
			continue;
		const claim *mapped = space->layers[LAYER_MAPPED].items;
		size_t mapped_count = space->layers[LAYER_MAPPED].count;
		while (next_claim < mapped_count && mapped[next_claim].end < area->end)
			next_claim++;
		if (next_claim < mapped_count && mapped[next_claim].start <= area->start)
			continue;
		recognize_stacks(space, area, recognize_arenas(space, area));
	}
}

/* Returns the size of pymalloc's pool at an address, and copies its header; or returns 0. */
static uint32_t read_pool(address_space *space, uintptr_t address, pymalloc_pool *pool)
{
	return read_if_resident(space, address, pool, sizeof(*pool))
		       ? 0
		       : pymalloc_pool_bytes(pool, address);
}

/* A page's first two words rule most pages out, which saves reading a pool's whole header. */
static bool begins_pool(address_space *space, uintptr_t page, const chunk_header *words)
{
	pymalloc_pool pool;
	uint64_t used_count = words->previous_bytes, first_free = words->size_and_flags;
	return (first_free ? first_free - page : used_count * PYMALLOC_GRAIN_BYTES - 1) <
		       PYMALLOC_POOL_BYTES &&
	       read_pool(space, page, &pool);
}

/* Returns the end of the arenas of pymalloc that follow each other from start on; or start. */
static uintptr_t skip_pymalloc_arenas(address_space *space, uintptr_t start, uintptr_t end)
{
	pymalloc_pool first, other;
	for (uint64_t size_bytes; start < end && (size_bytes = read_pool(space, start, &first));) {
		/* An arena that is not aligned has part of a pool unused at each end. */
		start += (PYMALLOC_ARENA_POOLS - 1) * size_bytes;
		if (read_pool(space, start, &other) ? other.arena == first.arena
						    : read_pool(space, start + size_bytes, &other))
			start += size_bytes;
	}
	return smaller(start, end);
}

/* Other programs may have the same version of mimalloc built in. */
static bool has_python(const address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++) {
		const char *name =
			strrchr(address_space_text(space, space->mappings.items[i].path), '/');
		if (name && strstr(name, "python3"))
			return true;
	}
	return false;
}

/* Returns the size of the segment of Python's mimalloc that begins at an address, or 0. */
static uint64_t read_segment(address_space *space, uintptr_t address)
{
	mimalloc_segment segment;
	if (address % MIMALLOC_SEGMENT_BYTES ||
	    read_if_resident(space, address, &segment, sizeof(segment)))
		return 0;
	uint64_t size_bytes = mimalloc_segment_bytes(&segment);
	if (!size_bytes || !has_python(space))
		return 0;
	/* One that has been given back keeps its header, though others may lie in the rest. */
	return segment.used_count ? size_bytes : smaller(size_bytes, MIMALLOC_SEGMENT_BYTES);
}

/*
 * The first resident page from start on that begins a block, a pool or a segment or, as *is_gone
 * says, is unmapped; or end.
 */
static uintptr_t find_block_or_gap(address_space *space, uintptr_t start, uintptr_t end,
				   bool *is_gone)
{
	static uintptr_t pages[PROBE_BATCH];
	static chunk_header headers[PROBE_BATCH];
	size_t range = address_space_resident_after(space, start);
	while (space->probed_pages < PROBE_LIMIT) {
		size_t count = 0;
		for (; count < PROBE_BATCH && range < space->resident.count; start += page_size()) {
			start = larger(start, space->resident.items[range].start);
			if (start >= end || space->is_guessed)
				break;
			if (address_space_is_in_ram(space, start))
				pages[count++] = start;
			range += start + page_size() >= space->resident.items[range].end;
		}
		long copied = read_each(space, pages, count, sizeof(chunk_header), headers);
		if (!count || copied < 0)
			break;
		space->probed_pages += larger(copied, 1);
		for (size_t i = 0; i < count; i++) {
			*is_gone = i >= (size_t)copied;
			if (*is_gone || mapped_chunk_bytes(headers[i]) ||
			    begins_pool(space, pages[i], &headers[i]) ||
			    read_segment(space, pages[i]))
				return pages[i];
		}
	}
	*is_gone = false;
	return end;
}

claim recognize_mapped_blocks(address_space *space, uintptr_t start, uintptr_t end, bool *vanished)
{
	/* madvise on part of a block, as numpy calls it, splits the block over several mappings. */
	bool continues = space->mapped_block.start == start && start < space->mapped_block.end;
	chunk_header header;
	int error = continues ? 0 : read_if_resident(space, start, &header, sizeof(header));
	if (!continues && !error)
		space->mapped_block.end = start + mapped_chunk_bytes(header);
	if (!error && start < space->mapped_block.end) {
		space->mapped_block.start = smaller(space->mapped_block.end, end);
		return (claim){ start, space->mapped_block.start, .kind = KIND_ALLOCATOR };
	}

	uint64_t segment_bytes = read_segment(space, start);
	if (segment_bytes)
		return (claim){ start, smaller(start + segment_bytes, end), KIND_ALLOCATOR,
				.owner = address_space_keep_text(space, MIMALLOC_OF_PYTHON,
								 strlen(MIMALLOC_OF_PYTHON)) };

	uintptr_t arenas_end = skip_pymalloc_arenas(space, start, end);
	if (arenas_end > start)
		return (claim){ start, arenas_end, KIND_ALLOCATOR,
				.owner = address_space_keep_text(space, PYMALLOC_NAME,
								 strlen(PYMALLOC_NAME)) };

	/* PROT_NONE never gets here, so a fault means that the pages have gone. */
	*vanished = error == EFAULT;
	bool is_gone = *vanished;
	uintptr_t next = start;
	do
		next = find_block_or_gap(space, next + page_size(), end, &is_gone);
	while (*vanished && is_gone);
	return (claim){ start, next, .kind = KIND_UNKNOWN };
}
