/*
 * What the runtime asks of an interpreter whose frames it reads. Each has a folder, which defines
 * one table of operations with INTERPRETER(). No file outside that folder names it.
 */
#pragma once

#include "runtime/unwind/unwind.h"

struct module;

/* A deeper stack of script frames keeps its innermost ones. */
enum {
	SCRIPT_DEPTH_LIMIT = 512
};

typedef enum {
	WALK_EVERY_BLOCK, /* For a block, while all are recorded. */
	WALK_SOME_CALL,   /* For a sample, or a block of a pool. */
	WALK_MAPPING,     /* For a mapping, or a new thread. */
} walk_purpose;

/*
 * Reads the calling thread's frames. stack is the interpreter's own record of the thread, which
 * starts out NULL and comes from arena_take().
 */
typedef struct {
	/* Returns a hash of the script frames, or 0 if there are none that are safe to read. */
	uint64_t (*walk)(void **stack, thread_unwinder *native, const call_site *caller,
			 walk_purpose purpose);
	/*
	 * After a walk that found frames, these return a hash of the whole stack. The first is the
	 * cheaper, and may give 0 or a new hash for a known stack. So where its hash is unknown,
	 * call the second, and store results only under that.
	 */
	uint64_t (*short_key)(void *stack, thread_unwinder *native, const call_site *caller,
			      size_t size_bytes);
	uint64_t (*sure_key)(void *stack, thread_unwinder *native, const call_site *caller);
	/* Returns the node for the last native walk, with the frames of the last walk put in. */
	uint32_t (*node)(void *stack, thread_unwinder *native);
	/* Walks again with nothing remembered, and returns whether that gives node too. */
	bool (*check)(void *stack, thread_unwinder *native, const call_site *caller, uint32_t node);
} frame_reader;

/* What runtime/track/waiter.h needs to know of native libraries, by their paths. */
typedef struct {
	uint32_t (*package_of)(const char *path); /* A hash that the files of a package share. */
	bool (*is_extension)(const char *path);
	bool (*starts_no_work)(const char *path); /* Its calls only wait, as for input. */
} extension_rules;

typedef struct {
	/*
	 * Called as modules_watch() says. On finding its interpreter, it calls interpreter_use().
	 */
	void (*examine)(const struct module *added);
	/* Returns a sentence if it found an interpreter that it cannot read, and otherwise NULL. */
	const char *(*trouble)(void);
	frame_reader frames;

	/* All that follows may be NULL or zero. */
	const extension_rules *extensions;
	/* Puts in its hooks: at start-up, or into a running process. detach takes them out. */
	void (*start)(void);
	void (*attach)(void);
	void (*detach)(void);
	/* Told of each new mapping. Returns whether it holds objects that its hooks record. */
	bool (*notice_mapping)(uintptr_t start, size_t size_bytes, uintptr_t caller_pc);
	void (*before_unmapping)(void);
	/* Whether the process will warn of other threads after a fork. It may call into libc. */
	bool (*warns_of_threads)(void);
	/*
	 * Whether the process has an interpreter whose shutdown frees what its threads still use.
	 */
	bool (*strands_threads)(void);
	size_t (*largest_object_bytes)(void); /* Of the objects that its hooks record. */
	/* Whether it drops what this code allocated, without freeing it, when it shuts down. */
	bool (*abandons_blocks_of)(uintptr_t pc);
	/* A module that exports this name has an allocator that those hooks cover. */
	const char *covered_module_symbol;
	bool has_heap_graph; /* The command can follow the references between its objects. */
} interpreter_table;

/* Adds a table to those that FOR_EACH_INTERPRETER() visits. */
#define INTERPRETER(table)                                                                         \
	static const interpreter_table *const table##_entry                                        \
		__attribute__((section("dmprof_interpreters"), used)) = &(table)

extern INTERNAL const interpreter_table *const __start_dmprof_interpreters[],
	*const __stop_dmprof_interpreters[];

/* Declares each as a pointer to the pointer to each table in turn, whether or not it is in use. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the variable. */
#define FOR_EACH_INTERPRETER(each)                                                                 \
	for (const interpreter_table *const *each = __start_dmprof_interpreters;                   \
	     each < __stop_dmprof_interpreters; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Calls an operation that has no arguments in each table that has it. */
#define INTERPRETERS_CALL(operation)                                                               \
	do {                                                                                       \
		FOR_EACH_INTERPRETER (each) {                                                      \
			if ((*each)->operation)                                                    \
				(*each)->operation();                                              \
		}                                                                                  \
	} while (0)

typedef struct {
	const interpreter_table *_Atomic in_use; /* NULL until one is found. It is never unset. */
	_Atomic uintptr_t code;                  /* An address in its module. */
} interpreter_choice;

extern INTERNAL interpreter_choice interpreters;

/* Returns the interpreter whose frames stacks get, or NULL. */
static ALWAYS_INLINE const interpreter_table *interpreter_in_use(void)
{
	return LOAD(interpreters.in_use);
}

/* Begins to look for interpreters, unless the settings forbid script frames. */
void interpreters_start(void);

/* Makes an interpreter the one in use, in place of any other. code is an address in its module. */
void interpreter_use(const interpreter_table *found, uintptr_t code);

/* These two ask every table. The first returns the sentence for a dump's Trouble key, or NULL. */
const char *interpreters_trouble(void);
bool interpreters_notice_mapping(uintptr_t start, size_t size_bytes, uintptr_t caller_pc);

/* What a thread's state keeps. All zeros are right until its first walk. */
typedef struct {
	const interpreter_table *reader; /* The one that made the last walk. */
	void *stack;
} thread_scripts;

/* Has an interpreter walk the calling thread's frames; see frame_reader. */
static ALWAYS_INLINE uint64_t scripts_walk(thread_scripts *scripts, const interpreter_table *reader,
					   thread_unwinder *native, const call_site *caller,
					   walk_purpose purpose)
{
	if (UNLIKELY(scripts->reader != reader))
		*scripts = (thread_scripts){ reader, NULL };
	return reader->frames.walk(&scripts->stack, native, caller, purpose);
}
