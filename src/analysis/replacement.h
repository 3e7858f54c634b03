/*
 * After an attach only new blocks have stacks, so a full cache that replaces its entries rises as a
 * leak does. What tells them apart is that the blocks from before the attach lose as much.
 */
#pragma once

#include "analysis/trend.h"

/* From the first dump to the last. Both are 0 for a run that began with its process. */
typedef struct {
	double new_gain_bytes, old_loss_bytes;
} replacement;

typedef enum {
	BLOCKS_NEW,
	BLOCKS_OLD,
	BLOCKS_BOTH,
} block_ages;

/* Corrects the trend of a row that holds such blocks for what the old ones lost. */
void replacement_correct(replacement whole, block_ages ages, trend *found);
