/* The lines of source code around the places that the page names most prominently. */
#pragma once

#include "report/page/series.h"

/*
 * Returns an object from "PATH:LINE" to the number of the first line and the lines. It leaves out a
 * file that was changed after the run, since its lines may have moved. The head needs its findings.
 */
json_t *page_sources(const page_series *series, const char *sysroot);
