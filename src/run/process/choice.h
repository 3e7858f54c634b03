/* Picks a process and one of its dumps, from the path and the options that the user gave. */
#pragma once

#include "run/process/pinned.h"
#include "run/process/service.h"

/* How a request depends on a scan for reachability. */
typedef enum {
	SCAN_IGNORED,
	SCAN_PREFERRED, /* The default is the last scanned dump, where there is one. */
	SCAN_NEEDED,    /* So too, and only scanned dumps count, for first, last and a series. */
} scan_need;

typedef struct {
	const char *process; /* PID, NAME or NAME.PID; NULL for any. */
	const char *at;      /* peak, first, last, scan or a number; NULL for the default. */
	bool is_first_dump;  /* The default is first, not peak. */
	bool starts_series;  /* The dumps after it are read too, so it may be empty. */
	/*
	 * For private and proportional, one process's peak is by this value. For one that adds up
	 * over the run, the default is last.
	 */
	value_id value;
	bool is_usual_value; /* The user named none, so a dump may have a better one. */
	bool takes_all;      /* A process of SERVICE_LABEL stands for all of a folder's together. */
	scan_need scan;
	bool follows; /* A folder is still being written, and choice_update will be called. */
} choice_request;

typedef struct {
	process_list folder; /* Every process, whether or not it fits the request. */
	/* Of process: those that fit the request, with and without dumps. */
	GPtrArray *processes, *without_dumps;
	const process *process; /* One of processes, all of which have had their heads read. */
	size_t dump_index;      /* An index into its dumps. That dump is not damaged. */
	bool is_peak;           /* The dump was chosen for being the peak. */
	bool has_only_scans;    /* Its series leaves out the dumps that were not scanned. */
	/* If all were asked for. Then process is its whole, not one of processes. */
	service *service;
	file_pins *pins; /* Private. NULL for a folder that is followed, or is never thinned. */
	char *followed_folder, *followed_process; /* Private. NULL unless a folder is followed. */
} choice;

/*
 * If path is a dump, chooses that dump. If it is a folder, chooses the process with the highest
 * footprint among those that fit the request, with a note if there are several. Fails if none of
 * them has a dump. Clear made even after a failure.
 */
bool choice_make(choice *made, const char *path, const choice_request *request, GError **error);
void choice_clear(choice *made);

/* Returns the last scanned dump of a process whose heads have been read, or NULL. */
const process_dump *choice_last_scan(const process *found);

/* Returns why a scan was refused after the last that was made, or NULL if none was. */
const char *choice_later_refusal(const process *found);

/* Fails, and says why there is no scan and how to get one. file is NULL for the whole process. */
bool choice_fail_unscanned(const process *found, const process_dump *file, GError **error);

/*
 * Lists a followed folder again, as listing_follow does, and chooses the last dump of the same
 * process or service. Fails if that has no dump any more, and made can then only be cleared.
 */
bool choice_update(choice *made, bool *has_changed, GError **error);
