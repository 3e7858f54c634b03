/*
 * What the command knows of each language runtime that manages memory of its own: how to recognize
 * it, which areas its memory has, and what to advise. Each runtime is one file of data in this
 * folder, and one line of the list in languages.c.
 *
 * Every list here ends with NULL, and may itself be NULL.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A part of a runtime's memory that its users know by name. */
typedef struct {
	const char *name; /* Stands in for a function's name, as in "[V8 heap]". */
	/* All of the program's code shares it, so the code that made it grow is not its owner. */
	bool is_heap;
	const char *contents; /* For any other area, a phrase that can follow "it holds". */
	/* Sentences on what to do next. "PID" stands for the process's. */
	const char *const *advice;
	/* If it may lie in a memfd, a sentence on that file's pages which are in no RSS. */
	const char *advice_on_file;
	/* Prefixes of the functions under which it is mapped, and under which it calls malloc. */
	const char *const *mappers, *const *allocators;
	/* Like allocators, but only where generated code is their caller, after a tail call. */
	const char *const *tail_allocators;
	const char *const *mappings; /* Prefixes of its mappings' names. */
	/* Whatever the runtime's module maps in multiples of this size is the area's; or 0. */
	uint64_t chunk_bytes;
} runtime_area;

/* The forms in which runtimes write the names of their compiled functions to a perf map. */
typedef enum {
	JIT_NONE,
	JIT_NODE,
	JIT_JAVA,
} jit_form;

typedef struct {
	const char *language;
	const char *modules;     /* A regular expression for the whole base name of its binaries. */
	uint64_t heap_starts[2]; /* Addresses at which only this runtime maps anonymous memory. */
	const char *const *mappings; /* Prefixes of names that only its mappings have. */
	/* The first is the heap of its objects, and the last has no name. */
	const runtime_area *areas;
	/*
	 * Its blocks from malloc belong to objects, so the advice on its heap finds their holders.
	 */
	bool objects_own_blocks;
	/* A sentence on what the blocks hold that were not recorded, and how to divide them. */
	const char *advice_on_blocks;
	/* A sentence on what to look for where its blocks from malloc pile up, or NULL. */
	const char *advice_on_owners;
	/* Prefixes of the variables through which it reaches all of the program's objects. */
	const char *const *roots;
	struct {
		jit_form form;
		const char *programs; /* Like modules, for the commands that take these flags. */
		const char *const *flags;
		const char *variable;    /* Of the environment, through which it takes them too. */
		bool announces_variable; /* On stderr, so the command line is better. */
		/*
		 * Prefixes of the native frames in which it interprets functions without those
		 * flags.
		 */
		const char *const *interpreters;
		const char *interpreter_stub; /* Such a frame's name in the perf map, or NULL. */
		/* What to do about functions that have no names, without --jit and with it. */
		const char *advice, *advice_if_used;
	} jit;
} language_runtime;

extern const language_runtime go_runtime, java_runtime, node_runtime, php_runtime, ruby_runtime;
extern const language_runtime *const language_runtimes[];

/* Returns the runtime that a module of this base name holds, or NULL. The name may be NULL. */
const language_runtime *runtime_of_module(const char *name);

/* Returns the runtime that a command of this base name starts itself, if --jit knows it. */
const language_runtime *runtime_of_program(const char *name);

/*
 * Returns the runtime that a process with this mapping runs, or NULL if the mapping does not tell.
 */
const language_runtime *runtime_of_mapping(const char *mapped_path, uint64_t mapped_start);

/* Returns the area that a mapping's name gives away, as "[anon:v8]" does; or NULL. */
const runtime_area *runtime_area_of_mapping(const char *mapped_path);

/* Returns the runtime that has this holder of a heap graph among its roots, or NULL. */
const language_runtime *runtime_of_root(const char *holder);

typedef enum {
	CALL_MAPS,
	CALL_ALLOCATES,
	CALL_ALLOCATES_FOR_SCRIPT, /* The function's caller is generated code. */
} runtime_call;

/* Returns the area that a function on the stack of a mapping or a block gives away, or NULL. */
const runtime_area *runtime_area_of_function(const char *name, runtime_call call);

static inline jit_form jit_of_module(const char *name)
{
	const language_runtime *runtime = runtime_of_module(name);
	return runtime ? runtime->jit.form : JIT_NONE;
}

bool words_have_prefix_of(const char *const *prefixes, const char *text);
