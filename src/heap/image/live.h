/* Makes the image of a live process, which is paused only while its memory is copied. */
#pragma once

#include "capture/space/address_space.h"
#include "heap/image/image.h"

/*
 * space has the mappings and the residency of the process, and an open page map. It is read again,
 * and is borrowed for the life of the image. If the copy would take more than max_pause
 * nanoseconds, or there is no room for it, the process runs on and the image says so. folder is the
 * run's.
 */
heap_image *live_image_take(address_space *space, uint64_t max_pause, const char *folder,
			    GError **error);
