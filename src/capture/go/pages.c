#include "capture/go/pages.h"

#include "capture/sys/system.h"

#include <string.h>

void go_pages_forget(go_pages *pages)
{
	memset(pages->numbers, 0, sizeof(pages->numbers));
	pages->last = pages->oldest = 0;
}

static const uint8_t *find_page(go_pages *pages, uint64_t address)
{
	uint64_t number = address / GO_PAGE_BYTES + 1;
	for (unsigned i = 0; i < GO_RECENT_PAGES; i++) {
		unsigned slot = (pages->last + i) % GO_RECENT_PAGES;
		if (pages->numbers[slot] == number)
			return pages->bytes[pages->last = slot];
	}
	pages->last = pages->oldest++ % GO_RECENT_PAGES;
	pages->numbers[pages->last] = number;
	uint8_t *bytes = pages->bytes[pages->last];
	if (!pages->fetch(pages, address - address % GO_PAGE_BYTES, bytes))
		memset(bytes, 0, GO_PAGE_BYTES);
	return bytes;
}

void go_read(go_pages *pages, uint64_t address, void *copy, size_t size_bytes)
{
	for (size_t done = 0, length; done < size_bytes; done += length) {
		size_t offset = (address + done) % GO_PAGE_BYTES;
		length = smaller(size_bytes - done, GO_PAGE_BYTES - offset);
		memcpy((char *)copy + done, find_page(pages, address + done) + offset, length);
	}
}

uint64_t go_number(go_pages *pages, uint64_t address, size_t size_bytes)
{
	uint64_t value = 0;
	go_read(pages, address, &value, size_bytes);
	return value;
}

void go_string(go_pages *pages, uint64_t address, char *text, size_t size_bytes)
{
	size_t length = 0;
	while (length + 1 < size_bytes && (text[length] = (char)go_number(pages, address++, 1)))
		length++;
	text[length] = '\0';
}
