/* Makes an image from a core file of the kernel's or of gcore's; see core(5). */
#pragma once

#include "capture/space/address_space.h"
#include "heap/image/image.h"

/* What a core says of its process. */
typedef struct {
	pid_t parent_pid;
	char name[17], command_line[81];
	uint64_t identity; /* The same in all cores of one process. */
	uint64_t unix_milliseconds;
} core_facts;

/*
 * Fills space, which is borrowed for the life of the image. The pages that are not all zeros count
 * as resident. The binaries are looked for under sysroot, if it is not NULL, and then at their own
 * paths. folder is the run's.
 */
heap_image *core_image_open(const char *path, const char *sysroot, const char *folder,
			    address_space *space, core_facts *facts, GError **error);
