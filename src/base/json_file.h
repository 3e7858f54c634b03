/*
 * A JSON file that a person wrote: it may have a byte order mark and // comment lines, and errors
 * about its values name their lines, which jansson does not keep.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define JSON_FILE_LIMIT_BYTES (16 << 20)

typedef struct json_file json_file;

/* The text must be one object. path is for messages only. */
json_file *json_file_parse(const char *path, const char *text, size_t size_bytes, GError **error);
json_file *json_file_load(const char *path, GError **error);
void json_file_free(json_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_file, json_file_free)

json_t *json_file_root(const json_file *file);

/* Where container's member or element starts. For a member that it lacks, its own line. */
size_t json_file_member_line(const json_file *file, json_t *container, const char *key);
size_t json_file_element_line(const json_file *file, json_t *container, size_t index);

/* Sets an error that starts with "PATH:LINE: ", and returns false. */
bool json_file_fail(const json_file *file, size_t line, GError **error, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* Fails unless object has this member, as an object, an array or a string. */
json_t *json_file_require(const json_file *file, json_t *object, const char *key, json_type type,
			  GError **error);

/* Fails, and lists the choices, if object has a key that is not one of them. */
bool json_file_check_keys(const json_file *file, json_t *object, const char *const *choices,
			  GError **error);
