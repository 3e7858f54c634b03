#include "symbols/saved_lines.h"

#include "base/files.h"
#include "base/intern.h"
#include "run/parse/side_file.h"
#include "symbols/saving.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER "dmprof lines"

/* Even with every byte escaped, a text of this length fits in a line. */
#define TEXT_LIMIT_BYTES (CURSOR_LINE_LIMIT_BYTES / 5)

struct saved_lines {
	GHashTable *modules; /* From an interned id to a table from offset to saved_call. */
	char *folder;        /* Where it was loaded from, or NULL. */
	struct stat file;    /* As it was then. */
	bool has_changed;
};

saved_lines *saved_lines_new(void)
{
	saved_lines *saved = g_rc_box_new0(saved_lines);
	saved->modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_hash_table_unref);
	return saved;
}

static void clear(void *element)
{
	saved_lines *saved = element;
	g_hash_table_unref(saved->modules);
	g_free(saved->folder);
}

void saved_lines_free(saved_lines *saved)
{
	g_rc_box_release_full(saved, clear);
}

const saved_call *saved_lines_find(const saved_lines *saved, const char *module_id, uint64_t offset)
{
	GHashTable *calls = g_hash_table_lookup(saved->modules, module_id);
	return calls ? g_hash_table_lookup(calls, GSIZE_TO_POINTER(offset)) : NULL;
}

static const char *intern_if_short(const char *text)
{
	return text && *text && strlen(text) <= TEXT_LIMIT_BYTES ? intern(text) : NULL;
}

void saved_lines_set(saved_lines *saved, const char *module_id, uint64_t offset,
		     const source_frame *frames, size_t count, saved_detail detail)
{
	GHashTable *calls = g_hash_table_lookup(saved->modules, module_id);
	if (!calls) {
		calls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_insert(saved->modules, (char *)intern(module_id), calls);
	}
	saved_call *call = g_malloc(sizeof(saved_call) + count * sizeof(source_frame));
	call->detail = detail;
	call->frame_count = count;
	for (size_t i = 0; i < count; i++)
		call->frames[i] =
			(source_frame){ intern_if_short(frames[i].function),
					intern_if_short(frames[i].source), frames[i].line };
	saved->has_changed = true;
	g_hash_table_insert(calls, GSIZE_TO_POINTER(offset), call);
}

typedef struct {
	saved_lines *saved;
	GPtrArray *texts; /* By number. The first is NULL. */
	char *module_id;
} reader;

static bool read_text(void *target, cursor *at, GError **error G_GNUC_UNUSED)
{
	g_ptr_array_add(((reader *)target)->texts, slice_unescape(cursor_rest(at)));
	return true;
}

static bool read_module(void *target, cursor *at, GError **error G_GNUC_UNUSED)
{
	reader *in = target;
	g_free(in->module_id);
	in->module_id = slice_copy(cursor_word(at));
	return true;
}

static bool read_text_number(const reader *in, cursor *at, const char **text, GError **error)
{
	uint64_t number;
	if (!cursor_read_decimal(at, "a text's number", &number, error))
		return false;
	if (number >= in->texts->len)
		return cursor_fail(at, error, "there is no text %" PRIu64, number);
	*text = in->texts->pdata[number];
	return true;
}

static bool read_frames(reader *in, cursor *at, saved_detail detail, GError **error)
{
	uint64_t offset, line;
	if (!in->module_id)
		return cursor_fail(at, error, "expected a module line before this one");
	if (!cursor_read_hexadecimal(at, "an offset", &offset, error))
		return false;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(source_frame));
	do {
		source_frame frame = { 0 };
		if (!read_text_number(in, at, &frame.function, error) ||
		    !read_text_number(in, at, &frame.source, error) ||
		    !cursor_read_decimal(at, "a line", &line, error))
			return false;
		frame.line = (uint32_t)MIN(line, UINT32_MAX);
		g_array_append_val(frames, frame);
	} while (!cursor_at_line_end(at));
	/* What is in memory is newer than the file, but the file may say more. */
	const saved_call *known = saved_lines_find(in->saved, in->module_id, offset);
	if (!known || (detail == SAVED_WHOLE && known->detail != SAVED_WHOLE))
		saved_lines_set(in->saved, in->module_id, offset, (source_frame *)frames->data,
				frames->len, detail);
	return true;
}

static bool read_call(void *target, cursor *at, GError **error)
{
	return read_frames(target, at, SAVED_CALL, error);
}

static bool read_name(void *target, cursor *at, GError **error)
{
	return read_frames(target, at, SAVED_NAME, error);
}

static bool read_whole(void *target, cursor *at, GError **error)
{
	return read_frames(target, at, SAVED_WHOLE, error);
}

