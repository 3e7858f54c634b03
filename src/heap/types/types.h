/*
 * The types of C, C++ and Rust: from vtables, and with DWARF from the variables that lead to
 * blocks.
 */
#pragma once

#include "heap/graph/language.h"

extern const heap_language compiled_language;
