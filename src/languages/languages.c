#include "languages/languages.h"

#include <glib.h>

const language_runtime *const language_runtimes[] = {
	&go_runtime, &java_runtime, &node_runtime, &php_runtime, &ruby_runtime, NULL,
};

bool words_have_prefix_of(const char *const *prefixes, const char *text)
{
	for (; prefixes && *prefixes; prefixes++)
		if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

static bool matches(const char *expression, const char *name)
{
	if (!expression)
		return false;
	g_autofree char *whole = g_strdup_printf("^(%s)$", expression);
	return g_regex_match_simple(whole, name, G_REGEX_RAW, 0);
}

const language_runtime *runtime_of_module(const char *name)
{
	/* This is asked for every frame, and a run has few modules. */
	static GMutex lock;
	static GHashTable *answers;
	if (!name)
		return NULL;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	answers = answers ?: g_hash_table_new(g_str_hash, g_str_equal);
	const language_runtime *const *each = g_hash_table_lookup(answers, name);
	if (each)
		return *each;
	for (each = language_runtimes; *each && !matches((*each)->modules, name);)
		each++;
	g_hash_table_insert(answers, g_strdup(name), (void *)each);
	return *each;
}

const language_runtime *runtime_of_program(const char *name)
{
	const language_runtime *const *each = language_runtimes;
	while (*each && !matches((*each)->jit.programs, name))
		each++;
	return *each;
}

const language_runtime *runtime_of_mapping(const char *mapped_path, uint64_t mapped_start)
{
	for (const language_runtime *const *each = language_runtimes; *each; each++) {
		const uint64_t *starts = (*each)->heap_starts;
		if (words_have_prefix_of((*each)->mappings, mapped_path) ||
		    (!*mapped_path && mapped_start &&
		     (mapped_start == starts[0] || mapped_start == starts[1])))
			return *each;
	}
	return *mapped_path == '/' ? runtime_of_module(strrchr(mapped_path, '/') + 1) : NULL;
}

const language_runtime *runtime_of_root(const char *holder)
{
	const language_runtime *const *each = language_runtimes;
	while (*each && !words_have_prefix_of((*each)->roots, holder))
		each++;
	return *each;
}

const runtime_area *runtime_area_of_mapping(const char *mapped_path)
{
	for (const language_runtime *const *each = language_runtimes; *each; each++)
		for (const runtime_area *area = (*each)->areas; area->name; area++)
			if (words_have_prefix_of(area->mappings, mapped_path))
				return area;
	return NULL;
}

const runtime_area *runtime_area_of_function(const char *name, runtime_call call)
{
	for (const language_runtime *const *each = language_runtimes; *each; each++)
		for (const runtime_area *area = (*each)->areas; area->name; area++)
			if (words_have_prefix_of(
				    call == CALL_MAPS ? area->mappers : area->allocators, name) ||
			    (call == CALL_ALLOCATES_FOR_SCRIPT &&
			     words_have_prefix_of(area->tail_allocators, name)))
				return area;
	return NULL;
}
