#include "base/nearest.h"

#include <string.h>

enum {
	NEAREST_LIMIT = 5,
	/* Longer names are compared by their ends, which tell more than their scopes. */
	COMPARED_BYTES = 128,
};

typedef struct {
	const char *name;
	size_t edits;
} scored_name;

/* The fewest edits that make wanted a part of name. */
static size_t count_edits(const char *wanted, const char *name)
{
	size_t length = strlen(wanted), column[COMPARED_BYTES + 1], fewest = length;
	for (size_t i = 0; i <= length; i++)
		column[i] = i;
	for (; *name; name++) {
		size_t diagonal = 0;
		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (g_ascii_tolower(wanted[i - 1]) !=
						      g_ascii_tolower(*name));
			diagonal = column[i];
			column[i] = MIN(replaced, MIN(column[i], column[i - 1]) + 1);
		}
		fewest = MIN(fewest, column[length]);
	}
	return fewest;
}

static int compare_scores(const void *a, const void *b)
{
	const scored_name *left = a, *right = b;
	if (left->edits != right->edits)
		return left->edits < right->edits ? -1 : 1;
	if (strlen(left->name) != strlen(right->name))
		return strlen(left->name) < strlen(right->name) ? -1 : 1;
	return strcmp(left->name, right->name);
}

const char **nearest_names(const char *wanted, const char *const *names, size_t count)
{
	wanted += strlen(wanted) - MIN(strlen(wanted), COMPARED_BYTES);
	g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(scored_name));
	for (size_t i = 0; i < count; i++) {
		scored_name scored = { names[i], count_edits(wanted, names[i]) };
		if (scored.edits <= strlen(wanted) / 3)
			g_array_append_val(near, scored);
	}
	g_array_sort(near, compare_scores);

	const char **nearest = g_new0(const char *, NEAREST_LIMIT + 1);
	for (size_t i = 0; i < MIN(near->len, NEAREST_LIMIT); i++)
		nearest[i] = g_array_index(near, scored_name, i).name;
	return nearest;
}
