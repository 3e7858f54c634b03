#include "report/top/canvas.h"

#include "base/terminal.h"

#include <wchar.h>

static attr_t styles[STYLE_COUNT] = {
	[STYLE_STRONG] = A_BOLD, [STYLE_FAINT] = A_DIM,    [STYLE_BAR] = A_REVERSE,
	[STYLE_ALARM] = A_BOLD,  [STYLE_WARNING] = A_BOLD,
};

void canvas_start(void)
{
	static const short colours[STYLE_COUNT] = { [STYLE_CHART] = COLOR_CYAN,
						    [STYLE_ALARM] = COLOR_RED,
						    [STYLE_WARNING] = COLOR_YELLOW,
						    [STYLE_GOOD] = COLOR_GREEN };
	const char *refusal = g_getenv("NO_COLOR");
	if ((refusal && *refusal) || !has_colors() || start_color() == ERR)
		return;
	short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	styles[STYLE_WARNING] = A_NORMAL;
	for (text_style style = STYLE_CHART; style < STYLE_COUNT; style++)
		if (init_pair((short)style, colours[style], background) == OK)
			styles[style] |= COLOR_PAIR(style);
}

/* Like terminal_text, but also escapes what the locale cannot show, and ncurses would garble. */
static char *showable_text(const char *text)
{
	g_autofree char *safe = terminal_text(text);
	GString *shown = g_string_new(NULL);
	for (const char *at = safe; *at;) {
		const char *next = g_utf8_next_char(at);
		gunichar character = g_utf8_get_char(at);
		if (character < 0x80 || (g_get_charset(NULL) && wcwidth((wchar_t)character) >= 0))
			g_string_append_len(shown, at, next - at);
		else
			for (; at < next; at++)
				g_string_append_printf(shown, "\\x%02x", (unsigned char)*at);
		at = next;
	}
	return g_string_free(shown, FALSE);
}

int canvas_width(const char *text)
{
	g_autofree char *shown = showable_text(text);
	return (int)MIN(terminal_width(shown), G_MAXINT16);
}

/* GLib and libc disagree on the width of a few characters, and ncurses goes by libc. */
static void put(text_pen *pen, text_style style, const char *text,
		char *(*shorten)(const char *text, size_t width))
{
	int end = MIN(pen->end, COLS);
	if (pen->column >= end || move(pen->line, pen->column) == ERR)
		return;
	g_autofree char *shown = showable_text(text);
	g_autofree char *fitted = shorten(shown, end - pen->column);
	attrset((int)styles[style]);
	for (const char *at = fitted; *at; at = g_utf8_next_char(at)) {
		wchar_t character = (wchar_t)g_utf8_get_char(at);
		if (pen->column + wcwidth(character) > end)
			break;
		addnwstr(&character, 1);
		pen->column += wcwidth(character);
	}
	attrset(A_NORMAL);
}

void canvas_put(text_pen *pen, text_style style, const char *text)
{
	put(pen, style, text, terminal_cut);
}

void canvas_put_name(text_pen *pen, text_style style, const char *text)
{
	put(pen, style, text, terminal_fit);
}

void canvas_printf(text_pen *pen, text_style style, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	canvas_put(pen, style, text);
}

void canvas_put_right(text_pen *pen, text_style style, const char *text)
{
	text_pen right = { pen->line, MAX(pen->end - canvas_width(text), pen->column), pen->end };
	pen->end = right.column - 2;
	canvas_put(&right, style, text);
}

void canvas_fill(text_pen pen, text_style style)
{
	canvas_printf(&pen, style, "%*s", MAX(MIN(pen.end, COLS) - pen.column, 0), "");
}

void canvas_wrap(GPtrArray *lines, const char *paragraph, int width)
{
	g_autofree char *shown = showable_text(paragraph);
	const char *start = shown, *space = NULL;
	int used = 0;
	for (const char *at = start; *at; at = g_utf8_next_char(at)) {
		if (*at == ' ')
			space = at;
		used += wcwidth((wchar_t)g_utf8_get_char(at));
		if (used <= width || at == start)
			continue;
		g_ptr_array_add(lines, g_strndup(start, (space ? space : at) - start));
		start = space ? space + 1 : at;
		at = g_utf8_prev_char(start);
		space = NULL;
		used = 0;
	}
	g_ptr_array_add(lines, g_strdup(start));
}
