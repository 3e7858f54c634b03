/* Names the files that people mistake for heap profiles which dmprof reads. */
#pragma once

#include "base/cursor.h"

#define FORMATS_READ_SENTENCE                                                                        \
	"dmprof reads its own and Chromium's dumps, and the heap profiles of gperftools, jemalloc, " \
	"Go, V8 and pprof, plain or gzipped"

/*
 * Returns what a file is, as in "a massif profile", or NULL if that is not known. at must be
 * before the file's first line.
 */
const char *formats_name(cursor at);
