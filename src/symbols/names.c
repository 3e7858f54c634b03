/* libiberty demangles; this file takes out of its text all that is not the name. */
#include "symbols/names.h"

#include "symbols/demangle.h"
#include "symbols/symbols.h"

#include <string.h>

static bool is_word_character(char character)
{
	return g_ascii_isalnum(character) || character == '_' || character == '$' ||
	       (unsigned char)character >= 0x80;
}

/* The length of "operator" and its punctuation, if that is what stands at at; else 0. */
static size_t operator_length(const char *text, const char *at)
{
	/* Those that could be taken for brackets, longest first. */
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>",
					     "<=",  ">=",  "->",  "()",  "<",  ">" };
	static const char word[] = "operator";
	if (*at != 'o' || !g_str_has_prefix(at, word) || (at > text && is_word_character(at[-1])))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (g_str_has_prefix(at + strlen(word), signs[i]))
			return strlen(word) + strlen(signs[i]);
	return 0;
}

/* Returns what follows the <...> or (...) that opens at at. */
static const char *skip_brackets(const char *text, const char *at)
{
	/* Within parentheses, < and > may be comparisons; so may they be just after one. */
	int angles = 0, parentheses = 0;
	bool after_operand = false;
	do {
		size_t length = operator_length(text, at);
		if (length == 0 && after_operand)
			length = at[0] == '<'                  ? strspn(at, "<=")
				 : g_str_has_prefix(at, ">=")  ? 2
				 : g_str_has_prefix(at, ">>(") ? 2
							       : 0;
		if (length == 0 && g_str_has_prefix(at, "->"))
			length = 2;
		after_operand = length == 0 && *at == ')';
		if (length == 0 && (*at == '(' || *at == ')'))
			parentheses += *at == '(' ? 1 : -1;
		else if (length == 0 && parentheses == 0 && (*at == '<' || *at == '>'))
			angles += *at == '<' ? 1 : -1;
		at += MAX(length, 1);
	} while (*at && (angles > 0 || parentheses > 0));
	return at;
}

/* If at opens the parameters of a function that encloses the rest of the name, skips them. */
static const char *skip_enclosing_parameters(const char *text, const char *at)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };
	if (at == text || at[-1] == ' ' || at[-1] == ':' || at[-1] == '(')
		return at;
	const char *after = skip_brackets(text, at);
	for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
		if (g_str_has_prefix(after, qualifiers[i]))
			after += strlen(qualifiers[i]);
	return g_str_has_prefix(after, "::") ? after : at;
}

/* glibc's inner alias for a function, which its cold parts and inlined copies are named after. */
static const char *skip_alias_prefix(const char *name)
{
	return g_str_has_prefix(name, "__GI_") ? name + strlen("__GI_") : name;
}

char *name_from_source(const char *text)
{
	text = skip_alias_prefix(text);
	GString *name = g_string_sized_new(64);
	for (const char *at = text; *at;) {
		size_t length = operator_length(text, at);
		const char *after = at;
		if (length > 0) {
			g_string_append_len(name, at, (gssize)length);
			after = at + length + (g_str_has_prefix(at + length, " <") ? 1 : 0);
		} else if (*at == '<') {
			after = skip_brackets(text, at);
		} else if (*at == '(') {
			after = skip_enclosing_parameters(text, at);
		} else if (g_str_has_prefix(at, "[abi:") && strchr(at, ']')) {
			after = strchr(at, ']') + 1;
		}
		if (after == at)
			g_string_append_c(name, *after++);
		at = after;
	}
	return g_string_free(name, FALSE);
}

/*
 * Rust's <Type as Trait> and <impl Type> are part of the path; only arguments go. An async
 * function's body is a closure by its symbol, so closures go by the function around them.
 */
static char *name_from_rust(const char *text)
{
	GString *name = g_string_sized_new(64);
	for (const char *at = text; *at;) {
		if (g_str_has_prefix(at, "::<") && !g_str_has_prefix(at, "::<impl "))
			at = skip_brackets(text, at + 2);
		else if (g_str_has_prefix(at, "::{{closure}}"))
			at += strlen("::{{closure}}");
		else if (g_str_has_prefix(at, "::{closure#") && strchr(at, '}'))
			at = strchr(at, '}') + 1;
		else if (*at == '<' && at > text && is_word_character(at[-1]))
			at = skip_brackets(text, at);
		else
			g_string_append_c(name, *at++);
	}
	/* v0 has <a::Type>::method where the legacy scheme has a::Type::method. */
	size_t end = strcspn(name->str, " >");
	if (name->str[0] == '<' && is_word_character(name->str[1]) && name->str[end] == '>')
		g_string_erase(g_string_erase(name, (gssize)end, 1), 0, 1);
	return g_string_free(name, FALSE);
}

