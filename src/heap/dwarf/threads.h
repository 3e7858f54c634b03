/* Where a stopped thread has its frames and its thread-local variables. */
#pragma once

#include "heap/dwarf/location.h"

/* Returns the frames of a thread, innermost first, as location_context with no frame_base. */
typedef struct unwinder unwinder;
unwinder *unwinder_new(heap_image *image);
void unwinder_free(unwinder *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(unwinder, unwinder_free)
GArray *unwinder_list_frames(unwinder *tables, const image_thread *thread);

/* Returns the number that glibc has given to a module's thread-local variables, or 0. */
uint64_t thread_locals_number(heap_image *image, const image_module *module);

/* Returns the address of those variables in a thread, or 0 if the thread has not used them. */
uint64_t thread_locals_address(heap_image *image, const image_thread *thread, uint64_t number);
