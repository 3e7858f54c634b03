/* Says, in sentences for people, what a run lacks as a whole, whichever of its dumps is shown. */
#pragma once

#include "run/run.h"

/*
 * Returns a new array of paragraphs, which is empty for a run that is complete. They say that the
 * process died of a signal or was killed, that its recording stopped, that its peak dump missed the
 * true peak, that other processes of the folder are incomplete, or that the folder holds a newer
 * recording.
 */
GPtrArray *run_warnings(const run *files);
