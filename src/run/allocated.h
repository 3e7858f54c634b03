/* What a run's stacks ever allocated, from its .stacks files. run.h declares how to ask for it. */
#pragma once

typedef struct running_totals running_totals;

running_totals *running_totals_new(void);
void running_totals_free(running_totals *running);
