/* Growing arrays in the arena, for one thread at a time. Set count to 0 to reuse one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for extra more items. False without memory. */
#define VECTOR_RESERVE(vector, extra)                                                              \
	((vector)->count + (extra) <= (vector)->capacity ||                                        \
	 vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (extra),             \
		     sizeof(*(vector)->items)))

/* Appends a value. False without memory. */
#define VECTOR_PUSH(vector, ...)                                                                   \
	(VECTOR_RESERVE(vector, 1) && ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

#define VECTOR_SORT(vector, precedes)                                                              \
	vector_sort((vector)->items, (vector)->count, sizeof(*(vector)->items), precedes)

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_bytes);

/* In place, where qsort would allocate. item_bytes is a multiple of 8. */
void vector_sort(void *items, size_t count, size_t item_bytes,
		 bool (*precedes)(const void *a, const void *b));