/* Only what compilers add: in Go and assembly, a dot is part of the name. */
static void cut_clone_suffixes(char *name)
{
	static const char *const suffixes[] = {
		"part",  "cold",       "isra",   "constprop", "lto_priv",    "llvm",
		"clone", "localalias", "__uniq", "__part",    "specialized", NULL,
	};
	for (char *dot; (dot = strrchr(name, '.')) && dot > name; *dot = '\0')
		if (dot[1 + strspn(dot + 1, "0123456789")] && !g_strv_contains(suffixes, dot + 1))
			return;
}

static void cut_parameters(char *name)
{
	char *at = strrchr(name, ')');
	for (int depth = 1; at && depth > 0 && at > name;) {
		at--;
		depth += (*at == ')') - (*at == '(');
	}
	if (at && at > name)
		*at = '\0';
}

bool name_is_mangled(const char *linkage_name)
{
	return g_str_has_prefix(linkage_name, "_Z") || g_str_has_prefix(linkage_name, "_R");
}

char *name_from_linkage(const char *linkage_name)
{
	linkage_name = skip_alias_prefix(linkage_name);
	g_autofree char *bare = g_strndup(linkage_name, strcspn(linkage_name, "@"));
	cut_clone_suffixes(bare);
	if (!name_is_mangled(bare))
		return g_steal_pointer(&bare);

	/* First, because a legacy Rust name is also a valid C++ one. */
	g_autofree char *rust = demangle_rust(bare);
	if (rust)
		return name_from_rust(rust);
	g_autofree char *cxx = demangle_cxx_function(bare);
	if (!cxx)
		return g_steal_pointer(&bare);

	char *name = name_from_source(cxx);
	/* The target of a thunk or of a transaction clone is printed with its parameters. */
	if (strstr(name, "thunk to ") || strstr(name, "clone for "))
		cut_parameters(name);
	return name;
}

char *name_from_profile(const char *text)
{
	if (name_is_mangled(text))
		return name_from_linkage(text);
	const char *close = strrchr(text, ')');
	bool has_parameters =
		close && close - text > 1 && !g_str_has_suffix(text, "operator()") &&
		g_regex_match_simple("^\\)( const| &&?)*( ?\\[(inline|clone [^]]*)\\])*$", close,
				     G_REGEX_RAW, 0);
	g_autofree char *bare = g_strdup(text);
	if (has_parameters)
		cut_parameters(bare);
	/* A JIT's name, such as "grow (app.js:12)", has a space before its parenthesis. */
	return has_parameters && !g_str_has_suffix(bare, " ") ? name_from_source(bare)
							      : g_strdup(text);
}

bool name_from_v8(const char *text, GStringChunk *strings, source_frame *found)
{
	/*
	 * The mark is the tier, after an o if the code replaced a running loop. Both the name, as
	 * in "get size", and the path may have spaces. Before node 20 there is no column.
	 */
	static GRegex *form;
	if (!form)
		form = g_regex_new(
			"^(?:JS|LazyCompile|Function|InterpretedFunction|Eval|Script):(?:[~^]|o?[+*])?'?"
			"((?:[gs]et )?\\S*) (?:file://)?(.*?):(\\d{1,9})(?::\\d+)?$",
			G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	if (!g_regex_match(form, text, 0, &match))
		return false;
	g_autofree char *name = g_match_info_fetch(match, 1), *path = g_match_info_fetch(match, 2),
			*line = g_match_info_fetch(match, 3);
	*found = (source_frame){ name_intern(strings, *name ? name : "(anonymous)"),
				 name_intern(strings, path), g_ascii_strtoull(line, NULL, 10) };
	return true;
}

bool name_from_jvm(const char *text, GStringChunk *strings, source_frame *found)
{
	const char *space = strchr(text, ' '), *open = strchr(text, '(');
	if (!space || !open || open <= space + 1 || !memchr(space, '.', open - space))
		return false;
	g_autofree char *name = g_strndup(space + 1, open - space - 1);
	*found = (source_frame){ .function = name_intern(strings, name) };
	return true;
}

const char *name_intern(GStringChunk *strings, const char *text)
{
	if (!text[0])
		return NULL;
	g_autoptr(GString) escaped = g_string_sized_new(strlen(text));
	for (const char *at = text; *at; at++)
		if (g_ascii_iscntrl(*at) || (*at == ' ' && (at == text || !at[1])))
			g_string_append_printf(escaped, "\\x%02x", *at);
		else
			g_string_append_c(escaped, *at);
	return g_string_chunk_insert_const(strings, escaped->str);
}

bool name_is_placeholder(const char *name)
{
	const char *plus = strrchr(name, '+');
	if (!plus || !g_str_has_prefix(plus, "+0x"))
		return g_str_equal(name, "??");
	return plus[3] && !plus[3 + strspn(plus + 3, "0123456789abcdefABCDEF")];
}

char *symbols_type_name(const char *mangled)
{
	if (!mangled || g_str_equal(mangled, "no_typeinfo"))
		return g_strdup("no typeinfo");
	/* GCC marks the names of types with internal linkage so. */
	const char *type = mangled[0] == '*' ? mangled + 1 : mangled;
	char *name = demangle_cxx_type(type);
	return name ? name : g_strdup(mangled);
}
