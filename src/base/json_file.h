/*
 * Reads a JSON file that a person wrote, which may have a byte order mark and // comment lines. It
 * keeps the line of each value, which jansson does not, so that errors can point at it.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define JSON_FILE_LIMIT_BYTES (16 << 20)

typedef struct json_file json_file;

/* These fail unless the text is one JSON object. json_file_parse() uses path only in messages. */
json_file *json_file_parse(const char *path, const char *text, size_t size_bytes, GError **error);
json_file *json_file_load(const char *path, GError **error);
void json_file_free(json_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_file, json_file_free)

json_t *json_file_root(const json_file *file);

/*
 * These return the line on which a member or an element of container starts. For a member that is
 * missing, that is the container's own line.
 */
size_t json_file_member_line(const json_file *file, json_t *container, const char *key);
size_t json_file_element_line(const json_file *file, json_t *container, size_t index);

/* Sets an error that starts with "PATH:LINE: ", and returns false. */
bool json_file_fail(const json_file *file, size_t line, GError **error, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/*
 * Returns object's member key, or sets an error if it is missing or of another type. type is
 * JSON_OBJECT, JSON_ARRAY or JSON_STRING.
 */
json_t *json_file_require(const json_file *file, json_t *object, const char *key, json_type type,
			  GError **error);

/* Fails, listing choices, if object has a key that is not in that NULL-terminated list. */
bool json_file_check_keys(const json_file *file, json_t *object, const char *const *choices,
			  GError **error);
