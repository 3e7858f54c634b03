/* Spells types as their users do, whichever compiler and library made them. */
#include "heap/types/state.h"

enum {
	NAME_LIMIT_BYTES = 300,
	/* A longer name is cut before it is tidied. */
	RAW_LIMIT_BYTES = 8192,
	DEPTH_LIMIT = 8,
};

/* Matches a list of template arguments, with any lists inside it. It must be the last group. */
#define ARGUMENTS "(<(?:[^<>]++|(?-1))*>)"
#define ONE_ARGUMENT "((?:[^<>,()]++|\\([^()]*\\)|" ARGUMENTS ")+)"

/* They are applied in this order. */
static const struct {
	const char *pattern, *replacement;
} spellings[] = {
	{ "\\b__(cxx11|1|Cr|ndk1)::|\\[abi:\\w+\\]", "" },
	{ "\\{anonymous\\}::|\\(anonymous namespace\\)::", "" },
	{ " >", ">" },
	{ "\\b(\\d+)[uUlL]{1,3}\\b", "\\1" },
	{ " ([*&])(?=[*&,>)]|$)", "\\1" },
	{ "\\b(long long|long|short) unsigned int\\b", "unsigned \\1" },
	{ "\\b(long long|long|short) int\\b", "\\1" },
	/* An object that shares its block with its reference counts, or with its task's state. */
	{ "^(?:std::_Sp_counted_ptr_inplace|std::__shared_ptr_emplace|alloc::sync::ArcInner"
	  "|alloc::rc::Rc(?:Box|Inner)|tokio::runtime::task::core::Cell)<" ONE_ARGUMENT ".*",
	  "\\1" },
	{ "^std::(?:_Sp_counted_(?:ptr|deleter)|__shared_ptr_pointer)<" ONE_ARGUMENT ".*",
	  "std::shared_ptr<\\1>" },
	{ "^(std::shared_ptr<.*)\\*>$", "\\1>" },
	/* Arguments that are the defaults. */
	{ ", std::(?:allocator|pmr::polymorphic_allocator|less|hash|equal_to|default_delete|char_traits)" ARGUMENTS,
	  "" },
	{ ", (?:alloc::alloc::Global|std::(?:collections::hash::map|hash::random)::RandomState)",
	  "" },
	{ "std::basic_string<char>", "std::string" },
	/* The state of a Rust async function or block goes by the function. */
	{ "::\\{(?:async_fn|async_block|closure|impl)#\\d+\\}", "" },
	{ "([\\w:]+)::\\{async_(?:fn|block)_env#\\d+\\}" ARGUMENTS "?", "async \\1" },
	{ "core::future::from_generator::GenFuture<(async [\\w:]+)>", "\\1" },
	/* What thread_local! puts around a variable. */
	{ "::(?:__getit|\\{constant#\\d+\\})::\\w+$", "" },
	{ "(?<![\\w:])(?:alloc|core|std)(?:::[a-z_]+)+::(?=[A-Z])", "" },
};

char *type_name_tidy(const char *name)
{
	static GRegex *forms[G_N_ELEMENTS(spellings)];
	char *text = g_strndup(name, MIN(strlen(name), RAW_LIMIT_BYTES));
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		if (!forms[i])
			forms[i] = g_regex_new(spellings[i].pattern, G_REGEX_RAW, 0, NULL);
		char *next =
			g_regex_replace(forms[i], text, -1, 0, spellings[i].replacement, 0, NULL);
		if (next) {
			g_free(text);
			text = next;
		}
	}
	if (strlen(text) > NAME_LIMIT_BYTES)
		memcpy(text + NAME_LIMIT_BYTES - strlen("..."), "...", sizeof("..."));
	return text;
}

static void append_name(types_state *types, GString *text, Dwarf_Die type, unsigned depth)
{
	int tag = type.addr && depth < DEPTH_LIMIT ? dwarf_tag(&type) : 0;
	g_autofree char *name = tag ? dwarf_index_name(types->dwarf, &type) : NULL;
	if (name) {
		g_string_append(text, name);
	} else if (tag && (die_is_pointer(&type) || tag == DW_TAG_array_type)) {
		append_name(types, text, die_type(&type), depth + 1);
		g_string_append(text, tag == DW_TAG_array_type ? "[]" : "*");
	} else {
		g_string_append(text, !tag                            ? "void"
				      : tag == DW_TAG_subroutine_type ? "{function}"
								      : "{unnamed type}");
	}
}

char *type_name_of(types_state *types, Dwarf_Die type)
{
	g_autoptr(GString) text = g_string_new(NULL);
	append_name(types, text, type, 0);
	return type_name_tidy(text->str);
}
