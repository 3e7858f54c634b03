/* The part of `dmprof record` that `dmprof why` shares. */
#pragma once

#include "control/launch.h"
#include "control/recording.h"

/*
 * Records a command, which has passed preflight_check, as our child. It saves the names and prints
 * nothing, and stdout stays ours. Returns false, with result->failure, if the command could not
 * run.
 */
bool record_silently(const recording_options *chosen, char **arguments, launch_result *result,
		     GError **error);
