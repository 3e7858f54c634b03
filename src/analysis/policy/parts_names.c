/* The parts that functions' names give: namespaces and classes, or in C, prefixes. */
#include "analysis/policy/parts.h"

enum {
	WORD_LIMIT = 12,
	/*
	 * This many classes that end in one word are one part, unless one of them has most of it.
	 */
	FAMILY_SIZE = 3,
	/* A first word that this many functions have, and a quarter of all, is the library's. */
	LIBRARY_PREFIX_USES = 5,
};

typedef struct {
	slice all[WORD_LIMIT];
	size_t count;
} words;

/*
 * Each is a tally: from a text to the distinct names that have it, and from those to their bytes.
 */
typedef struct {
	GHashTable *families, *first_words, *any_words;
	size_t function_count;
} vocabulary;

static size_t identifier_length(const char *text)
{
	size_t length = 0;
	while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] & 0x80)
		length++;
	return length;
}

static bool starts_word(const char *word, const char *at)
{
	return g_ascii_isupper(*at) &&
	       (!g_ascii_isupper(at[-1]) || (at > word + 1 && g_ascii_islower(at[1])));
}

/* Divides at underscores and at capitals: _PyAST_newDict is Py, AST, new and Dict. */
static words split_words(const char *name)
{
	words found = { 0 };
	const char *end = name + identifier_length(name);
	for (const char *at = name + strspn(name, "_"); at < end && found.count < WORD_LIMIT;
	     at += strspn(at, "_")) {
		const char *start = at++;
		while (at < end && *at != '_' && !starts_word(start, at))
			at++;
		found.all[found.count++] = (slice){ start, at - start };
	}
	return found;
}

static char *fold(slice word)
{
	return g_ascii_strdown(word.start, (gssize)word.length);
}

static char *escape_between(const char *start, const char *end)
{
	return g_regex_escape_string(start, (int)(end - start));
}

static GHashTable *tally_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_hash_table_unref);
}

/* Takes key and member. */
static void tally_add(GHashTable *tally, char *key, char *member, uint64_t size_bytes)
{
	GHashTable *members = g_hash_table_lookup(tally, key);
	if (members) {
		g_free(key);
	} else {
		members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		g_hash_table_insert(tally, key, members);
	}
	size_bytes += GPOINTER_TO_SIZE(g_hash_table_lookup(members, member));
	g_hash_table_insert(members, member, GSIZE_TO_POINTER(size_bytes));
}

/* Takes key. */
static size_t tally_count(GHashTable *tally, char *key)
{
	GHashTable *members = g_hash_table_lookup(tally, key);
	g_free(key);
	return members ? g_hash_table_size(members) : 0;
}

/* The end of the scope that starts here, or NULL. In Rust, <A as B>::f is in A. */
static const char *scope_end(const char *start, bool is_implementation)
{
	const char *end = start + identifier_length(start);
	bool is_scope =
		g_str_has_prefix(end, "::") || (is_implementation && (*end == ' ' || *end == '>'));
	return end > start && is_scope ? end : NULL;
}

/* The outer scopes and the last word of the first class in a name; NULL if it has no class. */
static char *family_of(const char *function, slice *class_name)
{
	const char *name = function + (*function == '<');
	for (const char *start = name, *end; (end = scope_end(start, name != function));
	     start = end + 2) {
		if (g_ascii_isupper(*start)) {
			words found = split_words(start);
			slice last = found.all[found.count - 1];
			*class_name = (slice){ start, end - start };
			return g_strdup_printf("%.*s%.*s", (int)(start - name), name,
					       (int)(end - last.start), last.start);
		}
		if (*end != ':')
			break;
	}
	return NULL;
}

static bool is_even_family(GHashTable *classes)
{
	size_t sum_bytes = 0, most_bytes = 0;
	GHashTableIter next;
	void *size_bytes;
	for (g_hash_table_iter_init(&next, classes);
	     g_hash_table_iter_next(&next, NULL, &size_bytes);) {
		sum_bytes += GPOINTER_TO_SIZE(size_bytes);
		most_bytes = MAX(most_bytes, GPOINTER_TO_SIZE(size_bytes));
	}
	return g_hash_table_size(classes) >= FAMILY_SIZE && most_bytes <= sum_bytes / 2;
}

static char *spell_out(const char *outer, const char *own)
{
	GString *title = g_string_new(outer);
	words found = split_words(own);
	for (size_t i = 0; i < found.count; i++)
		g_string_append_printf(title, " %.*s", (int)found.all[i].length,
				       found.all[i].start);
	return g_string_free(title, FALSE);
}

