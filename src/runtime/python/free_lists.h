/*
 * Keeps dead dicts, lists and tuples off CPython's free lists. Python takes objects from those
 * without allocating, so a reused one would stay charged to the line that first allocated it.
 */
#pragma once

#include "runtime/python/layouts.h"

typedef enum {
	PYTHON_DICT,
	PYTHON_LIST,
	PYTHON_TUPLE,
	PYTHON_CONTAINER_COUNT
} python_container;

/* The names of the variables that are those types. */
#define PYTHON_CONTAINER_TYPES                                                                     \
	{                                                                                          \
		"PyDict_Type", "PyList_Type", "PyTuple_Type"                                       \
	}

/* Replaces the function that frees objects of one type. It needs no GIL. */
void python_bypass_free_list(const python_layout *layout, python_container container, void *type);

/* Puts those functions back. They may then be replaced again. */
void python_restore_free_lists(void);
