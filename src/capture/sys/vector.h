/*
 * Arrays that grow in the arena, for one thread at a time. A zeroed vector is empty, and setting
 * its count to 0 reuses its memory. Growing moves the items, so pointers to them go stale.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for extra more items. Yields false if there is no memory. */
#define VECTOR_RESERVE(vector, extra)                                                              \
	((vector)->count + (extra) <= (vector)->capacity ||                                        \
	 vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (extra),             \
		     sizeof(*(vector)->items)))

/* Appends a value. Yields false if there is no memory. */
#define VECTOR_PUSH(vector, ...)                                                                   \
	(VECTOR_RESERVE(vector, 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

/* Sorts in place, where qsort would allocate. The size of an item must be a multiple of 8. */
#define VECTOR_SORT(vector, precedes)                                                              \
	vector_sort((vector)->items, (vector)->count, sizeof(*(vector)->items), precedes)

/* The functions behind the macros above. */
bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_bytes);

void vector_sort(void *items, size_t count, size_t item_bytes,
		 bool (*precedes)(const void *a, const void *b));
