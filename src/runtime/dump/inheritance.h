/*
 * Lets a forked child's run build on the .names and .stacks files that its parent wrote before the
 * fork, so that it need not write their stacks again. Only the thread that dumps may call these.
 */
#pragma once

#include "capture/write/run_files.h"

/* Notes that a dump is whole. attempt is the number with which it has marked what it holds. */
void inheritance_offer(const run_files *files, uint32_t dump_number, uint32_t attempt);

/* Call it when the run that made the offer is closed. */
void inheritance_withdraw(void);

/*
 * Decides whether a new run in this folder builds on the dump that was last offered. Returns that
 * dump's attempt if so, and otherwise 0.
 */
uint32_t inheritance_accept(int folder);

/* Writes the line of META that names that dump, if this run builds on one. */
void inheritance_write_meta(output *out);
