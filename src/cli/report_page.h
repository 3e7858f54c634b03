/* Reads a run into the HTML page, for report and serve. */
#pragma once

#include "cli/run_options.h"

#include <stdio.h>

/*
 * Returns the named policy, or the default for NULL, and then the installed ones. input owns them.
 */
GPtrArray *report_page_load_policies(run_options *input, const char *name, GError **error);

/*
 * Unless the options choose a process or a dump, the page opens on the whole service, if the folder
 * has processes that ran side by side. Writes nothing if it fails.
 */
bool report_page_write(FILE *out, const run_options *input, const char *path,
		       const GPtrArray *policies, bool shows_source, GError **error);
