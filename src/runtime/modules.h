/* The ELF files that stacks have passed through, kept after they are unloaded. */
#pragma once

#include "runtime/runtime.h"

#include <link.h>

/* For code that can have no name: no module is ever listed there. */
#define ALIAS_NOWHERE UINT64_C(0x7ffe000000000000)

typedef struct module module;
struct module {
	module *_Atomic newer;
	const struct link_map *_Atomic loaded; /* NULL while it is not. */
	uintptr_t start, end, bias;
	/* Added to its frames, if it was loaded where other code had been. */
	uint64_t alias;
	uint8_t build_id[64];
	size_t build_id_bytes;
	bool lacks_frame_data;
	const char *name;             /* The loader's: the end of path. */
	bool is_on_disk, is_surveyed; /* The dumper's. */
	char path[];
};

typedef struct {
	uint64_t alias;
	const void *frame_index; /* .eh_frame_hdr, or NULL. */
} code_place;

/* Where a return address lies. Notes the module, or the generated code, if it is new. */
code_place modules_locate(uintptr_t pc);

/*
 * Call it with every block that the loader frees. It frees a library's link_map after unmapping it
 * and before anything else can be loaded, whoever asked for that, which no hook on dlclose sees.
 */
void modules_note_free(const void *block);

module *modules_oldest(void);
