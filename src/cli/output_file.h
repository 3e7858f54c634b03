/*
 * Where a command's -o goes. A file appears whole or not at all, and only its owner can read it. It
 * replaces a link of its name, and never what the link points to. Pipes, devices and descriptors
 * such as /dev/stdout are written as they are.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
	FILE *stream;
	char *name;           /* For messages. */
	char *temporary_path; /* NULL unless a regular file is being made. */
} output_file;

/* Opens path for writing, or stdout for NULL or "-". Only one output can be open at a time. */
output_file *output_file_open(const char *path, GError **error);

/* Closes the stream, reports any write that failed, and gives the file its name. */
bool output_file_commit(output_file *output, GError **error);

/* Frees the output, and removes its file unless a commit succeeded. */
void output_file_free(output_file *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output_file, output_file_free)

/* Removes the open file, when the process must end at once. Safe in a signal handler. */
void output_file_abandon(void);
