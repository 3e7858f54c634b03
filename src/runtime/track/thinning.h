/* Turns the blocks that were recorded into a sample of them, to give the shadow's memory back. */
#pragma once

#include "runtime/track/shadow.h"

/*
 * Keeps each block with the chance that sampling at the current rate would have given it. Call it
 * after recorder_sample_instead() has returned true. Other threads may run meanwhile.
 */
void blocks_thin(shadow_batch *batch);
