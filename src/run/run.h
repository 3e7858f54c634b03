/*
 * One process's files, opened: its stacks and names in memory, and its dumps on disk, to be read
 * one at a time. Files that appear after it is opened are not seen.
 */
#pragma once

#include "run/buckets.h"
#include "run/choice.h"
#include "run/history.h"
#include "run/names.h"

typedef struct {
	choice choice;
	GPtrArray *dumps; /* Of process_dump: the series, without empty dumps and a cut last one. */
	size_t chosen;    /* An index into dumps. */
	buckets *buckets;
	name_table *names;
	code_map code;
	char *maps_text;  /* NULL if the run has no .maps file. */
	history *history; /* NULL until run_load_history. */
} run;

/* See choice_make. Warns of dumps that are left out, and of gaps in the numbers. */
run *run_open(const char *path, const choice_request *request, GError **error);
void run_free(run *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run, run_free)

static inline const process_dump *run_dump_at(const run *files, size_t index)
{
	return files->dumps->pdata[index];
}

dump *run_load_dump(const run *files, size_t index, GError **error);

/* Reads the .stacks files up to the chosen dump's, and gives each stack in them a bucket. */
bool run_load_history(run *files, GError **error);

/* Seconds from the process's start to a dump; in runs that are not dmprof's, from the first dump.
 */
double run_age_seconds(const run *files, const dump_meta *meta);

/* Whether its last dump was taken at an exit or exec, so that its files no longer change. */
bool run_has_ended(const run *files);
