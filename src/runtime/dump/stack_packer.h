/*
 * Writes the stacks of one file in packed form, each as its difference from the one before. Only
 * the thread that dumps may call these.
 */
#pragma once

#include "capture/sys/output.h"

/* Forgets the stacks so far. Call it at the start of each file. */
void stack_packer_begin(void);

/* Writes the stack whose innermost frame is this node of the stack tree. */
void stack_packer_write(output *out, uint32_t node);
