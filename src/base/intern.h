/* Keeps one copy of each name until the program ends, so that names compare by pointer. */
#pragma once

/* Returns the one shared copy of name, which must not be freed. NULL gives NULL. */
const char *intern(const char *name);
