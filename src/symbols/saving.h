/* Saves what can be done without, and so leaves the last part of a disk to the programs on it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Fails, with "PATH: cause", if a file of this size at path would take from that last part. */
bool saving_check_room(const char *path, uint64_t size_bytes, GError **error);

/* Like file_replace(), after that check. */
bool saving_replace(const char *path, const char *contents, size_t size_bytes, GError **error);
