#include "base/json_file.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct json_file {
	char *path;
	json_t *root;
	/*
	 * From a value or a member's iterator to its line. All nulls are one value, as are trues.
	 */
	GHashTable *lines;
};

/* Blanks the mark and the comments, which leaves the rest on its lines. */
static void blank_extras(char *text, const char *end)
{
	if (g_str_has_prefix(text, BYTE_ORDER_MARK))
		memset(text, ' ', strlen(BYTE_ORDER_MARK));
	while (text < end) {
		text += strspn(text, " \t\r\n");
		char *line_end = memchr(text, '\n', (size_t)(end - text));
		size_t length = (size_t)((line_end ? line_end : end) - text);
		if (length >= 2 && memcmp(text, "//", 2) == 0)
			memset(text, ' ', length);
		text += length;
	}
}

typedef struct {
	const char *at;
	size_t line;
} scanner;

/* Steps over the next key, scalar or opening bracket of valid JSON, and returns its line. */
static gpointer next_line(scanner *in)
{
	for (; *in->at && strchr(" \t\r\n,:]}", *in->at); in->at++)
		in->line += *in->at == '\n';
	char first = *in->at++;
	if (first == '"') {
		for (; *in->at != '"'; in->at++)
			in->at += *in->at == '\\';
		in->at++;
	} else if (first != '[' && first != '{') {
		in->at += strcspn(in->at, " \t\r\n,]}");
	}
	return GSIZE_TO_POINTER(in->line);
}

/* jansson keeps members in the file's order, and has bounded the nesting. */
static void note_lines(GHashTable *lines, json_t *value, scanner *in)
{
	g_hash_table_insert(lines, value, next_line(in));
	for (size_t i = 0; i < json_array_size(value); i++)
		note_lines(lines, json_array_get(value, i), in);
	for (void *member = json_object_iter(value); member;
	     member = json_object_iter_next(value, member)) {
		g_hash_table_insert(lines, member, next_line(in));
		note_lines(lines, json_object_iter_value(member), in);
	}
}

static bool parse(json_file *file, const char *text, size_t size_bytes, GError **error)
{
	g_autoptr(GString) plain = g_string_new_len(text, (gssize)size_bytes);
	blank_extras(plain->str, plain->str + plain->len);

	/* jansson would take a zero byte for the end. */
	size_t zero_at = strlen(plain->str);
	if (zero_at < plain->len) {
		size_t line = 1;
		for (size_t i = 0; i < zero_at; i++)
			line += plain->str[i] == '\n';
		return json_file_fail(file, line, error,
				      "found a zero byte; the file must be UTF-8 text");
	}

	/* jansson would say only that it expected a bracket. */
	cursor start = cursor_over_text(file->path, plain->str);
	start.keeps_comments = true;
	if (cursor_next_line(&start) && !strchr("{[", *start.at))
		return cursor_fail(&start, error,
				   "JSON must start with \"{\", not \"%.*s\"; a comment must be a "
				   "line that starts with //",
				   (int)MIN(start.line_end - start.at, CURSOR_QUOTED_LIMIT_BYTES),
				   start.at);

	json_error_t problem;
	file->root = json_loads(plain->str, JSON_REJECT_DUPLICATES, &problem);
	if (!file->root)
		return json_file_fail(file, (size_t)MAX(problem.line, 1), error, "bad JSON: %s",
				      problem.text);
	note_lines(file->lines, file->root, &(scanner){ plain->str, 1 });
	return json_is_object(file->root) ||
	       json_file_fail(file, json_file_member_line(file, file->root, ""), error,
			      "expected an object, found an array");
}

json_file *json_file_parse(const char *path, const char *text, size_t size_bytes, GError **error)
{
	if (size_bytes > JSON_FILE_LIMIT_BYTES) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: larger than the limit of %d MiB",
			    path, JSON_FILE_LIMIT_BYTES >> 20);
		return NULL;
	}
	json_file *file = g_new0(json_file, 1);
	file->path = g_strdup(path);
	file->lines = g_hash_table_new(NULL, NULL);
	if (parse(file, text, size_bytes, error))
		return file;
	json_file_free(file);
	return NULL;
}

json_file *json_file_load(const char *path, GError **error)
{
	g_autoptr(GBytes) contents = file_read_argument(path, error);
	if (!contents)
		return NULL;
	return json_file_parse(path, g_bytes_get_data(contents, NULL), g_bytes_get_size(contents),
			       error);
}

void json_file_free(json_file *file)
{
	if (!file)
		return;
	g_hash_table_unref(file->lines);
	json_decref(file->root);
	g_free(file->path);
	g_free(file);
}

json_t *json_file_root(const json_file *file)
{
	return file->root;
}

size_t json_file_member_line(const json_file *file, json_t *container, const char *key)
{
	void *member = json_object_iter_at(container, key);
	return GPOINTER_TO_SIZE(g_hash_table_lookup(file->lines, member ? member : container));
}

size_t json_file_element_line(const json_file *file, json_t *container, size_t index)
{
	json_t *element = json_array_get(container, index);
	bool is_shared = json_is_null(element) || json_is_boolean(element);
	return GPOINTER_TO_SIZE(g_hash_table_lookup(file->lines, is_shared ? container : element));
}

bool json_file_fail(const json_file *file, size_t line, GError **error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s:%zu: %s", file->path, line, cause);
	return false;
}

json_t *json_file_require(const json_file *file, json_t *object, const char *key, json_type type,
			  GError **error)
{
	json_t *value = json_object_get(object, key);
	if (value && json_typeof(value) == type)
		return value;

	const char *wanted = type == JSON_OBJECT  ? "an object"
			     : type == JSON_ARRAY ? "an array"
						  : "a string";
	size_t line = json_file_member_line(file, object, key);
	if (value)
		json_file_fail(file, line, error, "\"%s\" must be %s", key, wanted);
	else
		json_file_fail(file, line, error, "\"%s\" is missing", key);
	return NULL;
}

bool json_file_check_keys(const json_file *file, json_t *object, const char *const *choices,
			  GError **error)
{
	const char *key;
	json_t *value;
	json_object_foreach (object, key, value) {
		if (g_strv_contains(choices, key))
			continue;
		g_autofree char *list = g_strjoinv(", ", (char **)choices);
		return json_file_fail(file, json_file_member_line(file, object, key), error,
				      "unknown key \"%s\"; choose from %s", key, list);
	}
	return true;
}
