/* Finds CPython among the modules that stacks pass through, and tells which version it is. */
#pragma once

#include "format/address_range.h"
#include "runtime/python/layouts.h"
#include "runtime/unwind/modules.h"

/* CPython's PyMemAllocatorEx. */
typedef struct {
	void *context;
	void *(*malloc)(void *context, size_t size_bytes);
	void *(*calloc)(void *context, size_t count, size_t size_bytes);
	void *(*realloc)(void *context, void *block, size_t size_bytes);
	void (*free)(void *context, void *block);
} python_allocator;

/* CPython's PyObjectArenaAllocator. */
typedef struct {
	void *context, *allocate, *release;
} python_arena_allocator;

enum {
	PYTHON_GENERATION_COUNT = 1024
};

/* The allocators that Python has of its own. */
typedef enum {
	PYTHON_HEAP_UNKNOWN,
	PYTHON_HEAP_PYMALLOC,
	PYTHON_HEAP_MIMALLOC, /* It serves objects of any size. */
} python_heap;

typedef struct {
	/* NULL until a supported interpreter is found. The other fields are set before it. */
	const python_layout *_Atomic layout;
	const module *module;
	address_range evaluator; /* The function that runs bytecode. */
	const void *code_type;
	/* It rises whenever a code object is freed, since the next one often takes its address. */
	_Atomic uint64_t code_epoch;
	/* Likewise for each share of the addresses; see python_code_generation(). */
	_Atomic uint32_t code_generations[PYTHON_GENERATION_COUNT];
	/* The code object that has the role CODE_IMPORT, or 0 until a stack has shown it. */
	_Atomic uintptr_t import_code;
	void *(*thread_state)(void);
	/* The state that holds the GIL; since 3.12, only if it is the calling thread's. */
	void *(*running_state)(void);
	void *(*main_interpreter)(void), *(*newest_interpreter)(void);
	int (*is_finalizing)(void);
	void (*get_allocator)(int domain, python_allocator *allocator);
	void (*set_allocator)(int domain, python_allocator *allocator);
	void (*get_arena_allocator)(python_arena_allocator *allocator);
	const char *(*allocator_name)(void); /* May be NULL. */
	void (*free_code)(void *code);
	atomic_bool
		has_object_hooks; /* The objects of Python's own allocator pass through hooks. */
	atomic_bool has_mimalloc; /* That allocator is mimalloc. */
	bool is_unsupported;      /* An interpreter was found whose frames cannot be read. */
} python_state;

extern INTERNAL python_state python;

/* Returns a count that rises when the code object at an address is freed, and seldom otherwise. */
static inline _Atomic uint32_t *python_code_generation(uintptr_t code)
{
	return &python.code_generations[(code / 16 ^ code >> 14) % PYTHON_GENERATION_COUNT];
}

/* Fills in that state, if a module that a stack has passed through is an interpreter. */
void python_examine(const module *added);

/* Whether a supported interpreter was found, and is still loaded. */
static inline bool python_is_loaded(void)
{
	return LOAD(python.layout) && LOAD(python.module->loaded);
}

/* Whether an address is in the file of the interpreter, which must be loaded. */
static inline bool python_owns(uintptr_t address)
{
	return address >= python.module->start && address < python.module->end;
}

/* Returns the allocator that the interpreter's objects come straight from, with no tool's hooks. */
python_heap python_plain_heap(void);

/* The same, but a free-threaded build has mimalloc under any hooks. */
python_heap python_find_heap(void);

/* Returns the sentence for a dump's Trouble key if the interpreter is unsupported, or else NULL. */
const char *python_trouble(void);

/*
 * For an interpreter that was running before the hooks came. python_attach() finds it and hooks its
 * types, and returns whether its objects come from a known allocator. python_detach() undoes that.
 */
bool python_attach(void);
void python_detach(void);
