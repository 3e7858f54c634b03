/* Lays the live blocks over a survey's resident pages, and makes a row for each bucket. */
#pragma once

#include "capture/dump_text.h"

typedef VECTOR(dump_row) dump_rows;

/* Also marks, in the survey's pieces, the pages that blocks take. Sets view->ran_out if need be. */
void census_take(survey *view, dump_rows *rows);

void census_after_fork(void);
