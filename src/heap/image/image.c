#include "heap/image/modules.h"
#include "heap/image/source.h"

#include <unistd.h>

/* No page has this number. */
#define NO_PAGE UINT64_MAX

static bool read_process(const image_source *source, uint64_t address, void *copy,
			 size_t size_bytes)
{
	return source->memory >= 0 &&
	       pread(source->memory, copy, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

/* The partition asks only for what it knows to be harmless to read. */
static long read_saved(saved_memory *self, const uintptr_t *addresses, size_t count,
		       size_t size_bytes, void *copy)
{
	image_source *source = (image_source *)self;
	for (size_t i = 0; i < count; i++) {
		char *place = (char *)copy + i * size_bytes;
		if (range_list_find(source->extents, addresses[i]) &&
		    range_list_find(source->extents, addresses[i] + size_bytes - 1))
			image_read(source->image, addresses[i], place, size_bytes);
		else if (!read_process(source, addresses[i], place, size_bytes))
			return (long)i;
	}
	return (long)count;
}

static void forget_pages(heap_image *image)
{
	for (size_t i = 0; i < IMAGE_RECENT_PAGES; i++)
		image->recent[i].number = NO_PAGE;
}

static void clear_thread(void *thread)
{
	g_free(((image_thread *)thread)->registers);
}

heap_image *image_new(address_space *space, const char *folder)
{
	heap_image *image = g_new0(heap_image, 1);
	image->troubles = g_ptr_array_new_with_free_func(g_free);
	image->epoll_words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	image->regions = g_array_new(FALSE, FALSE, sizeof(image_region));
	image->contents = g_array_new(FALSE, FALSE, sizeof(address_range));
	image->threads = g_array_new(FALSE, FALSE, sizeof(image_thread));
	g_array_set_clear_func(image->threads, clear_thread);
	image->modules = g_ptr_array_new_with_free_func((GDestroyNotify)image_module_free);
	forget_pages(image);

	image_source *source = image->source = g_new0(image_source, 1);
	source->saved.read_each = read_saved;
	source->image = image;
	source->space = space;
	source->room = workspace_new(folder);
	source->extents = g_array_new(FALSE, FALSE, sizeof(image_extent));
	source->memory = -1;
	return image;
}

void image_free(heap_image *image)
{
	if (!image)
		return;
	image_source *source = image->source;
	workspace_free(source->room);
	g_array_unref(source->extents);
	g_bytes_unref(source->core);
	if (source->memory >= 0)
		close(source->memory);
	g_free(source->root);
	g_free(source);
	g_ptr_array_unref(image->troubles);
	g_array_unref(image->epoll_words);
	g_array_unref(image->regions);
	g_array_unref(image->contents);
	g_array_unref(image->threads);
	g_ptr_array_unref(image->modules);
	g_free(image);
}

void image_add_trouble(heap_image *image, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_ptr_array_add(image->troubles, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

void image_add_content(heap_image *image, uint64_t start, uint64_t end)
{
	GArray *contents = image->contents;
	if (contents->len && g_array_index(contents, address_range, contents->len - 1).end == start)
		g_array_index(contents, address_range, contents->len - 1).end = end;
	else if (start < end)
		g_array_append_val(contents, ((address_range){ start, end }));
}

/* The partition takes threads' names from /proc, which a core lacks. */
static void name_stacks(heap_image *image)
{
	address_space *space = image->source->space;
	for (size_t i = 0; i < image->threads->len; i++) {
		const image_thread *thread = &g_array_index(image->threads, image_thread, i);
		size_t index = address_space_piece_after(space, thread->sp);
		piece *part = index < space->pieces.count ? &space->pieces.items[index] : NULL;
		if (part && part->start <= thread->sp && part->kind == KIND_STACK)
			part->owner =
				address_space_keep_text(space, thread->name, strlen(thread->name));
	}
}

void image_partition(heap_image *image)
{
	address_space *space = image->source->space;
	space->pieces.count = space->layers[LAYER_RECOGNIZED].count = space->probed_pages = 0;
	space->mapped_block = (address_range){ 0 };
	space->target.saved = &image->source->saved;
	address_space_partition(space);
	space->target.saved = NULL;
	space->memory.saved = NULL;
	if (image->is_core)
		name_stacks(image);
}

void image_finish(heap_image *image)
{
	image_partition(image);
	const address_space *space = image->source->space;
	for (size_t i = 0; i < space->pieces.count; i++) {
		const piece *part = &space->pieces.items[i];
		const mapping *area = &space->mappings.items[part->mapping];
		uint32_t path = part->kind == KIND_BINARY ? part->owner
				: area->inode             ? area->path
							  : 0;
		image_region region = { part->start,
					part->end,
					part->kind,
					area->permissions[1] == 'w',
					area->permissions[2] == 'x',
					g_intern_string(address_space_text(space, path)),
					part->kind == KIND_MMAP && part->owner
						? g_intern_string(
							  address_space_text(space, part->owner))
						: NULL };
		g_array_append_val(image->regions, region);
	}
	image_find_modules(image);
	forget_pages(image);
}

/* Reading a page of a module that the process has not mapped would add to its RSS. */
static bool fetch(heap_image *image, uint64_t address, bool is_content, uint8_t *bytes)
{
	return (!is_content &&
		image_module_read(image_module_at(image, address), address, bytes)) ||
	       read_process(image->source, address, bytes, IMAGE_PAGE_BYTES);
}

static const uint8_t *find_page(heap_image *image, uint64_t number)
{
	static const uint8_t zeros[IMAGE_PAGE_BYTES];
	image_source *source = image->source;
	uint64_t address = number * IMAGE_PAGE_BYTES;
	const image_extent *extent = range_list_find(source->extents, address);
	if (extent)
		return extent->bytes + (address - extent->start);
	bool is_content = range_list_find(image->contents, address);
	if (!number || (!is_content && !image_module_has_page(image, address)))
		return zeros;

	__auto_type slot =
		&source->fetched[(number * UINT64_C(0x9e3779b97f4a7c15) >> 32) % FETCHED_PAGES];
	if (slot->number == number)
		return slot->bytes;
	if (image->recent[slot->number % IMAGE_RECENT_PAGES].number == slot->number)
		image->recent[slot->number % IMAGE_RECENT_PAGES].number = NO_PAGE;
	slot->number = fetch(image, address, is_content, slot->bytes) ? number : 0;
	return slot->number ? slot->bytes : zeros;
}

const uint8_t *image_load_page(heap_image *image, uint64_t number)
{
	workspace_step(image->source->room);
	const uint8_t *bytes = find_page(image, number);
	image->recent[number % IMAGE_RECENT_PAGES] = (struct image_page){ number, bytes };
	return bytes;
}

void image_read_pages(heap_image *image, uint64_t address, void *copy, size_t size_bytes)
{
	for (size_t done = 0, length; done < size_bytes; done += length) {
		length = MIN(size_bytes - done,
			     IMAGE_PAGE_BYTES - (address + done) % IMAGE_PAGE_BYTES);
		memcpy((char *)copy + done, image_view(image, address + done), length);
	}
}

char *image_string(heap_image *image, uint64_t address, size_t limit_bytes)
{
	GString *text = g_string_new(NULL);
	for (char next; text->len < limit_bytes && (next = (char)image_byte(image, address++));)
		g_string_append_c(text, next);
	return g_string_free(text, FALSE);
}

const image_region *image_region_at(const heap_image *image, uint64_t address)
{
	return range_list_find(image->regions, address);
}

address_range image_next_content(const heap_image *image, address_range within)
{
	size_t index = range_list_after(image->contents, within.start);
	if (within.start < within.end && index < image->contents->len) {
		address_range found = g_array_index(image->contents, address_range, index);
		if (found.start < within.end)
			return (address_range){ MAX(found.start, within.start),
						MIN(found.end, within.end) };
	}
	return (address_range){ within.end, within.end };
}
