/*
 * An image is a process's memory and threads, from a live process or a core file. It is read by
 * address. Its content is not to be trusted: it may be damaged, or may change between two reads.
 *
 * Memory that the image lacks reads as zeros, so a reader needs no check before it follows a
 * pointer. It must still bound each loop whose length comes from the image.
 */
#pragma once

#include "format/address_range.h"
#include "format/kind.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

enum {
	/* The unit in which an image is read. The process's own pages may be larger. */
	IMAGE_PAGE_BYTES = 4096,
	IMAGE_RECENT_PAGES = 1 << 14
};

/* A stretch of one mapping that has one kind of memory. */
typedef struct {
	uint64_t start, end;
	/* KIND_HEAP_OTHER is glibc's, and KIND_UNKNOWN is anonymous memory of no known use. */
	memory_kind kind;
	bool is_writable, is_executable;
	const char *path; /* Of the module or the mapped file, as the process sees it; or "". */
	const char *area; /* The name of the runtime's area that it is in, or NULL. */
} image_region;

typedef struct {
	pid_t tid;
	char name[16];
	uint64_t sp, pc, thread_pointer; /* All are 0 if the thread was not stopped. */
	uint64_t *registers;             /* The general ones as ptrace has them, and then others. */
	size_t register_count;
} image_thread;

typedef struct image_source image_source;

typedef struct {
	pid_t pid;
	bool is_core;
	bool is_running;     /* The process was not paused, so its memory is not of one moment. */
	bool is_partial;     /* Some of its private memory is missing. */
	bool is_forked;      /* It is the child of a fork, and has run no other program since. */
	GPtrArray *troubles; /* Of clauses that say what could not be read, and why. */
	GArray *epoll_words; /* Of uint64_t: the program's data that the kernel keeps for epoll. */
	GArray *regions;     /* Of image_region, in address order. */
	GArray *contents;    /* Of address_range, in order: the memory that the process has used. */
	GArray *threads;     /* Of image_thread. */
	GPtrArray *modules;  /* Of image_module, in address order; see modules.h. */

	/* Private. */
	image_source *source;
	struct image_page {
		uint64_t number;
		const uint8_t *bytes;
	} recent[IMAGE_RECENT_PAGES];
} heap_image;

void image_free(heap_image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heap_image, image_free)

void image_add_trouble(heap_image *image, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Private: the slow path of image_view(). */
const uint8_t *image_load_page(heap_image *image, uint64_t number);

/*
 * Returns the memory from an address to the end of its IMAGE_PAGE_BYTES, without copying it. The
 * pointer may be unaligned, and is good only until the image is next read.
 */
static inline const uint8_t *image_view(heap_image *image, uint64_t address)
{
	uint64_t number = address / IMAGE_PAGE_BYTES;
	const struct image_page *page = &image->recent[number % IMAGE_RECENT_PAGES];
	return (G_LIKELY(page->number == number) ? page->bytes : image_load_page(image, number)) +
	       address % IMAGE_PAGE_BYTES;
}

/* Private: the slow path of image_read(). */
void image_read_pages(heap_image *image, uint64_t address, void *copy, size_t size_bytes);

static inline void image_read(heap_image *image, uint64_t address, void *copy, size_t size_bytes)
{
	if (G_LIKELY(size_bytes <= IMAGE_PAGE_BYTES - address % IMAGE_PAGE_BYTES))
		memcpy(copy, image_view(image, address), size_bytes);
	else
		image_read_pages(image, address, copy, size_bytes);
}

static inline uint64_t image_word(heap_image *image, uint64_t address)
{
	uint64_t value;
	image_read(image, address, &value, sizeof(value));
	return value;
}

static inline uint32_t image_u32(heap_image *image, uint64_t address)
{
	uint32_t value;
	image_read(image, address, &value, sizeof(value));
	return value;
}

static inline uint8_t image_byte(heap_image *image, uint64_t address)
{
	return *image_view(image, address);
}

/* Returns a copy of the C string at an address, cut at limit_bytes. The caller frees it. */
char *image_string(heap_image *image, uint64_t address, size_t limit_bytes);

/* Returns the region that holds an address, or NULL. */
const image_region *image_region_at(const heap_image *image, uint64_t address);

/*
 * Returns the first part of a range that is among the image's contents, or an empty range at its
 * end. A search of a large range uses it to skip the pages that the process never touched.
 */
address_range image_next_content(const heap_image *image, address_range within);
