#include "base/intern.h"

#include <glib.h>

/* Not g_intern_string(), which leaks a copy of its whole table at every 2,048th name. */
const char *intern(const char *name)
{
	static GStringChunk *names;
	if (!names)
		names = g_string_chunk_new(64 << 10);
	return name ? g_string_chunk_insert_const(names, name) : NULL;
}
