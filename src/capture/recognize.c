#include "capture/recognize.h"

#include "capture/glibc_malloc.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* Pages of unknown memory are tried for a block's header so many at a time, and in all. */
enum {
	PROBE_BATCH = MEMORY_RANGE_LIMIT,
	PROBE_LIMIT = 1 << 17
};

/* Like memory_read_each(), and a refusal becomes the address space's warning. */
static long read_each(address_space *space, const uintptr_t *addresses, size_t count,
		      size_t size_bytes, void *copy)
{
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
	/* The last way, for a deleted file, maps a clean page of it, which the kernel can drop
	 * again. */
	return !read_if_resident(space, address, copy, size_bytes) ||
	       read_by_path(space, area, offset, copy, size_bytes) ||
	       !read_memory(space, address, copy, size_bytes);
}

/* The bytes from the first loaded segment to the end of the last, or 0 if it is no ELF file. */
static uint64_t loaded_bytes(address_space *space, const mapping *area)
{
	static Elf64_Ehdr header;
	static Elf64_Phdr segments[64];
	if (!read_file_part(space, area, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;
	size_t count = smaller(header.e_phnum, COUNT_OF(segments));
	if (!read_file_part(space, area, header.e_phoff, segments, count * sizeof(*segments)))
		return 0;

	uint64_t low = UINT64_MAX, high = 0;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_LOAD) {
			low = smaller(low, segment->p_vaddr);
			high = larger(high, segment->p_vaddr + segment->p_memsz);
		}
	}
	return low < high ? page_ceiling(high) - page_floor(low) : 0;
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

void recognize_binaries(address_space *space)
{
	uintptr_t claimed_end = 0;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		if (area->start < claimed_end || area->offset || !area->inode ||
		    area->permissions[0] != 'r' || area->permissions[3] != 'p' ||
		    !has_code(space, i))
			continue;
		uintptr_t end = area->start + loaded_bytes(space, area);
		/* A program may map a library's file as data too, and then other files follow. */
		for (size_t next = i; next < space->mappings.count; next++) {
			const mapping *inner = &space->mappings.items[next];
			if (inner->start >= end || (inner->inode && inner->inode != area->inode))
				end = smaller(end, inner->start);
			if (inner->start >= end)
				break;
		}
		address_space_claim(space, LAYER_RECOGNIZED,
				    (claim){ area->start, end, KIND_BINARY,
					     .owner = module_path(space, area) });
		claimed_end = end;
	}
}

static bool is_arena(address_space *space, uintptr_t address)
{
	struct {
		uint64_t arena, previous, size_bytes, writable_bytes;
	} heap;
	/* An arena's state follows the header of its first heap. */
	return !read_if_resident(space, address, &heap, sizeof(heap)) && heap.arena > ARENA_BYTES &&
	       heap.arena % ARENA_BYTES >= sizeof(heap) && heap.arena % ARENA_BYTES <= 64 &&
	       heap.previous % ARENA_BYTES == 0 && heap.size_bytes &&
	       heap.size_bytes <= heap.writable_bytes && heap.writable_bytes <= ARENA_BYTES &&
	       heap.writable_bytes % page_size() == 0;
}

static void recognize_arenas(address_space *space, const mapping *area)
{
	uintptr_t address = area->start;
	while (address < area->end) {
		size_t range = address_space_resident_after(space, address);
		if (range == space->resident.count)
			return;
		address = larger(address, space->resident.items[range].start);
		address = (address + ARENA_BYTES - 1) & ~(ARENA_BYTES - 1);
		if (address < area->end && is_arena(space, address))
			address_space_claim(
				space, LAYER_RECOGNIZED,
				(claim){ address, address + ARENA_BYTES, .kind = KIND_ALLOCATOR });
		address += page_size();
	}
}

/* glibc puts a guard below a thread's stack, and at its top a block that points to itself. */
static void recognize_stack(address_space *space, const mapping *guard, const mapping *area)
{
#if ARCH_HAS_THREAD_BLOCK
	static uint64_t top[512];
	uintptr_t address = area->end - sizeof(top);
	if (guard->end != area->start || guard->permissions[0] != '-' ||
	    read_if_resident(space, address, top, sizeof(top)))
		return;
	for (size_t word = 0; word + THREAD_BLOCK_TID_WORD < COUNT_OF(top);
	     word += THREAD_BLOCK_ALIGNMENT_WORDS) {
		uintptr_t block = address + word * sizeof(uint64_t);
		if (top[word] != block || top[word + THREAD_BLOCK_SELF_WORD] != block)
			continue;
		pid_t tid = (pid_t)top[word + THREAD_BLOCK_TID_WORD];
		uint32_t name = tid > 0 ? address_space_thread_name(space, tid) : 0;
		if (!name)
			name = address_space_keep_text(space, "[ended]", strlen("[ended]"));
		uintptr_t start = guard->end - guard->start <= 1 << 20 ? guard->start : area->start;
		address_space_claim(space, LAYER_RECOGNIZED,
				    (claim){ start, area->end, KIND_STACK, .owner = name });
		return;
	}
#else
	(void)space, (void)guard, (void)area;
#endif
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
		recognize_arenas(space, area);
		if (i > 0)
			recognize_stack(space, area - 1, area);
	}
}

static uint64_t mapped_block_bytes(const chunk_header *header)
{
	bool is_mapped = !header->previous_bytes &&
			 header->size_and_flags % page_size() == CHUNK_IS_MMAPPED &&
			 !(header->size_and_flags >> USER_ADDRESS_BITS);
	return is_mapped ? chunk_bytes(*header) : 0;
}

/* The first resident page from start on that begins a block or, as *is_gone says, is unmapped; or
 * end. */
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
			if (*is_gone || mapped_block_bytes(&headers[i]))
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
		space->mapped_block.end = start + mapped_block_bytes(&header);
	if (!error && start < space->mapped_block.end) {
		space->mapped_block.start = smaller(space->mapped_block.end, end);
		return (claim){ start, space->mapped_block.start, .kind = KIND_ALLOCATOR };
	}

	/* PROT_NONE never gets here, so a fault means that the pages have gone. */
	*vanished = error == EFAULT;
	bool is_gone = *vanished;
	uintptr_t next = start;
	do
		next = find_block_or_gap(space, next + page_size(), end, &is_gone);
	while (*vanished && is_gone);
	return (claim){ start, next, .kind = KIND_UNKNOWN };
}
