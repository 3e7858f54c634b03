/* What each key does. */
#pragma once

#include "report/top/view.h"

/* Acts on a key code of ncurses. Returns false if the user wants to quit. */
bool keys_handle(top_view *view, int key);

typedef struct {
	const char *keys, *meaning;
} key_help;

/* Ends with an entry of NULLs. */
extern const key_help keys_help[];
