#include "capture/go/reading.h"
#include "capture/proc/page_map.h"
#include "capture/sys/arena.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
	/* The runtime may change its lists just as they are read. */
	ATTEMPTS = 3,
	/* An escape takes four bytes for one. */
	NAME_LINE_BYTES = 2 * 4 * GO_TEXT_BYTES + 80,
};

/* Reading a page that is not in RAM would bring it in. */
static bool fetch_from_process(go_pages *pages, uint64_t address, uint8_t page[GO_PAGE_BYTES])
{
	go_reading *work = (go_reading *)pages;
	const address_space *space = work->space;
	address_space_step(space);
	bool was_in_ram = !space->is_guessed && !space->swap_bytes &&
			  address_space_resident_bytes(space, address, address + 1);
	return (work->reader.saved || was_in_ram ||
		page_map_entry(space->target.pagemap, address) & PAGE_PRESENT) &&
	       memory_read_each(&work->reader, &(uintptr_t){ address }, 1, GO_PAGE_BYTES, page) ==
		       1;
}

uint64_t go_search_variables(go_reading *work, uint64_t *known,
			     bool (*passes)(go_reading *work, uint64_t address))
{
	const address_space *space = work->space;
	go_pages_forget(&work->memory);
	for (size_t k = 0; k < COUNT_OF(work->binary.variables) && !*known; k++) {
		uint64_t start = (work->heap->bias + work->binary.variables[k].start) / 8 * 8,
			 end = work->heap->bias + work->binary.variables[k].end;
		for (size_t i = address_space_resident_after(space, start);
		     i < space->resident.count && space->resident.items[i].start < end; i++)
			for (uint64_t at = larger(start, space->resident.items[i].start);
			     at < smaller(end, space->resident.items[i].end); at += 8)
				if (passes(work, at))
					return *known = at;
	}
	return *known;
}

static void add_name(go_reading *work, uint64_t address)
{
	go_heap *heap = work->heap;
	go_frame frame;
	if (!go_binary_describe(&work->binary, address - heap->bias - 1, &frame))
		frame = (go_frame){ .function = "??" };
	if ((work->has_run_out |= !VECTOR_RESERVE(&heap->names, NAME_LINE_BYTES)))
		return;
	output out = { heap->names.items + heap->names.count, NAME_LINE_BYTES, .fd = -1 };
	output_format(&out, "script %lx %u %lx ", address + GO_FRAME_OFFSET, frame.line, address);
	/* The name must be one word, and a space is escaped where it is a text's first. */
	for (const char *at = frame.function; *at; at++)
		output_escaped(&out, (char[]){ *at, '\0' });
	output_text_line(&out, " ", frame.source);
	heap->names.count += out.length;
}

static bool precedes(const void *a, const void *b)
{
	return *(const uint64_t *)a < *(const uint64_t *)b;
}

/* named has each address doubled. A new one has 1 added, so that it sorts after an earlier copy. */
static void name_new_frames(go_reading *work)
{
	go_heap *heap = work->heap;
	for (size_t i = 0; i < heap->frames.count; i++)
		work->has_run_out |= !VECTOR_PUSH(&heap->named, heap->frames.items[i] * 2 + 1);
	VECTOR_SORT(&heap->named, precedes);
	size_t count = 0;
	for (size_t i = 0; i < heap->named.count; i++) {
		uint64_t item = heap->named.items[i];
		if (count && heap->named.items[count - 1] / 2 == item / 2)
			continue;
		if (item % 2)
			add_name(work, item / 2);
		heap->named.items[count++] = item / 2 * 2;
	}
	heap->named.count = count;
}

static void empty(go_heap *heap)
{
	heap->state = GO_PROFILE_NONE;
	heap->sample_bytes = heap->object_bytes = heap->resident_object_bytes = 0;
	heap->stack_bytes = heap->resident_stack_bytes = 0;
	heap->mappings.count = heap->samples.count = heap->arenas.count = 0;
	heap->frames.count = heap->names.count = 0;
}

void go_heap_take_back(go_heap *heap)
{
	heap->is_written.count = heap->named.count = 0;
	heap->span_list = heap->bucket_list = 0;
}

static void unmap_reading(go_reading **work)
{
	if (*work)
		SYSTEM_CALL(SYS_munmap, *work, page_ceiling(sizeof(**work)));
}

/* It is too large for a stack, and a static one would stay in a process after a detach. */
static go_reading *map_reading(void)
{
	return map_unlocked_pages(page_ceiling(sizeof(go_reading)));
}

static void read_opened(go_reading *work, go_heap *heap, address_space *space, memory_reader reader,
			uint64_t start)
{
	work->memory.fetch = fetch_from_process;
	work->heap = heap;
	work->space = space;
	work->reader = reader;
	work->has_run_out = false;
	memcpy(heap->version, work->binary.version, sizeof(heap->version));
	heap->bias = start - page_floor(work->binary.segments[0].p_vaddr);
	heap->state = work->binary.release ? GO_PROFILE_UNREADABLE : GO_PROFILE_UNKNOWN;
	for (int i = 0; i < ATTEMPTS && heap->state == GO_PROFILE_UNREADABLE; i++) {
		empty(heap);
		work->is_last_attempt = i + 1 == ATTEMPTS;
		heap->state = go_read_spans(work) ? go_read_profile(work) : GO_PROFILE_UNREADABLE;
	}
	if (heap->frames.count)
		name_new_frames(work);
	if (work->has_run_out) {
		empty(heap);
		go_heap_take_back(heap);
		heap->state = GO_PROFILE_UNREADABLE;
	}
}

/* Returns the start of the program's first mapping, or 0. An overlay may give another inode. */
static uint64_t find_program(const address_space *space, uint64_t inode, const char *link)
{
	static char path[PATH_MAX];
	long length = SYSTEM_CALL(SYS_readlinkat, space->target.proc, link, path, sizeof(path) - 1);
	path[length > 0 ? length : 0] = '\0';
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		if (area->inode && !area->offset &&
		    (area->inode == inode ||
		     strcmp(address_space_text(space, area->path), path) == 0))
			return area->start;
	}
	return 0;
}

void go_heap_read(go_heap *heap, address_space *space, uint64_t run_key)
{
	empty(heap);
	const address_space_target *target = &space->target;
	char link[sizeof(target->thread) + sizeof("/exe")];
	output out = OUTPUT_OVER(link);
	output_format(&out, "%s/exe", target->thread);
	int fd = system_open(target->proc, output_string(&out), O_RDONLY);
	__attribute__((cleanup(unmap_reading))) go_reading *work = map_reading();
	if (fd >= 0 && work && go_binary_open(&work->binary, fd)) {
		struct stat file = { 0 };
		SYSTEM_CALL(SYS_fstat, fd, &file);
		uint64_t start = find_program(space, file.st_ino, link);
		/* A process may keep its key across an exec. */
		run_key += file.st_ino + start;
		if (run_key != heap->run_key)
			go_heap_take_back(heap);
		heap->run_key = run_key;
		memory_reader reader =
			memory_reader_open(target->proc, target->thread, target->is_own);
		read_opened(work, heap, space, reader, start);
		memory_reader_close(&reader);
	}
	system_close(fd);
}

void go_heap_read_saved(go_heap *heap, address_space *space, saved_memory *saved, int fd,
			uint64_t start)
{
	empty(heap);
	go_heap_take_back(heap);
	__attribute__((cleanup(unmap_reading))) go_reading *work = map_reading();
	if (work && go_binary_open(&work->binary, fd))
		read_opened(work, heap, space, (memory_reader){ .saved = saved }, start);
}
