#include "report/terminal.h"

#include <glib.h>
#include <stdbool.h>

static bool reorders_text(gunichar character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

char *terminal_text(const char *text)
{
	GString *safe = g_string_new(NULL);
	while (*text) {
		gunichar character = g_utf8_get_char_validated(text, -1);
		if (!g_unichar_validate(character) || g_unichar_iscntrl(character) ||
		    reorders_text(character)) {
			g_string_append_printf(safe, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		g_string_append_unichar(safe, character);
		text = g_utf8_next_char(text);
	}
	return g_string_free(safe, FALSE);
}
