/* Prepares a Go program for its recording. On aarch64 it does nothing. */
#pragma once

#include <stdint.h>

/*
 * Makes the program take its last dump when it exits, and sample its heap even if the linker has
 * turned that off. Call it before Go's runtime starts. bypass is as in patch_set.
 */
void go_prepare(const uintptr_t *bypass);
