/* Turns what compilers call a function into what policies and reports call it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether this is a C++ or Rust linkage name. */
bool name_is_mangled(const char *linkage_name);

/*
 * The qualified name alone: no parameters, template arguments, return type, ABI tags, hash, clone
 * suffix or symbol version.
 */
char *name_from_linkage(const char *linkage_name);

/* The same, from C++ or Rust as it is written in source or in DW_AT_name. */
char *name_from_source(const char *text);

/* With \xHH for what a line would lose: control characters, and spaces at its ends. NULL for "". */
const char *name_intern(GStringChunk *strings, const char *text);

/* Whether this is "??" or module+0xOFFSET. */
bool name_is_placeholder(const char *name);
