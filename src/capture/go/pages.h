/* Reads a Go program's file or memory by address, through a few recent pages. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	GO_PAGE_BYTES = 4096,
	GO_RECENT_PAGES = 16
};

/* What cannot be fetched reads as zeros, so a reader needs no check before it follows a pointer. */
typedef struct go_pages {
	bool (*fetch)(struct go_pages *self, uint64_t address, uint8_t page[GO_PAGE_BYTES]);
	uint64_t numbers[GO_RECENT_PAGES]; /* 1 more than each page's number; 0 for none. */
	unsigned last, oldest;
	uint8_t bytes[GO_RECENT_PAGES][GO_PAGE_BYTES];
} go_pages;

/* Makes the next reads fetch their pages again. */
void go_pages_forget(go_pages *pages);

void go_read(go_pages *pages, uint64_t address, void *copy, size_t size_bytes);

/* Reads an unsigned number of up to 8 bytes. */
uint64_t go_number(go_pages *pages, uint64_t address, size_t size_bytes);

static inline uint64_t go_word(go_pages *pages, uint64_t address)
{
	return go_number(pages, address, sizeof(uint64_t));
}

/* Copies a C string, cut to fit. */
void go_string(go_pages *pages, uint64_t address, char *text, size_t size_bytes);
