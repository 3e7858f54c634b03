/* Keeps one copy of each name until the program ends, so that names compare by pointer. */
#pragma once

/* NULL gives NULL. */
const char *intern(const char *name);
