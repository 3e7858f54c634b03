/*
 * Our thread makes glibc's malloc take locks, in a program that would have had none. A signal
 * handler that has interrupted malloc must then not be made to wait for them.
 */
#pragma once

#include <stdbool.h>

/* Whether the caller is a signal handler that interrupted glibc's malloc. It takes microseconds. */
bool allocator_is_interrupted(void);
