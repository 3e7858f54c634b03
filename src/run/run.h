/*
 * One process's files, opened: its stacks and names in memory, and its dumps on disk, to be read
 * one at a time. Files that appear after it is opened are seen only by run_update.
 */
#pragma once

#include "run/parse/buckets.h"
#include "run/parse/history.h"
#include "run/parse/names.h"
#include "run/process/arrival.h"
#include "run/process/choice.h"

typedef struct {
	choice choice;
	GPtrArray *dumps; /* Of process_dump: the series, without empty dumps and a cut last one. */
	size_t chosen;    /* An index into dumps. */
	buckets *buckets;
	name_table *names;
	code_map code;
	char *maps_text;  /* NULL if the run has no .maps file. */
	history *history; /* NULL until run_load_history. */
	/* For dumps that give no age: the Unix time from which ages count. */
	double origin_seconds;
	/* The files were copied, so their mtimes are not the dumps' times. */
	bool has_false_mtimes;
	/* For a service, whoever opens its members lists their runs here, as in its timeline. */
	GPtrArray *member_runs;
	/*
	 * The rest is private. Each number is that of the first side file that is still to be read.
	 */
	uint64_t next_number, history_next_number, earlier_next_number;
	history *earlier_history;
	struct running_totals *totals;
	struct read_ahead *reader;
	awaited_files *awaited; /* NULL unless the process is followed. */
} run;

/*
 * Opens the process and dump that choice_make picks, and reads the run's buckets, names and maps.
 * For a service these are left empty. Warns of dumps that are left out, and of gaps in the files'
 * numbers.
 */
run *run_open(const char *path, const choice_request *request, GError **error);

/* Likewise opens a process that has a readable dump, and borrows it. Its last dump is chosen. */
run *run_open_process(const process *found, GError **error);
void run_free(run *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run, run_free)

/*
 * Takes in the dumps and processes that have come to a followed folder, drops the dumps that were
 * deleted, and chooses the last. Only new files are read. Buckets and addresses keep their indexes,
 * but dumps do not. It does nothing for a run that does not follow a folder. After a failure, as
 * when the process's files are gone, the run can only be freed; opening it again may succeed.
 */
bool run_update(run *files, bool *has_changed, GError **error);

/* Likewise for a result of run_open_process, once its process has been listed again. */
bool run_update_process(run *files, GError **error);

/*
 * Returns a number that stands for the contents of the dump at an index, across updates. A
 * service's moment gets a new one when it is made of other dumps than before.
 */
uint64_t run_dump_key(const run *files, size_t index);

/* Returns the path, number and META of the dump at an index of the series. */
static inline const process_dump *run_dump_at(const run *files, size_t index)
{
	return files->dumps->pdata[index];
}

/*
 * Says that the dump at this index will be loaded after the next one, so that it can be parsed
 * meanwhile. The caller must go on to load it, or free the run, before it forks or updates the run.
 */
void run_expect_dump(const run *files, size_t index);

/* Reads all of the dump at an index of the series. The caller frees it. */
dump *run_load_dump(const run *files, size_t index, GError **error);

/*
 * Reads the .stacks files up to the dump at this index, and gives each stack in them a bucket. A
 * later call goes on from there.
 */
bool run_load_history(run *files, size_t index, GError **error);

/* Frees the history, unless the run is followed and so may want it again. Its buckets stay. */
void run_drop_history(run *files);

/*
 * Returns the history as it was at the dump of this index, which is no later than the one that
 * run_load_history was given. It is valid until the next call, which is fastest for a later dump.
 */
const history *run_history_at(run *files, size_t index, GError **error);

/*
 * Returns a new array of uint64_t that has, for each dump of the series, the bytes of all blocks
 * that had been allocated by then. It is empty if the run does not hold that, with a warning if the
 * reason is a .stacks file that is missing or damaged.
 */
GArray *run_load_allocated(const run *files);

/*
 * Returns the time from the process's start to a dump. In runs that are not dmprof's, it counts
 * from the first dump.
 */
double run_age_seconds(const run *files, const dump_meta *meta);

/* Tells whether another profiler wrote the chosen dump. */
bool run_is_foreign(const run *files);

/* Tells whether the last dump was taken at an exit or exec, after which no file changes. */
bool run_has_ended(const run *files);

/* Tells whether the run's history begins with what its parent had allocated before the fork. */
static inline bool run_inherits_history(const run *files)
{
	return !files->choice.service && files->choice.process->status.is_forked;
}
