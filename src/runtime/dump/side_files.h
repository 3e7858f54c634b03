/*
 * Writes the bodies of the three files that go with a dump: .stacks, .buckets and .names. Each
 * holds only what no earlier file of the run has. Only the thread that dumps may call these.
 */
#pragma once

#include "capture/write/run_files.h"
#include "runtime/dump/block_accounting.h"

/* Call it before the mappings are listed. It notes which modules will be among them. */
void side_files_begin_dump(void);

/*
 * Adds up what each bucket has allocated so far, for the .stacks file, and puts that in the rows.
 */
void side_files_count(bucket_row *rows, size_t row_count);

/* Call it before the functions below, and in the end side_files_keep() or _take_back(). */
void side_files_begin_files(int folder, bool is_first);

/* Chooses the rows that go in SMALL_ROWS. Call it before any file is written. */
void side_files_choose_small(bucket_row *rows, size_t row_count);

/* Writes that section of the .heap file, if it has any rows. */
void side_files_write_small_rows(output *out, const bucket_row *rows, size_t row_count);

/* Writes the totals that changed, and the stacks that they refer to. */
void side_files_write_stacks(output *out);

/* Writes the lines of .buckets that the rows of STACKTRACES need. */
void side_files_write_buckets(output *out, const bucket_row *rows, size_t row_count);

/* Writes a line of .buckets for another section, unless the run has that stack in either form. */
void side_files_write_bucket(output *out, uint32_t bucket);

/*
 * Writes the new modules, labels, contexts and stacks of small rows. Call it last, as it names what
 * the others wrote.
 */
void side_files_write_names(output *out, const address_space *space);

/* Call it if the files of a dump are whole. */
void side_files_keep(const run_files *files, uint32_t dump_number);

/* Call it if the files of a dump were discarded, so that the next has all that they had. */
void side_files_take_back(void);

/* Returns the highest context that a .names file has. */
uint32_t side_files_last_context(void);

/* Whether code has been loaded that the .maps file may lack. */
bool side_files_have_new_modules(void);

/* Makes the next files start afresh. The work waits for a dump, which most children never take. */
void side_files_after_fork(void);
