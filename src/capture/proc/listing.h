/*
 * Lists the numbered entries of a folder of /proc, such as processes or descriptors, without
 * malloc.
 */
#pragma once

/* Receives an entry's name, and a descriptor of the folder that it is in. */
typedef void entry_visitor(int folder, const char *number, void *data);

/*
 * Calls visit for each entry of the folder at path, relative to base. It does nothing if that
 * fails.
 */
void listing_read(int base, const char *path, entry_visitor *visit, void *data);
