#include "runtime/core/preload.h"

static const char prefix[] = "LD_PRELOAD=";

/* Returns what follows start in text, or NULL if text does not begin so. */
static const char *after(const char *text, const char *start)
{
	for (; *start; text++, start++)
		if (*text != *start)
			return NULL;
	return text;
}

static bool ends_item(char letter)
{
	return !letter || letter == ':' || letter == ' ';
}

/* An item with no slash is searched for, and so is the last part of the loaded file's path. */
static const char *after_library(const char *item, const char *library)
{
	const char *name = library;
	for (const char *at = library; *at; at++)
		if (*at == '/')
			name = at + 1;
	const char *end = after(item, library) ?: after(item, name);
	return end && ends_item(*end) ? end : NULL;
}

static bool begins_item(const char *list, const char *at)
{
	return at == list || ends_item(at[-1]);
}

char *const *preload_find(char *const *environment, const char *library)
{
	for (char *const *entry = environment; entry && *entry; entry++)
		for (const char *list = after(*entry, prefix), *at = list; at && *at; at++)
			if (begins_item(list, at) && after_library(at, library))
				return entry;
	return NULL;
}

bool preload_remove(const char *entry, const char *library, char *copy)
{
	const char *list = after(entry, prefix), *at = entry;
	char *end = copy;
	for (bool is_at_item = false; *at;) {
		const char *skipped = is_at_item ? after_library(at, library) : NULL;
		if (skipped) {
			at = skipped + (*skipped != 0);
			continue;
		}
		*end++ = *at++;
		is_at_item = at == list || (at > list && ends_item(end[-1]));
	}
	*end = '\0';
	return end - copy > list - entry;
}
