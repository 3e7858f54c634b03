/* Reads what the kernel says of a process beyond its mappings, for a dump's META section. */
#pragma once

#include "capture/space/open_files.h"

/* Start with a zeroed one. Using it again reuses its memory. */
typedef struct {
	char title[4096]; /* The command line, as the process last set it. */
	uint64_t page_table_bytes, mapped_again_bytes;
	open_files files;
} kernel_facts;

/* Fills facts, for the process whose address space has just been read. */
void kernel_facts_read(kernel_facts *facts, address_space *space);
