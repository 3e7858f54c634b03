/*
 * Reads the tables that Go's runtime needs for its own tracebacks, and that stripping therefore
 * leaves in a program's file. Addresses are the file's own. Nothing here calls malloc.
 */
#pragma once

#include "capture/go/pages.h"
#include "format/address_range.h"

#include <elf.h>

enum {
	/* The releases, as in 1.13, whose layouts are known. */
	GO_OLDEST_RELEASE = 13,
	GO_NEWEST_RELEASE = 26,
	GO_SEGMENT_LIMIT = 16,
	GO_TEXT_BYTES = 512,
};

typedef struct {
	go_pages file;
	int fd;
	unsigned machine;                      /* As in EM_X86_64. */
	Elf64_Phdr segments[GO_SEGMENT_LIMIT]; /* Those that are loaded. */
	size_t segment_count;
	char version[32]; /* As in "go1.22.3", or "". */
	unsigned release; /* As in 22. It is 0 unless the tables were found, and the rest is set. */
	address_range variables[2]; /* Those that start as zeros, with pointers and without. */

	/* Private. */
	const struct go_layout *layout;
	uint64_t function_count, instruction_bytes, text;
	uint64_t names, units, files, values, entries, functions, function_data; /* The tables. */
} go_binary;

/* Returns false if the file is not Go's. It borrows fd. */
bool go_binary_open(go_binary *binary, int fd);

/* Returns the code of one of the runtime's functions, or an empty range. */
address_range go_binary_find(go_binary *binary, const char *name);

typedef struct {
	char function[GO_TEXT_BYTES], source[GO_TEXT_BYTES];
	uint32_t line;
	uint64_t inlined_at; /* An instruction that stands for the call in the caller, or 0. */
} go_frame;

/* Describes the innermost function at an instruction. Returns false if that is not Go's. */
bool go_binary_describe(go_binary *binary, uint64_t address, go_frame *frame);
