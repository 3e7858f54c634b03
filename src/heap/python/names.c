/*
 * Reads the names of types, variables and attributes. These are the only strings of the program
 * that reach a dump, so each is checked to be a name and not data.
 */
#include "heap/python/state.h"

/* Returns the state byte of a string, or 0. It is used while a type is being read. */
static uint8_t string_state(python_state *python, uint64_t object)
{
	return type_flags_of(python, object) & TYPE_IS_STRING ? string_bits(python, object) : 0;
}

/* Besides identifiers there are "a.b", "f.<locals>.g", "Page[Item, int]" and "my-script". */
static bool fits_name(gunichar character)
{
	return character < 0x80 ? character && (g_ascii_isalnum(character) ||
						strchr("_.<>[], -", (int)character))
				: g_unichar_isalnum(character) || g_unichar_ismark(character);
}

char *name_read(python_state *python, uint64_t string)
{
	uint8_t state = string_state(python, string);
	size_t width = state >> STRING_WIDTH_SHIFT & STRING_WIDTH_MASK;
	uint64_t length = member_of(python, string, OBJECT_LENGTH);
	if (!(state & STRING_IS_COMPACT) || !length || !width || width > sizeof(gunichar))
		return NULL;
	uint64_t text = string + (state & STRING_IS_ASCII ? python->layout->ascii_text
							  : python->layout->wide_text);
	g_autoptr(GString) name = g_string_new(NULL);
	for (uint64_t i = 0; i < MIN(length, NAME_LIMIT); i++) {
		gunichar character = 0;
		image_read(python->image, text + i * width, &character, width);
		if (!fits_name(character))
			return NULL;
		g_string_append_unichar(name, character);
	}
	return g_string_free(g_steal_pointer(&name), FALSE);
}

bool name_is(python_state *python, uint64_t string, const char *text)
{
	if (member_of(python, string, OBJECT_LENGTH) != strlen(text))
		return false;
	g_autofree char *name = name_read(python, string);
	return g_strcmp0(name, text) == 0;
}

static void add_names(python_state *python, uint64_t tuple)
{
	for (uint64_t i = 0, count = tuple_length(python, tuple); i < count; i++) {
		uint64_t string = tuple_item(python, tuple, i);
		if (index_map_get(&python->source_strings, string) != INDEX_NONE)
			continue;
		index_map_set(&python->source_strings, string, 0);
		char *name = name_read(python, string);
		if (name)
			g_hash_table_add(python->source_names, name);
	}
}

void names_add_code(python_state *python, uint64_t code)
{
	add_names(python, image_word(python->image, code + python->layout->code.names));
	add_names(python, image_word(python->image, code + python->layout->code.locals));
}

char *name_read_identifier(python_state *python, uint64_t string)
{
	g_autofree char *name = name_read(python, string);
	return name && !strpbrk(name, ".<>[], -") && !g_ascii_isdigit(*name)
		       ? g_steal_pointer(&name)
		       : NULL;
}

static step_id step_to(python_state *python, const char *name)
{
	if (!name)
		return python->unnamed_step;
	g_autofree char *text = g_strconcat(".", name, NULL);
	return search_step(python->graph, text);
}

step_id name_variable_step(python_state *python, uint64_t string)
{
	g_autofree char *name = name_read_identifier(python, string);
	return step_to(python, name);
}

step_id name_attribute_step(python_state *python, uint64_t string)
{
	size_t slot = string / HEADER_UNIT_BYTES % RECENT_ATTRIBUTES;
	if (python->recent_attributes[slot].string != string || !string) {
		g_autofree char *name = name_read_identifier(python, string);
		bool is_in_source = name && g_hash_table_contains(python->source_names, name);
		python->recent_attributes[slot].string = string;
		python->recent_attributes[slot].step = step_to(python, is_in_source ? name : NULL);
	}
	return python->recent_attributes[slot].step;
}
