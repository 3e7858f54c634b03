/* What every command that reads a run shares: its options, its policies, and opening the run. */
#pragma once

#include "analysis/leaks.h"
#include "cli/command.h"
#include "ledger/profile.h"

#define DEFAULT_POLICY "l1"

/* Start from all zeros. It must outlive the profiles that it opens, so declare it before them. */
typedef struct {
	char *process, *at, *sysroot, *own;
	GStrv debug_dirs;
	gboolean keep;
	row_selection *selection; /* NULL unless selects_rows. */
	GPtrArray *policies;      /* Of policy: all that were loaded, in order. */
	/* The command sets these before it opens a run. */
	bool is_first_dump, starts_series; /* See choice_request. */
	bool needs_lines; /* For owner frames, inlined frames or sources. Policies set it too. */
	bool with_history;
	scan_need scan;       /* A policy that looks at holders raises it to SCAN_PREFERRED. */
	value_id value;       /* Of the ledgers. It must not be a time. */
	bool is_usual_value;  /* The user named none. */
	bool has_fixed_value; /* Set before parsing: the command has no --value. */
	bool selects_rows; /* Set before parsing: it takes --focus, --ignore, --hide and --where. */
	bool finds_scans;  /* Set before parsing: the command sets scan itself. */
	bool takes_all;    /* --process all reads every process as one ledger. */
	/*
	 * The command's own output has the FINDINGS_OF_RUN, so opening does not put them on stderr.
	 */
	bool prints_warnings;
	/* Shows the progress of finding names in place of a bar on stderr; or NULL. */
	void (*progress)(const char *what, size_t done, size_t total);
	/* Set before parsing: --process and --at then take a value for each of two runs. */
	bool compares_runs;
	GStrv process_pair, at_pair; /* One value for both runs, or two; or NULL. */
} run_options;

void run_options_clear(run_options *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run_options, run_options_clear)

/*
 * Like command_parse, but also takes --process, --at, --own, --keep, --sysroot and --debug-dir,
 * and stores them in input. entries holds the command's own options, and may be NULL.
 */
GStrv run_options_parse(run_options *input, const command *self, const GOptionEntry *entries,
			int argc, char **argv, unsigned fewest, unsigned most, GError **error);

/*
 * Loads the policy with this label or path, or the default one for NULL. input owns the result.
 * Load policies before opening a run, because they decide how much is symbolized.
 */
const policy *run_options_load_policy(run_options *input, const char *name, GError **error);

/* Tells whether --where names a component, so that the command must load a policy. */
bool run_options_select_components(const run_options *input);

/* Returns the names of the values from first to last, as a new list with commas. */
char *run_options_list_values(value_id first, value_id last);

/*
 * Finds the value of this name among those from first to last, which are all that the command or
 * format called owner has. A name of NULL gives the default.
 */
bool run_options_parse_value(const run_options *input, const char *name, const char *owner,
			     value_id first, value_id last, value_id *value, GError **error);

/* Opens the dump or folder at path, choosing the process and the dump that the options ask for. */
run_profile *run_options_open(const run_options *input, const char *path, GError **error);

/* Likewise, but chooses as the request says. */
run_profile *run_options_open_choice(const run_options *input, const choice_request *request,
				     const char *path, GError **error);

/* Calls leaks_read() for a profile that was opened with these options. */
leaks *run_options_read_leaks(const run_options *input, run_profile *profile, const policy *rules,
			      leaks_scope scope, GError **error);

/* Prints each paragraph as a warning on stderr, and frees the array. */
void run_options_warn(GPtrArray *paragraphs);

typedef enum {
	RUN_OLD,
	RUN_NEW,
} run_side;

/*
 * Opens one of the two runs of a command that sets compares_runs. default_at is used if the user
 * gave no --at, and may be NULL.
 */
run_profile *run_options_open_side(const run_options *input, run_side side, const char *path,
				   const char *default_at, GError **error);
