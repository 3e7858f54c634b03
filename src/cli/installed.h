/* Finds dmprof's own files, in the build tree or under whatever prefix holds the executable. */
#pragma once

/* The folder of policies.json and wrappers.txt. */
char *installed_data_folder(void);

/* $DMPROF_POLICY_DIR if it is set, and otherwise the data folder. */
char *installed_policy_folder(void);

char *installed_library(void);
