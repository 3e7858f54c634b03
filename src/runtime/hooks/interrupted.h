/*
 * Our thread makes glibc's malloc and fork take locks, in a program that would have had none. A
 * signal handler that has interrupted one of them must then not be made to wait for those.
 */
#pragma once

#include <stdbool.h>

/* Whether the caller is such a handler. It takes microseconds. */
bool lock_holder_is_interrupted(void);
