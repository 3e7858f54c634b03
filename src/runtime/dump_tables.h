/* Writes what a dump refers to and earlier dumps have not: .buckets, .names and .stacks. */
#pragma once

#include "runtime/census.h"

/* Call it before a survey, to note the modules whose mappings will be in it. */
void dump_tables_mark_modules(void);

/* Merges the threads' counts of allocations, and puts them in the rows. */
void dump_tables_count(dump_row *rows, size_t row_count);

void dump_tables_write_stacks(output *out);

/* Writes a line of .buckets, unless an earlier file has it. */
void dump_tables_write_bucket(output *out, uint32_t bucket);

/* Last of the three, as it names what the others brought in. */
void dump_tables_write_names(output *out, const survey *view, bool is_first);

/* The last context that a .names file has. */
uint32_t dump_tables_last_context(void);

/* Whether code has been loaded that the .maps file may lack. */
bool dump_tables_have_new_modules(void);

/* For a new run, which has none of it on disk. */
void dump_tables_forget(void);
