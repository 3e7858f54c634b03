/* What every command that reads a run shares: its options, its policies, and opening the run. */
#pragma once

#include "cli/command.h"
#include "ledger/profile.h"

#define DEFAULT_POLICY "l1"

/* Start from all zeros. It must outlive the profiles that it opens, so declare it before them. */
typedef struct {
	char *process, *at, *sysroot;
	GStrv debug_dirs;
	gboolean keep;
	GPtrArray *policies; /* Of policy: all that were loaded, in order. */
	/* The command sets these before it opens a run. */
	bool is_first_dump, starts_series; /* See choice_request. */
	bool needs_lines; /* For owner frames, inlined frames or sources. Policies set it too. */
	bool with_history;
	/* Set before parsing: --process and --at then take a value for each of two runs. */
	bool compares_runs;
	GStrv process_pair, at_pair; /* Private. */
} run_options;

void run_options_clear(run_options *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run_options, run_options_clear)

/*
 * command_parse with --process, --at, --keep, --sysroot and --debug-dir, after the command's own
 * entries, which may be NULL.
 */
GStrv run_options_parse(run_options *input, const command *self, const GOptionEntry *entries,
			int argc, char **argv, unsigned fewest, unsigned most, GError **error);

/* name is a label or a path; NULL for the default. Load policies before opening a run. */
const policy *run_options_load_policy(run_options *input, const char *name, GError **error);

run_profile *run_options_open(const run_options *input, const char *path, GError **error);

typedef enum {
	RUN_OLD,
	RUN_NEW,
} run_side;

/* With compares_runs, in place of that. default_at may be NULL. */
run_profile *run_options_open_side(const run_options *input, run_side side, const char *path,
				   const char *default_at, GError **error);
