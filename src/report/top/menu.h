/* The lists from which a dimension, a value or a process is chosen. */
#pragma once

#include "report/live/session.h"

typedef struct top_menu top_menu;

top_menu *menu_of_dimensions(live_session *session);
top_menu *menu_of_values(const live_session *session);
top_menu *menu_of_processes(const live_session *session);
void menu_free(top_menu *menu);

/* Moves the cursor by some items, as far as there are any. */
void menu_move(top_menu *menu, int steps);

/* Moves the cursor to the next item that starts with this character, if there is one. */
void menu_find(top_menu *menu, int initial);

/* Applies the item under the cursor. */
bool menu_apply(const top_menu *menu, live_session *session, GError **error);

void menu_draw(const top_menu *menu);
