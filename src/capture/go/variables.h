/*
 * Finds variables of Go's runtime in a file that may have no symbols, by the code that uses them.
 */
#pragma once

#include "capture/go/binary.h"

/* Returns the file's address of runtime.MemProfileRate, or 0. */
uint64_t go_find_sampling_rate(go_binary *binary);

/* Tells whether the program can read its heap profile. If not, the linker turns sampling off. */
bool go_reads_its_profile(go_binary *binary);

/* Returns the file's address of the byte by which the linker does that, or 0. For x86-64 only. */
uint64_t go_find_sampling_switch(go_binary *binary);
