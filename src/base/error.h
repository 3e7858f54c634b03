/*
 * The analyzer's errors. A message is one line that starts with the user's file and, where there
 * is one, its line: app.0003.heap:812: expected a size, found "12q"
 *
 * What does not stop a command goes to g_warning() or, for a mere note, g_message(). The command
 * line prints all three, and makes them safe for a terminal.
 */
#pragma once

#include <glib.h>

#define DMPROF_ERROR g_quark_from_static_string("dmprof")

typedef enum {
	ERROR_INPUT, /* Bad input or failed I/O. */
	ERROR_USAGE, /* A bad command line. */
	ERROR_CUT,   /* Bad input: a dump that ends too soon. */
	ERROR_EMPTY, /* Bad input: a dump with nothing in it. */
} error_code;
