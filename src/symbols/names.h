/* Turns compilers' names for functions into the short form that policies and reports use. */
#pragma once

#include "run/parse/code_map.h"

#include <glib.h>
#include <stdbool.h>

/* Whether this is a C++ or Rust linkage name. */
bool name_is_mangled(const char *linkage_name);

/*
 * Demangles a symbol to its qualified name, without parameters, template arguments, return type,
 * ABI tags, hash, clone suffix or symbol version. The caller frees the result.
 */
char *name_from_linkage(const char *linkage_name);

/* Shortens in the same way a C++ or Rust name that is not mangled, such as a DW_AT_name. */
char *name_from_source(const char *text);

/*
 * Shortens in the same way a name from another profiler's file, if it is mangled or is C++ with
 * parameters. Any other name, such as Go's main.(*Cache).Put, is copied as it is.
 */
char *name_from_profile(const char *text);

/*
 * These read a name in a perf map: V8's "JS:*grow /srv/app.js:4:20", or the JVM's
 * "void shop.Cart.add(int)". They intern the parts in strings, and return false for a name that is
 * not a function's, such as a stub's.
 */
bool name_from_v8(const char *text, GStringChunk *strings, source_frame *found);
bool name_from_jvm(const char *text, GStringChunk *strings, source_frame *found);

/*
 * Interns a name in the form in which the cache stores it: control characters, and spaces at either
 * end, become \xHH. Returns NULL for an empty name.
 */
const char *name_intern(GStringChunk *strings, const char *text);

/* Whether name stands for an unknown function: "??" or module+0xOFFSET. */
bool name_is_placeholder(const char *name);
