/*
 * Diverts every call of a function by changing its code, so that its address stays the same.
 *
 * Exactly one instruction near the entry becomes a jump, by one atomic store. So other threads may
 * run meanwhile, or be interrupted at any instruction, and a child may be forked at any moment.
 * The jump leads to a trampoline, which undoes the instructions before the jump and enters the
 * replacement. Trampolines are never unmapped, because a thread may be in one at any later time.
 *
 * Nothing here allocates. Only one thread at a time may work on a set.
 */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

enum {
	CODE_EDIT_LIMIT = 5,
	/* See patch_set.bypass. */
	PATCH_BYPASSED = 1,
};

typedef struct {
	uint8_t *place; /* NULL if there is nothing to write. */
	uint8_t size_bytes;
	uint8_t before[CODE_EDIT_LIMIT], after[CODE_EDIT_LIMIT];
} code_edit;

/*
 * Serves a call so that every register stays as it was, but for the two results if it writes them.
 * There are six arguments, and then a 0.
 */
typedef void patch_keeping_hook(const void *context, const uintptr_t *arguments,
				uintptr_t *const *results, const call_site *caller);

typedef struct {
	/* The caller sets these. protection is that of the function's pages, as for mprotect. */
	uint8_t *entry;
	size_t size_bytes;
	void *replacement;
	int protection;
	int argument_count; /* It takes no more than so many, all of them integers or pointers. */
	/*
	 * If there is a context, the replacement gets it in place of the sixth argument. With
	 * keeps_registers, the replacement is a patch_keeping_hook instead, which is much slower.
	 */
	const void *context;
	bool keeps_registers;

	/* Does what the function did, whether or not the patch is applied. */
	void *original;

	code_edit jump;
	code_edit relay;       /* A long jump in unused padding, for a jump that has to be short. */
	address_range landing; /* The pages of a relay for a jump whose distance is partly given. */
	uint64_t page_hash;    /* Of the jump's page while that was the file's own; otherwise 0. */
} patch;

typedef struct {
	patch *patches; /* No two have the same entry. */
	size_t count;
	/*
	 * A variable in static TLS, as any one thread sees it. While a thread's copy holds
	 * PATCH_BYPASSED, that thread's calls go to the originals.
	 */
	const uintptr_t *bypass;
	/*
	 * No other thread can run the code while the set is applied or reverted. Then a jump may
	 * replace several instructions, where no single one has room for it.
	 */
	bool is_unused;
	address_range trampolines; /* Empty until the set is prepared. */
} patch_set;

typedef enum {
	PATCH_DONE,
	PATCH_FORBIDDEN,    /* Code may not be made writable, or memory executable. */
	PATCH_NO_ROOM,      /* No address near the code is free. */
	PATCH_UNKNOWN_CODE, /* A function cannot be decoded or diverted, or has a breakpoint. */
} patch_result;

/* Builds the trampolines and sets each original, for all the functions or none. Changes no code. */
patch_result patch_prepare(patch_set *set);

/* Unmaps what was built for a set. No thread may be in that code, or ever come to it again. */
void patch_release(patch_set *set);

/* Diverts all the functions of a prepared set, or none. It may be called again after a revert. */
patch_result patch_apply(patch_set *set);

/*
 * Puts the instructions back, and the file's own pages where nothing else in them has changed. A
 * jump under a debugger's breakpoint stays, since the debugger will write its first byte again.
 * Relays stay too, since a thread may be about to run one.
 */
void patch_revert(patch_set *set);

/* Whether a set's code is still as patch_apply() left it. */
bool patch_is_applied(const patch_set *set);
