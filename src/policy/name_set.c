#include "policy/name_set.h"

#include "policy/prefilter.h"

#include <string.h>

typedef struct {
	const pattern *compiled;
	prefilter_need need;
	uint32_t tag;
} member;

struct name_set {
	pattern_matcher *matcher;
	GArray *members;
	prefilter *filter;
	GHashTable *known; /* From a name to its name_matches. */
};

static void matches_free(gpointer matches)
{
	g_free(((name_matches *)matches)->text);
	g_free(matches);
}

name_set *name_set_new(pattern_matcher *matcher)
{
	name_set *patterns = g_new(name_set, 1);
	patterns->matcher = matcher;
	patterns->members = g_array_new(FALSE, FALSE, sizeof(member));
	patterns->filter = prefilter_new();
	patterns->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, matches_free);
	return patterns;
}

void name_set_free(name_set *patterns)
{
	if (!patterns)
		return;
	g_array_unref(patterns->members);
	prefilter_free(patterns->filter);
	g_hash_table_unref(patterns->known);
	g_free(patterns);
}

void name_set_add(name_set *patterns, const pattern *compiled, uint32_t tag)
{
	member added = { compiled, prefilter_add(patterns->filter, compiled), tag };
	g_array_append_val(patterns->members, added);
}

static name_matches *match_all(name_set *patterns, const char *name)
{
	name_matches *matches = g_new0(name_matches, 1);
	matches->text = g_utf8_make_valid(name, -1);
	size_t length = strlen(matches->text);
	uint64_t marks[PREFILTER_WORD_LIMIT] = { 0 };
	prefilter_scan(patterns->filter, matches->text, marks);

	for (guint i = 0; i < patterns->members->len && !matches->over_limit; i++) {
		const member *tried = &g_array_index(patterns->members, member, i);
		if (!prefilter_passes(tried->need, marks))
			continue;
		match_result result =
			pattern_test(tried->compiled, patterns->matcher, matches->text, length);
		if (result == MATCH_NO)
			continue;
		matches = g_realloc(matches,
				    sizeof *matches + (matches->count + 1) * sizeof(uint32_t));
		matches->tags[matches->count++] = tried->tag;
		matches->over_limit = result == MATCH_OVER_LIMIT;
	}
	return matches;
}

const name_matches *name_set_match(name_set *patterns, const char *name)
{
	name_matches *matches = g_hash_table_lookup(patterns->known, name);
	if (!matches) {
		matches = match_all(patterns, name);
		g_hash_table_insert(patterns->known, g_strdup(name), matches);
	}
	return matches;
}
