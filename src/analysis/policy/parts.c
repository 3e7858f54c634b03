/* The table of parts, and those that source files give. */
#include "analysis/policy/parts.h"

enum {
	/* A file with less of its module than one in this many has no say in the layout. */
	SIGNIFICANT_DIVISOR = 500,
	/* These keep a rule readable, and well within the size that PCRE2 can compile. */
	NAME_LIMIT_BYTES = 200,
	PATTERN_LIMIT_BYTES = 4096,
};

static void part_free(void *element)
{
	part *piece = element;
	g_free(piece->name);
	g_free(piece->module_pattern);
	g_ptr_array_unref(piece->patterns);
	g_free(piece);
}

GHashTable *parts_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, part_free);
}

/* Lower-case words with dashes between: nothing that a policy, a CSV or a shell reads otherwise. */
static char *tidy_name(const char *text)
{
	GString *name = g_string_new(NULL);
	bool is_apart = false;
	for (; *text; text = g_utf8_next_char(text)) {
		gunichar character = g_utf8_get_char(text);
		bool is_kept = g_unichar_isalnum(character) || g_unichar_ismark(character) ||
			       character == '+';
		if (is_kept && is_apart && name->len)
			g_string_append_c(name, '-');
		if (is_kept)
			g_string_append_unichar(name, g_unichar_tolower(character));
		is_apart = !is_kept;
	}
	if (!name->len || policy_name_is_fixed_column(name->str) ||
	    g_str_equal(name->str, "other") || g_str_equal(name->str, "binaries"))
		g_string_append(name, name->len ? "-code" : "code");
	return g_string_free(name, FALSE);
}

void parts_join(const module_usage *module, holding *held, part_type type, unsigned level,
		const char *name, const char *expression)
{
	/* A scope says whose it is, and its inline functions are in many modules. */
	bool needs_label = type == PART_MAPPING || (module->is_library && !held->is_script &&
						    (type == PART_SOURCE || type == PART_PREFIX));
	const char *module_pattern = type == PART_SCOPE ? NULL : module->expression;
	g_autofree char *whole = g_strconcat(needs_label ? module->label : "", "-", name, NULL);
	g_autofree char *tidy = tidy_name(whole);
	g_autofree char *key = g_strdup_printf("%d %u %s %s", type, level, tidy,
					       module_pattern ? module_pattern : "");

	part *piece = g_hash_table_lookup(module->parts, key);
	bool is_new = expression &&
		      !(piece && g_ptr_array_find_with_equal_func(piece->patterns, expression,
								  g_str_equal, NULL));
	size_t pattern_bytes =
		(piece ? piece->pattern_bytes : 0) + (is_new ? strlen(expression) + 1 : 0);
	if (pattern_bytes > PATTERN_LIMIT_BYTES ||
	    (module_pattern && strlen(module_pattern) > PATTERN_LIMIT_BYTES) ||
	    (type != PART_MODULE && strlen(name) > NAME_LIMIT_BYTES))
		return;
	if (!piece) {
		piece = g_new(part, 1);
		*piece = (part){ .type = type,
				 .level = level,
				 .name = g_steal_pointer(&tidy),
				 .module_pattern = g_strdup(module_pattern),
				 .patterns = g_ptr_array_new_with_free_func(g_free) };
		g_hash_table_insert(module->parts, g_steal_pointer(&key), piece);
	}
	piece->pattern_bytes = pattern_bytes;
	if (is_new)
		g_ptr_array_add(piece->patterns, g_strdup(expression));
	held->chain[level] = piece;
}

static bool has_own_source(const holding *held)
{
	return held->source && !held->is_in_package &&
	       !g_str_has_prefix(held->source, "/usr/include/") &&
	       !g_str_has_prefix(held->source, "/rustc/") && !strstr(held->source, "/include/c++/");
}

static size_t folder_length(const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);
	return slash ? slash + 1 - path : 0;
}

/* The deepest folder, with its slash, of the significant files under start; NULL for under two. */
static char *find_root(const module_usage *module, const char *start, uint64_t *size_bytes)
{
	const char *first = NULL;
	size_t shared = SIZE_MAX;
	*size_bytes = 0;
	for (size_t i = 0; i < module->holdings->len; i++) {
		const holding *held = &g_array_index(module->holdings, holding, i);
		if (!has_own_source(held) || !g_str_has_prefix(held->source, start))
			continue;
		*size_bytes += held->resident_bytes;
		if (held->resident_bytes < module->resident_bytes / SIGNIFICANT_DIVISOR)
			continue;
		first = first ? first : held->source;
		size_t same = 0;
		while (first[same] && first[same] == held->source[same])
			same++;
		if (first[same] != held->source[same])
			shared = MIN(shared, same);
	}
	return shared == SIZE_MAX ? NULL : g_strndup(first, folder_length(first, shared));
}

/* Whether a folder holds so much of its module, and in so many places, that it is to be divided. */
static bool is_crowded(const module_usage *module, GHashTable *answers, const char *path,
		       size_t length)
{
	char *folder = g_strndup(path, length);
	void *answer;
	if (!g_hash_table_lookup_extended(answers, folder, NULL, &answer)) {
		uint64_t size_bytes;
		g_autofree char *root = find_root(module, folder, &size_bytes);
		answer = GINT_TO_POINTER(root && size_bytes > module->resident_bytes / 3);
	}
	g_hash_table_insert(answers, folder, answer);
	return answer != NULL;
}

/* The pattern leaves the root out, so that it holds for any checkout, unless that is ambiguous. */
static void join_path(const module_usage *module, holding *held, const char *root, unsigned level,
		      const char *end, const char *ending)
{
	const char *start = held->source + strlen(root);
	g_autofree char *path = g_strndup(start, end - start);
	g_autofree char *escaped = g_regex_escape_string(path, -1);
	g_autofree char *escaped_root = g_regex_escape_string(root, -1);
	g_autofree char *as_folder = g_strconcat("/", path, NULL);
	g_autofree char *expression = g_strconcat(strstr(root, as_folder) ? escaped_root : "(.*/)?",
						  escaped, ending, NULL);

	const char *name = path + folder_length(path, strlen(path) - 1);
	bool is_named_alone = g_str_has_prefix(path, "src/") || g_str_has_prefix(path, "include/");
	parts_join(module, held, PART_SOURCE, level, is_named_alone ? name : path, expression);
}

static void place_by_source(const module_usage *module, holding *held, const char *root,
			    GHashTable *crowded)
{
	const char *next = held->source + strlen(root);
	unsigned level = 1;
	for (const char *slash; (slash = strchr(next, '/')); next = slash + 1, level++) {
		join_path(module, held, root, level, slash + 1, ".*");
		if (level == LEVEL_DEEPEST ||
		    !is_crowded(module, crowded, held->source, slash + 1 - held->source))
			return;
	}
	const char *dot = strrchr(next, '.');
	bool has_scope = held->function && strstr(held->function, "::");
	if (dot && dot > next && !(level == 1 && has_scope))
		join_path(module, held, root, level, dot + 1, "\\w+");
}

void parts_by_source(const module_usage *module)
{
	uint64_t size_bytes;
	g_autofree char *root = find_root(module, "", &size_bytes);
	g_autoptr(GHashTable) crowded =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; root && i < module->holdings->len; i++) {
		holding *held = &g_array_index(module->holdings, holding, i);
		if (has_own_source(held) && g_str_has_prefix(held->source, root))
			place_by_source(module, held, root, crowded);
	}
}