/* Adds the file's calls to saved. A missing file has none. */
static bool read_file(saved_lines *saved, const char *path, GError **error)
{
	static const side_file_reader readers[] = {
		{ "whole", read_whole }, { "call", read_call },     { "text", read_text },
		{ "name", read_name },   { "module", read_module }, { NULL, NULL },
	};
	static const side_file_format format = { HEADER, .readers = readers };
	g_autoptr(GBytes) contents = file_read_saved(path);
	if (!contents)
		return true;
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(texts, NULL);
	reader in = { saved, texts, NULL };
	bool is_read = side_file_parse(&format, &in, cursor_over(path, contents), error);
	g_free(in.module_id);
	return is_read;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

saved_lines *saved_lines_load(const char *folder)
{
	bool is_users = g_regex_match_simple("(^|/)uid-[0-9]+$", folder, G_REGEX_RAW, 0);
	g_autofree char *top = is_users ? g_path_get_dirname(folder) : g_strdup(folder);
	g_autofree char *path = g_build_filename(top, SAVED_LINES_NAME, NULL);
	/* Each of a folder's processes asks, and there may be hundreds. */
	static saved_lines *last;
	struct stat file = { 0 };
	if (stat(path, &file) == 0 && last && g_str_equal(last->folder, top) &&
	    is_same_file(&last->file, &file))
		return g_rc_box_acquire(last);

	saved_lines *saved = saved_lines_new();
	saved->file = file;
	g_autoptr(GError) error = NULL;
	if (!read_file(saved, path, &error)) {
		g_warning("%s; it is not used", error->message);
		g_hash_table_remove_all(saved->modules);
	}
	saved->folder = g_steal_pointer(&top);
	saved->has_changed = false;
	g_clear_pointer(&last, saved_lines_free);
	if (!error)
		last = g_rc_box_acquire(saved);
	return saved;
}

typedef struct {
	GString *texts, *calls; /* The file's two halves. */
	GHashTable *numbers;    /* From an interned text to its number. */
} writer;

static unsigned number_of(writer *out, const char *text)
{
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(out->numbers, text));
	if (number || !text)
		return number;
	number = g_hash_table_size(out->numbers) + 1;
	g_hash_table_insert(out->numbers, (char *)text, GUINT_TO_POINTER(number));
	g_string_append(out->texts, "text ");
	for (const char *at = text; *at; at++)
		if (g_ascii_iscntrl(*at) || *at == '\\' || (*at == ' ' && (at == text || !at[1])))
			g_string_append_printf(out->texts, "\\x%02x", *at);
		else
			g_string_append_c(out->texts, *at);
	g_string_append_c(out->texts, '\n');
	return number;
}

static void write_call(void *offset, void *value, void *data)
{
	static const char *const words[] = {
		[SAVED_NAME] = "name", [SAVED_CALL] = "call", [SAVED_WHOLE] = "whole"
	};
	const saved_call *call = value;
	writer *out = data;
	g_string_append_printf(out->calls, "%s %zx", words[call->detail], GPOINTER_TO_SIZE(offset));
	for (uint32_t i = 0; i < call->frame_count; i++) {
		unsigned function = number_of(out, call->frames[i].function);
		g_string_append_printf(out->calls, " %u %u %u", function,
				       number_of(out, call->frames[i].source),
				       call->frames[i].line);
	}
	g_string_append_c(out->calls, '\n');
}

static void write_module(void *id, void *calls, void *data)
{
	g_string_append_printf(((writer *)data)->calls, "module %s\n", (const char *)id);
	g_hash_table_foreach(calls, write_call, data);
}

bool saved_lines_write(saved_lines *saved, const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, SAVED_LINES_NAME, NULL);
	g_auto(folder_lock) lock = folder_lock_take(folder, LOCK_EX);
	read_file(saved, path, NULL);

	g_autoptr(GString) texts = g_string_new(HEADER " 1\n");
	g_autoptr(GString) calls = g_string_new(NULL);
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	g_hash_table_foreach(saved->modules, write_module, &(writer){ texts, calls, numbers });
	g_string_append(g_string_append(texts, calls->str), "end\n");
	return saving_replace(path, texts->str, texts->len, error);
}

void saved_lines_update(saved_lines *saved)
{
	g_autofree char *path = g_build_filename(saved->folder, SAVED_LINES_NAME, NULL);
	struct stat status;
	if (saved->has_changed &&
	    (lstat(path, &status) == 0 ? S_ISREG(status.st_mode)
				       : stat(saved->folder, &status) == 0) &&
	    status.st_uid == geteuid())
		saved_lines_write(saved, saved->folder, NULL);
	saved->has_changed = false;
}
