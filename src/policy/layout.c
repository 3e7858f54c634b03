#include "policy/layout.h"

#include <string.h>

struct program_layout {
	GHashTable *prefixes;  /* The folders of Python environments. */
	bool has_script_files; /* Of the user's own. */
	/* From the name of a Rust program's module to the first word of the crate that has main. */
	GHashTable *main_words;
};

static char *prefix_before(const char *path, const char *folder)
{
	const char *found = path ? g_strrstr(path, folder) : NULL;
	return found ? g_strndup(path, found - path) : NULL;
}

static bool is_in_environment(const program_layout *layout, const char *path, const char *folder)
{
	g_autofree char *prefix = prefix_before(path, folder);
	return prefix && g_hash_table_contains(layout->prefixes, prefix);
}

/* Installers name a launcher after its command, with no extension. */
static bool is_launcher(const program_layout *layout, const char *source)
{
	return is_in_environment(layout, source, "/bin/") && !strchr(strrchr(source, '/'), '.');
}

/* Python gives code that came from no file a name in angle brackets. */
static bool is_generated(const char *source)
{
	return source[0] == '<' && !g_str_equal(source, "<stdin>") && !strstr(source, "-input-");
}

static void find_environments(program_layout *layout, frame_list *libraries, const symbol *frames,
			      size_t frame_count)
{
	for (size_t i = 0; i < frame_count; i++) {
		const char *source = frames[i].is_script ? frames[i].frames->source : NULL;
		char *prefix = prefix_before(source, "/lib/python")
				       ?: prefix_before(source, "/lib64/python");
		if (prefix)
			g_hash_table_add(layout->prefixes, prefix);
	}
	for (size_t i = 0; i < frame_count && !layout->has_script_files; i++) {
		const char *source = frames[i].is_script ? frames[i].frames->source : NULL;
		layout->has_script_files = source && source[0] != '<' &&
					   !is_launcher(layout, source) &&
					   !frame_list_has(libraries, FRAME_SOURCE, source);
	}
}

static void find_main_crates(program_layout *layout, const symbol *frames, size_t frame_count)
{
	g_autoptr(GHashTable) rust_modules = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < frame_count; i++)
		if (frames[i].module && g_str_has_prefix(frames[i].name, "std::rt::lang_start"))
			g_hash_table_add(rust_modules, (char *)frames[i].module);
	for (size_t i = 0; i < frame_count; i++) {
		const char *name = frames[i].name;
		if (frames[i].module && g_str_equal(name + strcspn(name, ":"), "::main") &&
		    g_hash_table_contains(rust_modules, frames[i].module))
			g_hash_table_insert(layout->main_words, (char *)frames[i].module,
					    g_strndup(name, 1 + strcspn(name + 1, "_:")));
	}
}

program_layout *layout_new(frame_list *libraries, const symbol *frames, size_t frame_count)
{
	program_layout *layout = g_new0(program_layout, 1);
	layout->prefixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	layout->main_words = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	find_environments(layout, libraries, frames, frame_count);
	find_main_crates(layout, frames, frame_count);
	return layout;
}

void layout_free(program_layout *layout)
{
	g_hash_table_unref(layout->prefixes);
	g_hash_table_unref(layout->main_words);
	g_free(layout);
}

/* A name may have several paths, as <a::Type as b::Trait>::method does. */
static bool names_crate(const char *function, const char *word)
{
	for (const char *at = function; (at = strstr(at, word)); at++)
		if ((at == function || strchr("< &", at[-1])) && strspn(at + strlen(word), "_:"))
			return true;
	return false;
}

bool layout_is_foreign(const program_layout *layout, const symbol *address,
		       const source_frame *frame)
{
	if (address->is_script)
		return frame->source && (is_launcher(layout, frame->source) ||
					 (layout->has_script_files && is_generated(frame->source)));
	if (is_in_environment(layout, address->module_path, "/lib/"))
		return true;
	const char *word = address->module && !frame->source
				   ? g_hash_table_lookup(layout->main_words, address->module)
				   : NULL;
	return word && strstr(frame->function, "::") && !names_crate(frame->function, word);
}
