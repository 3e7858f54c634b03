#include "base/terminal.h"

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

static size_t character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);
	return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t terminal_width(const char *safe)
{
	size_t width = 0;
	for (; *safe; safe = g_utf8_next_char(safe))
		width += character_width(safe);
	return width;
}

static char *shorten(const char *text, size_t width, bool keeps_end)
{
	static const char ellipsis[] = "...";
	g_autofree char *safe = terminal_text(text);
	if (terminal_width(safe) <= width)
		return g_steal_pointer(&safe);

	size_t room = width - MIN(width, strlen(ellipsis)), used = 0;
	/* The end of a path or of a qualified name says more than its start. */
	size_t head_room = keeps_end ? room / 3 : room;
	const char *head_end = safe, *tail = safe + strlen(safe);
	for (; used + character_width(head_end) <= head_room; head_end = g_utf8_next_char(head_end))
		used += character_width(head_end);
	while (keeps_end && used + character_width(g_utf8_prev_char(tail)) <= room) {
		tail = g_utf8_prev_char(tail);
		used += character_width(tail);
	}
	return g_strdup_printf("%.*s%s%s", (int)(head_end - safe), safe, ellipsis, tail);
}

char *terminal_fit(const char *text, size_t width)
{
	return shorten(text, width, true);
}

char *terminal_cut(const char *text, size_t width)
{
	return shorten(text, width, false);
}