static void place_by_scope(const module_usage *module, holding *held, const vocabulary *known)
{
	bool is_implementation = *held->function == '<';
	const char *name = held->function + is_implementation, *start = name;
	for (unsigned level = 1; level <= LEVEL_DEEPEST; level++) {
		const char *end = scope_end(start, is_implementation);
		if (!end)
			return;
		slice class_name;
		g_autofree char *family =
			g_ascii_isupper(*start) ? family_of(held->function, &class_name) : NULL;
		bool is_family =
			family && is_even_family(g_hash_table_lookup(known->families, family));

		g_autofree char *outer = g_strndup(name, start - name);
		g_autofree char *own = is_family ? g_strdup(family + strlen(outer))
						 : g_strndup(start, end - start);
		g_autofree char *title = spell_out(outer, own);
		g_autofree char *expression =
			g_strconcat(is_implementation ? "<" : "", outer, is_family ? "\\w*" : "",
				    own, is_implementation ? "[: >].*" : "::.*", NULL);
		parts_join(module, held, PART_SCOPE, level, title, expression);
		if (family || *end != ':')
			return;
		start = end + 2;
	}
}

/* Words that say what a function does, and not to what. */
static bool is_verb(slice word)
{
	/* clang-format off */
	static const char *const verbs[] = {
		"add", "alloc", "allocate", "append", "build", "clone", "copy", "create", "do", "dup",
		"fill", "for", "from", "get", "grow", "init", "insert", "keep", "load", "make", "new",
		"of", "push", "put", "resize", "to", "try", "with", NULL,
	};
	/* clang-format on */
	g_autofree char *folded = fold(word);
	return g_strv_contains(verbs, folded);
}

/* The word at first unless it is a verb, or else the most used noun after it; count for none. */
static size_t find_subject(const words *found, size_t first, const vocabulary *known)
{
	if (!is_verb(found->all[first]))
		return first;
	size_t best = found->count, most = 0;
	for (size_t i = first + 1; i < found->count; i++) {
		size_t uses = tally_count(known->any_words, fold(found->all[i]));
		if (found->all[i].length > 1 && !is_verb(found->all[i]) && uses > most) {
			best = i;
			most = uses;
		}
	}
	return best;
}

/* Matches the names that start as this one does up to the word at first, and have the subject. */
static char *prefix_pattern(const words *found, size_t first, size_t subject)
{
	const char *end = found->all[first].start + found->all[first].length;
	g_autofree char *prefix = escape_between(found->all[0].start, end);
	if (subject > first) {
		g_autofree char *noun = slice_copy(found->all[subject]);
		return g_strdup_printf("_*%s.*%s.*", prefix, noun);
	}
	return g_strconcat("_*", prefix, *end == '_' ? "_.*" : *end ? "[A-Z].*" : "", NULL);
}

static void place_by_prefix(const module_usage *module, holding *held, const vocabulary *known)
{
	words found = split_words(held->function);
	if (!found.count || held->function[identifier_length(held->function)])
		return;
	size_t uses = tally_count(known->first_words, fold(found.all[0]));
	size_t first = found.count > 1 && uses >= LIBRARY_PREFIX_USES &&
		       uses > known->function_count / 4 && !is_verb(found.all[0]);
	g_autofree char *library = fold(found.all[0]);
	if (first) {
		g_autofree char *expression = prefix_pattern(&found, 0, 0);
		/* What is left of a library's prefix is what is left of the library. */
		if (!strstr(module->label, library))
			parts_join(module, held, PART_PREFIX, 1, library, expression);
	}

	size_t subject = find_subject(&found, first, known);
	if (subject == found.count)
		return;
	g_autofree char *noun = fold(found.all[subject]);
	g_autofree char *name = g_strconcat(held->chain[1] ? library : "", "-", noun, NULL);
	g_autofree char *expression = prefix_pattern(&found, first, subject);
	parts_join(module, held, PART_PREFIX, 2, name, expression);
}

static void learn_name(vocabulary *known, const char *function)
{
	if (strstr(function, "::"))
		return;
	known->function_count++;
	words found = split_words(function);
	for (size_t i = 0; i < found.count; i++)
		tally_add(known->any_words, fold(found.all[i]), g_strdup(function), 0);
	if (found.count)
		tally_add(known->first_words, fold(found.all[0]), g_strdup(function), 0);
}

void parts_by_function(const module_usage *module)
{
	g_autoptr(GHashTable) families = tally_new();
	g_autoptr(GHashTable) first_words = tally_new();
	g_autoptr(GHashTable) any_words = tally_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	vocabulary known = { families, first_words, any_words, 0 };
	for (size_t i = 0; i < module->holdings->len; i++) {
		const holding *held = &g_array_index(module->holdings, holding, i);
		if (!held->function)
			continue;
		slice class_name;
		char *family = family_of(held->function, &class_name);
		if (family)
			tally_add(families, family, slice_copy(class_name), held->resident_bytes);
		if (g_hash_table_add(seen, held->function))
			learn_name(&known, held->function);
	}
	for (size_t i = 0; i < module->holdings->len; i++) {
		holding *held = &g_array_index(module->holdings, holding, i);
		if (held->function && !held->chain[1] && !held->is_script)
			(strstr(held->function, "::") ? place_by_scope
						      : place_by_prefix)(module, held, &known);
	}
}
