/*
 * Recognizes imports in a Python stack. Nearly all of a program's different stacks are paths
 * through importlib, and through the functions that libraries call while they are imported. So a
 * stack leaves those out, from each import up to the next frame of the user's own code. It keeps
 * a frame for the import, and the top-level line of each module.
 */
#pragma once

#include "runtime/python/interpreter.h"

typedef enum {
	CODE_OWN,            /* It is not in Python's library or in an installed package. */
	CODE_LIBRARY,        /* A function or a class that is in one of those. */
	CODE_LIBRARY_MODULE, /* The top level of a module that is in one of those. */
	CODE_IMPORT          /* The function of importlib that every import runs once. */
} code_role;

code_role python_code_role(const char *function, const char *file);

/* A thread's last answer from python_is_in_library(). All zeros are none. */
typedef struct {
	address_range addresses;
	bool is_library;
} known_extension;

/*
 * Whether a native frame is in an extension module of Python's library or of an installed package.
 */
bool python_is_in_library(known_extension *last, uint64_t address);

/*
 * Returns the string that names the module which a live frame imports. Returns NULL unless the
 * frame runs python.import_code.
 */
const void *python_imported_name(const python_layout *layout, uintptr_t frame);

/* Returns the address of the script frame that stands for importing that name, or 0. */
uint64_t python_import_address(const python_layout *layout, const void *name);
