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
