/* Where an image's pages come from, and the address space that a dump of it describes. */
#pragma once

#include "capture/space/address_space.h"
#include "heap/image/image.h"
#include "heap/image/range_list.h"
#include "heap/image/workspace.h"

/* Whole pages of the process that are at hand, in a copy or in a core file. */
typedef struct {
	uint64_t start, end;
	const uint8_t *bytes;
} image_extent;

enum {
	FETCHED_PAGES = 256
};

/* A page is looked for in the extents, then in a live process, and then in its module's file. */
struct image_source {
	saved_memory saved; /* For the partition of the space. */
	heap_image *image;
	address_space *space; /* It is borrowed. */
	workspace *room;
	GArray *extents; /* Of image_extent, in address order. */
	GBytes *core;    /* Or NULL. */
	int memory;      /* A descriptor of /proc/PID/mem, or -1. */
	char *root;      /* The folder that was the process's /, or NULL for our own. */
	uint64_t pause_nanoseconds;
	struct {
		uint64_t number;
		uint8_t bytes[IMAGE_PAGE_BYTES];
	} fetched[FETCHED_PAGES];
};

/* Returns an image with nothing in it. folder is as for workspace_new(). */
heap_image *image_new(address_space *space, const char *folder);

/* Adds to the contents. Ranges must come in address order. */
void image_add_content(heap_image *image, uint64_t start, uint64_t end);

/* Partitions the space, again if need be, by what the image holds. */
void image_partition(heap_image *image);

/* Once the extents and the contents are in place, finds the regions and the modules. */
void image_finish(heap_image *image);
