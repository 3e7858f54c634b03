/* Tells apart the recordings in a folder that dmprof record was given more than once. */
#pragma once

#include "run/process/choice.h"

/*
 * If the folder's newest recording is not the one that the chosen process belongs to, returns that
 * recording's first process. Otherwise, and where the files do not tell, returns NULL.
 */
const process *recordings_find_newer(const choice *made);
