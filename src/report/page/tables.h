/* Names the rows of a fold for the page. page/process.js has the other end, and the layout. */
#pragma once

#include "report/page/fold.h"

/* The series' head, with the tables of strings, classes, symbols, nodes, places and rows. */
json_t *page_tables_to_json(const page_series *series, const page_fold *fold);
