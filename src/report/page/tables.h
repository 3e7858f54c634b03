/* Encodes the names of a fold's rows for the page. page/assets/process.js gives the layout. */
#pragma once

#include "report/page/fold.h"

/* Returns the series' head, with tables of strings, classes, symbols, nodes, places and rows. */
json_t *page_tables_to_json(const page_series *series, const page_fold *fold);
