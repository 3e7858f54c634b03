/* Reads the headers and the notes of an ELF core file, and trusts none of them. */
#pragma once

#include "heap/image/core.h"

typedef struct {
	uint64_t start, end;
	uint64_t offset, stored_bytes; /* Of what the file has of it, from its start. */
	uint32_t flags;                /* PF_R, PF_W and PF_X. */
} core_segment;

typedef struct {
	uint64_t start, end, offset;
	const char *path; /* It points into the file. */
} core_mapped_file;

typedef struct {
	GBytes *bytes;
	int fd;
	GArray *segments, *files; /* Both are in address order and apart. */
	uint64_t missing_bytes;   /* What was cut off the end. */
	uint64_t stack_address, vdso_address, random_address;
} core_file;

/* Also gives the image its threads and its pid. The error says what else the file is. */
bool core_file_open(core_file *core, const char *path, heap_image *image, core_facts *facts,
		    GError **error);
void core_file_clear(core_file *core);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(core_file, core_file_clear)

/* Whether a file is a core, or is compressed or packed as cores are. */
bool core_file_is_likely(const char *path);
