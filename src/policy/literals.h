/*
 * Finds text that every match of a regular expression must hold, so that most names and stacks
 * can be ruled out without running it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Returns a few clauses, each a GPtrArray of strings. If the valid expression matches from the
 * start of a text, then that text, folded to lower case and with a space added at each end, holds
 * at least one string of every clause. Strings are ASCII and have spaces only at their ends, so
 * each lies within one padded name of a joined stack. There are no clauses where the expression
 * uses syntax that is not understood here.
 */
GPtrArray *literals_required(const char *expression);

/* Whether all of the expression is understood, and it has no | outside a group. */
bool literals_is_one_sequence(const char *expression);
