/*
 * Decides whether there is room for the helper thread, which counts against the limit on the user's
 * processes (RLIMIT_NPROC) and against a control group's (pids.max).
 *
 * Under a small limit, helpers start only while a tenth of it is used. Each comes with a process,
 * so together they never take more than a twentieth. Under a large limit they start until half of
 * it is used, and end by themselves if the use goes on rising.
 */
#pragma once

#include <stdbool.h>

/* Finds the control group's limit. Call it once, from the constructor. */
void process_limit_start(void);

/* Whether a helper may start; or, if has_helper, whether the one that runs could have. */
bool process_limit_has_room(bool has_helper);

/* Whether a large limit is now so near that a running helper must end. */
bool process_limit_is_near(void);
