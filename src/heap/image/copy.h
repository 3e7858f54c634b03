/* Copies pages of another process as fast as it can, without changing how they are shared. */
#pragma once

#include "heap/image/source.h"

/*
 * Fills the bytes of each of the source's extents. Returns how many bytes of the copy it has
 * filled, from the start, when it is done or the deadline has come. It goes on from done_bytes.
 *
 * A process that is stopped cannot fork, which allows a faster way for the pages that are its own.
 */
uint64_t copy_extents(const image_source *source, uint64_t done_bytes, bool is_stopped,
		      uint64_t deadline);

/*
 * Returns the shortest time, in nanoseconds, in which so much might be copied. It tries a little.
 */
uint64_t copy_estimate(const image_source *source, uint64_t size_bytes);
