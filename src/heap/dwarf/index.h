/* The DWARF of an image's modules: its static variables, and its classes by qualified name. */
#pragma once

#include "heap/graph/graph.h"
#include "heap/image/modules.h"
#include "symbols/die_names.h"

typedef struct {
	Dwarf_Die die;
	image_module *module;
	bool is_thread_local;
} static_variable;

typedef struct dwarf_index dwarf_index;

/*
 * Reads every module that has DWARF on this machine, but for glibc, an interpreter and dmprof's own
 * library. Returns NULL if there is none.
 */
dwarf_index *dwarf_index_new(heap_graph *graph);
void dwarf_index_free(dwarf_index *index);

/* Returns the writable and the thread-local variables, as static_variable, each once. */
const GArray *dwarf_index_variables(const dwarf_index *index);

/* Finds the class of this qualified name. Fails if different classes have it. */
bool dwarf_index_find(const dwarf_index *index, const char *name, Dwarf_Die *found);

/* If a class is only declared here, replaces it with its definition. Fails if there is none. */
bool dwarf_index_define(dwarf_index *index, Dwarf_Die *type);

/* Tells whether some larger class begins with this one, and would get a block of the same size. */
bool dwarf_index_has_lookalike(const dwarf_index *index, Dwarf_Die *type, uint64_t size_bytes);

/* Finds the type behind the vtable of a Rust trait object. */
bool dwarf_index_find_implementer(const dwarf_index *index, uint64_t vtable, Dwarf_Die *found);

/* Returns the qualified name of a class or a typedef, with its template arguments; or NULL. */
char *dwarf_index_name(dwarf_index *index, Dwarf_Die *type);

die_names *dwarf_index_names(const dwarf_index *index);

/* Calls debug_info_scopes() for an address of the image. Returns NULL if it is in no function. */
const GArray *dwarf_index_scopes(const dwarf_index *index, uint64_t address, uint32_t *line);
