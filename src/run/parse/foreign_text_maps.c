#include "run/parse/foreign_text_maps.h"

#include "run/parse/maps.h"

#include <limits.h>

/* The colon and all that follows the path are optional. A path is never like "r-xp". */
#define SHORT_LINE                                                                                 \
	"^(?:0x)?([[:xdigit:]]+)-(?:0x)?([[:xdigit:]]+)(?::|\\s++(?![-rwxps]{4}\\s))\\s*(\\S*)"    \
	"(?:.*\\(@([[:xdigit:]]+)\\))?"

/* Returns a new copy of a path, in which a leading $NAME is replaced if it is defined. */
static char *expand(const char *path, GHashTable *variables)
{
	const char *rest = strchrnul(path, '/');
	g_autofree char *name = path[0] == '$' ? g_strndup(path + 1, rest - path - 1) : NULL;
	const char *value = name ? g_hash_table_lookup(variables, name) : NULL;
	return value ? g_strdup_printf("%.*s%s", PATH_MAX, value, rest) : g_strdup(path);
}

static bool read_short_line(const cursor *at, const GMatchInfo *match, GHashTable *variables,
			    foreign_profile *contents, GError **error)
{
	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	g_autofree char *path = expand(parts[3], variables);
	g_autofree char *text = g_strdup_printf("%s-%s r-xp %s 00:00 0 %s\n", parts[1], parts[2],
						parts[4] ?: "0", path);
	cursor whole = cursor_over_text(at->path, text);
	if (!cursor_next_line(&whole))
		return cursor_fail(at, error, "the path is too long");
	whole.line = at->line;
	return maps_read_line(&whole, contents->maps_text, contents->modules, error);
}

bool text_maps_read(cursor *at, foreign_profile *contents, GError **error)
{
	g_autoptr(GRegex) short_line = g_regex_new(SHORT_LINE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GHashTable) variables =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	while (cursor_next_line(at)) {
		g_autofree char *line = g_strndup(at->at, at->line_end - at->at);
		g_autoptr(GMatchInfo) match = NULL;
		size_t name_length = strcspn(line, "=-");
		if (line[name_length] == '=')
			g_hash_table_insert(variables, g_strchomp(g_strndup(line, name_length)),
					    g_strstrip(g_strdup(line + name_length + 1)));
		else if (g_regex_match(short_line, line, 0, &match)
				 ? !read_short_line(at, match, variables, contents, error)
				 : !maps_read_line(at, contents->maps_text, contents->modules,
						   error))
			return false;
	}
	return cursor_finish(at, error);
}
