/* CPython 3.9 to 3.15 as a language of the heap graph. dmprof-heap(7) says what it finds. */
#pragma once

#include "heap/graph/language.h"

extern const heap_language python_language;
