/* The state of the screen, which keys change and drawing reads. */
#pragma once

#include "report/top/menu.h"

typedef enum {
	PAGE_TABLE,
	PAGE_STACK, /* All the frames of the selected stack. */
	PAGE_NOTES,
	PAGE_HELP,
} view_page;

typedef struct {
	live_session *session;
	view_page page;
	top_menu *menu; /* Open over the page; or NULL. */
	char *message;  /* The answer to the last key, in place of the list of keys; or NULL. */
	/* How far the table and the other pages are scrolled. Drawing keeps them in range. */
	int first_row, first_line;
	int visible_lines; /* Of the table or page, when it was last drawn. */
} top_view;

/* Returns the index of the row under the cursor. The session must have a row. */
static inline int view_selected_row(const top_view *view)
{
	const GArray *rows = view->session->rows;
	const char *name = scope_shown(&view->session->scope)->selected;
	for (size_t i = 0; name && i < rows->len; i++)
		if (g_array_index(rows, live_row, i).sum->name == name)
			return (int)i;
	return 0;
}

/* Returns the row under the cursor, or NULL if there are no rows. */
static inline const live_row *view_selected(const top_view *view)
{
	const GArray *rows = view->session->rows;
	return rows && rows->len ? &g_array_index(rows, live_row, view_selected_row(view)) : NULL;
}
