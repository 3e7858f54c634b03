/*
 * Finds CRuby among the modules that stacks pass through, and the functions that read its frames.
 */
#pragma once

#include "format/address_range.h"
#include "runtime/unwind/modules.h"

/* Ruby's VALUE: the address of an object, or an immediate such as nil. */
typedef uintptr_t ruby_value;

/* None of these functions allocates, raises, or changes an object. */
typedef struct {
	int (*has_gvl)(void);
	int (*is_collecting)(void);
	size_t (*collection_count)(void);
	int (*frames)(int start, int limit, ruby_value *frames, int *lines);
	ruby_value (*label)(ruby_value frame);
	ruby_value (*path)(ruby_value frame);
	ruby_value (*first_line)(ruby_value frame);
	ruby_value (*is_singleton)(ruby_value frame);
	ruby_value (*class_name)(ruby_value class);
	ruby_value (*attached_object)(ruby_value singleton_class); /* Since 3.2. */
} ruby_functions;

typedef struct {
	/* NULL until a supported interpreter is found. The other fields are set before it. */
	const module *_Atomic module;
	unsigned version;        /* As in 304 for 3.4. */
	address_range evaluator; /* The function that runs bytecode. */
	address_range evacuator; /* Before 3.3, the function that runs postponed jobs. */
	const bool *has_yjit;    /* NULL unless frames can be read under YJIT's code. */
	ruby_functions call;
	bool is_unsupported; /* An interpreter was found whose frames cannot be read. */
} ruby_state;

extern INTERNAL ruby_state ruby;

/* Fills in that state and returns true, if a module is the first supported interpreter. */
bool ruby_examine(const module *added);

/* Whether an address is in the file of a supported interpreter that is still loaded. */
static inline bool ruby_owns(uintptr_t address)
{
	const module *found = LOAD(ruby.module);
	return found && address >= found->start && address < found->end && LOAD(found->loaded);
}
