/* Takes over the terminal, reads its keys, and gives it back however the program ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	TTY_NO_KEY = -1,
	TTY_CLOSED = -2, /* A signal asks the program to end, or the terminal is gone. */
};

/* Starts ncurses. Fails, with the terminal untouched, if it cannot address the cursor. */
bool tty_open(GError **error);

/* Restores the terminal and the signals' actions. Returns the signal that asked to end, or 0. */
int tty_close(void);

/* Waits for at most this long, and returns a key code of ncurses or one of the two values above. */
int tty_read_key(int64_t wait_microseconds);
