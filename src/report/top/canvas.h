/*
 * Puts text on the screen. Any bytes are safe to give it: none reaches the terminal as a command.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

typedef enum {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_BAR, /* Headings, and the selected line. */
	STYLE_CHART,
	STYLE_ALARM,
	STYLE_WARNING,
	STYLE_GOOD,
	STYLE_COUNT,
} text_style;

/* A place on the screen, and the column before which text must end. */
typedef struct {
	int line, column, end;
} text_pen;

/* Some whole lines of the screen. */
typedef struct {
	int first, count;
} screen_lines;

/* Sets up the styles, with no colour if NO_COLOR is set or the terminal has none. */
void canvas_start(void);

/* Returns a pen at the start of a line. */
static inline text_pen canvas_line(int line)
{
	return (text_pen){ line, 0, COLS };
}

/* Returns how many columns canvas_put needs for the text. */
int canvas_width(const char *text);

/* Writes text and moves the pen past it. What does not fit is cut off, and marked with "...". */
void canvas_put(text_pen *pen, text_style style, const char *text);
void canvas_printf(text_pen *pen, text_style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Like canvas_put, but shortens the middle, as suits a name or a path. */
void canvas_put_name(text_pen *pen, text_style style, const char *text);

/* Writes text against the pen's end, which it moves to before the text and a gap. */
void canvas_put_right(text_pen *pen, text_style style, const char *text);

/* Fills the rest of the pen's room with spaces, and does not move it. */
void canvas_fill(text_pen pen, text_style style);

/* Appends to lines the new strings that a paragraph breaks into at this width. */
void canvas_wrap(GPtrArray *lines, const char *paragraph, int width);
