/*
 * Lists the ELF files that stacks have passed through. A module stays listed after it is unloaded,
 * because its frames must still be named.
 *
 * Code can be loaded where other code has been. To tell their frames apart, the later module gets
 * an alias: an offset that moves its frames to addresses which no mapping can have.
 */
#pragma once

#include "runtime/core/runtime.h"

#include <link.h>

/* The alias of code that cannot be named. No module is ever written to a run with it. */
#define ALIAS_NOWHERE UINT64_C(0x7ffe000000000000)

typedef struct module module;
struct module {
	module *_Atomic newer;
	const struct link_map *_Atomic loaded; /* NULL while the module is not loaded. */
	uintptr_t start, end, bias;
	uint64_t alias;
	uint8_t build_id[64];
	size_t build_id_bytes;
	bool lacks_frame_data;
	const char *name; /* The loader's name for it, which is the end of path. */
	/* Only the thread that dumps uses these two. */
	uint32_t written_in; /* The dump that has it, or 0. */
	bool was_loaded_at_capture;
	char path[];
};

typedef struct {
	uint64_t alias;
	const void *frame_index; /* The module's .eh_frame_hdr, or NULL if it has none to trust. */
} code_place;

/* Finds the code that a return address lies in, and lists its module if that is new. */
code_place modules_locate(uintptr_t pc);

/*
 * Call it with every block that the loader frees, so that an unloaded module is noticed. The loader
 * frees a library's link_map after unmapping it and before anything else can be loaded. A hook on
 * dlclose would miss the libraries that libc unloads for itself.
 */
void modules_note_free(const void *block);

/*
 * Call it, under the loader's lock, after a time without hooks. It drops what is known of the
 * libraries that were unloaded meanwhile, and of all generated code.
 */
void modules_recheck(void);

/* Returns the first module, from which newer leads to the rest. Reading the list needs no lock. */
module *modules_oldest(void);

/*
 * Has on_loaded called, under LOCK_MODULES, for each module when a stack first passes through it.
 */
void modules_watch(void (*on_loaded)(const module *added));
