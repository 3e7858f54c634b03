/*
 * Private to the ledger: a forked child's history starts as a copy of its parent's, so a sum over
 * processes must leave that part out.
 */
#pragma once

#include "run/run.h"

/*
 * Returns a new array with what each of the child's buckets had allocated before the fork. No dump
 * is taken at a fork, so that is the smaller of the two processes' counts at their next dumps. It
 * is too high only for a stack that both used in between. Both runs need their history.
 */
history_counts *inherited_find(run *child, run *parent, GError **error);
