/*
 * Finds dmprof's own files, in the build tree or under whatever prefix holds the executable. The
 * caller frees each returned path.
 */
#pragma once

/* Returns the folder that holds policies.json and wrappers.txt. */
char *installed_data_folder(void);

/* Returns $DMPROF_POLICY_DIR if it is set, and otherwise the data folder. */
char *installed_policy_folder(void);

/* Returns the path of libdmprof.so. */
char *installed_library(void);

/* Returns a path at which this dmprof can be run again. The caller does not free this one. */
const char *installed_command(void);

/*
 * Lets ncurses find the terminal descriptions that the portable archive carries. It changes the
 * environment, so a command that starts the user's programs must not call it.
 */
void installed_offer_terminfo(void);
