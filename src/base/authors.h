/*
 * Remembers which other users wrote the files that we have read. A path that such a file names is
 * the author's choice, and so is opened only with the author's rights. Authors are noted from the
 * descriptor that was read, so a file cannot be swapped between the two.
 */
#pragma once

#include "base/paths.h"

#include <glib.h>

/* As a prefix, this stands for all files that were read, and for the folders that hold them. */
#define AUTHORS_OF_ALL ""

/* Notes who could have written fd, which path_open() has just opened. */
void authors_note(const char *path, int fd, const path_trail *trail);

/* Returns a new array of file_user: the authors of the files called PREFIX or PREFIX.ANYTHING. */
GArray *authors_of(const char *prefix);

/*
 * Tells whether those files are all in the uid-N subfolder of a folder that only we or root can
 * write to. Their process was then recorded by us or by root, whatever user it ran as.
 */
bool authors_were_invited(const char *prefix);
