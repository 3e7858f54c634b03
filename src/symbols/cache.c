#include "symbols/cache.h"

#include "base/cursor.h"
#include "base/files.h"
#include "symbols/names.h"
#include "symbols/saving.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

typedef enum {
	CACHE_OURS,      /* Or absent. */
	CACHE_SUPPLIED,  /* With no id file: Chromium's, or put there by a person. It gets none. */
	CACHE_OTHER_RUN, /* Read as empty. */
	CACHE_DAMAGED,   /* Likewise. */
} cache_origin;

typedef struct {
	GHashTable *names; /* By address. */
	cache_origin origin;
	GError *damage; /* Of the first bad line, or NULL. */
} cache_contents;

struct symbol_cache {
	const code_map *code;
	GStringChunk *strings;
	char *path, *id_path, *folder;
	char *run_identity;
	cache_contents contents;
	bool changed, unwritable;
};

/* A run of Chromium's has no id, but its mappings are as good as one. */
static char *run_identity(const code_map *code)
{
	g_autoptr(GString) text = g_string_new(code->run_id);
	for (size_t i = 0; !code->run_id && i < code->module_count; i++)
		g_string_append_printf(text, "%" PRIx64 " %s\n", code->modules[i].start,
				       code->modules[i].path);
	return code->run_id ? g_strstrip(g_strescape(text->str, NULL))
			    : g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

/* Of what the lines mean, so that it holds however an editor saved them. */
static uint64_t checksum(GHashTable *names)
{
	uint64_t sum = 0;
	GHashTableIter next;
	void *key, *name;
	for (g_hash_table_iter_init(&next, names); g_hash_table_iter_next(&next, &key, &name);)
		sum += (2 * (uint64_t)GPOINTER_TO_SIZE(key) + 1) * crc32_z(1, name, strlen(name));
	return sum;
}

static void read_names(const symbol_cache *cache, GBytes *file, cache_contents *contents)
{
	g_autoptr(GString) name = g_string_new(NULL);
	cursor at = cursor_over(cache->path, file);
	while (cursor_next_line(&at)) {
		uint64_t address;
		if (!cursor_read_hexadecimal(&at, "an address", &address,
					     contents->damage ? NULL : &contents->damage))
			continue;
		slice rest = cursor_rest(&at);
		g_string_append_len(g_string_truncate(name, 0), rest.start, (gssize)rest.length);
		g_hash_table_insert(
			contents->names, GSIZE_TO_POINTER(address),
			g_string_chunk_insert_const(cache->strings, name->len ? name->str : "??"));
	}
	cursor_finish(&at, contents->damage ? NULL : &contents->damage);
}

static cache_origin check_origin(const symbol_cache *cache, GHashTable *names)
{
	g_autoptr(GBytes) file = file_read_saved(cache->id_path);
	if (!file)
		return g_file_test(cache->id_path, G_FILE_TEST_EXISTS) ? CACHE_DAMAGED
								       : CACHE_SUPPLIED;

	cursor at = cursor_over(cache->id_path, file);
	if (!cursor_next_line(&at) || !cursor_accept(&at, "run"))
		return CACHE_DAMAGED;
	g_autofree char *identity = slice_copy(cursor_rest(&at));
	if (g_ascii_strcasecmp(identity, cache->run_identity) != 0)
		return CACHE_OTHER_RUN;
	uint64_t sum;
	bool has_sum = cursor_next_line(&at) && cursor_accept(&at, "sum") &&
		       slice_to_hexadecimal(cursor_word(&at), &sum);
	return has_sum && sum == checksum(names) ? CACHE_OURS : CACHE_DAMAGED;
}

static void cache_contents_clear(cache_contents *contents)
{
	g_hash_table_unref(contents->names);
	g_clear_error(&contents->damage);
}

static cache_contents read_contents(const symbol_cache *cache)
{
	cache_contents contents = { .names = g_hash_table_new(NULL, NULL) };
	g_autoptr(GBytes) file = file_read_saved(cache->path);
	if (!file)
		return contents;
	read_names(cache, file, &contents);
	contents.origin = check_origin(cache, contents.names);
	if (contents.origin == CACHE_SUPPLIED && g_hash_table_size(contents.names) == 0)
		contents.origin = CACHE_OURS;
	if (contents.origin == CACHE_OTHER_RUN || contents.origin == CACHE_DAMAGED)
		g_hash_table_remove_all(contents.names);
	return contents;
}

symbol_cache *symbol_cache_load(const code_map *code, GStringChunk *strings)
{
	symbol_cache *cache = g_new0(symbol_cache, 1);
	cache->code = code;
	cache->strings = strings;
	cache->path = g_strconcat(code->prefix, ".symbols", NULL);
	cache->id_path = g_strconcat(cache->path, ".id", NULL);
	cache->folder = g_path_get_dirname(cache->path);
	cache->run_identity = run_identity(code);

	/* The two files change together. Going on without the lock costs a rebuild at worst. */
	g_auto(folder_lock) lock = folder_lock_take(cache->folder, LOCK_SH);
	cache->contents = read_contents(cache);

	cache->changed = true;
	if (cache->contents.origin == CACHE_OTHER_RUN)
		g_message("%s: holds another run's names; rebuilding it", cache->path);
	else if (cache->contents.damage)
		g_message("%s; rebuilding it", cache->contents.damage->message);
	else if (cache->contents.origin == CACHE_DAMAGED)
		g_message("%s: does not match its checksum; rebuilding it", cache->path);
	else
		cache->changed = false;
	return cache;
}

void symbol_cache_free(symbol_cache *cache)
{
	if (!cache)
		return;
	cache_contents_clear(&cache->contents);
	g_free(cache->run_identity);
	g_free(cache->folder);
	g_free(cache->id_path);
	g_free(cache->path);
	g_free(cache);
}

bool symbol_cache_is_trusted(const symbol_cache *cache)
{
	return cache->contents.origin != CACHE_SUPPLIED || !cache->code->run_id;
}

const char *symbol_cache_get(const symbol_cache *cache, uint64_t address)
{
	return g_hash_table_lookup(cache->contents.names, GSIZE_TO_POINTER(address));
}

void symbol_cache_set(symbol_cache *cache, uint64_t address, const char *name)
{
	/* A name too long for a line would make the whole file unreadable. */
	if (symbol_cache_get(cache, address) == name || strlen(name) > CURSOR_LINE_LIMIT_BYTES / 2)
		return;
	g_hash_table_insert(cache->contents.names, GSIZE_TO_POINTER(address), (char *)name);
	cache->changed = true;
}

static void merge_saved_names(symbol_cache *cache)
{
	cache_contents saved = read_contents(cache);
	GHashTableIter next;
	void *key, *name;
	g_hash_table_iter_init(&next, saved.names);
	bool is_as_good = saved.origin == CACHE_OURS || saved.origin == cache->contents.origin;
	while (is_as_good && g_hash_table_iter_next(&next, &key, &name)) {
		const char *own = g_hash_table_lookup(cache->contents.names, key);
		if (!own || (saved.origin == CACHE_OURS && name_is_placeholder(own) &&
			     !name_is_placeholder(name)))
			g_hash_table_insert(cache->contents.names, key, name);
	}
	cache_contents_clear(&saved);
}

static int compare_keys(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t) * (void *const *)left, b = (uintptr_t) * (void *const *)right;
	return (a > b) - (a < b);
}

static bool write_files(const symbol_cache *cache, GError **error)
{
	GHashTable *names = cache->contents.names;
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned count;
	g_autofree void **keys = g_hash_table_get_keys_as_array(names, &count);
	qsort(keys, count, sizeof(*keys), compare_keys);
	for (size_t i = 0; i < count; i++) {
		char address[20];
		g_snprintf(address, sizeof(address), "%" PRIxPTR " ", (uintptr_t)keys[i]);
		g_string_append(text, address);
		g_string_append(text, g_hash_table_lookup(names, keys[i]));
		g_string_append_c(text, '\n');
	}
	g_autofree char *id =
		g_strdup_printf("run %s\nsum %" PRIx64 "\n", cache->run_identity, checksum(names));
	/* The id first: our names must never be found without one. */
	return saving_check_room(cache->path, strlen(id) + text->len, error) &&
	       (cache->contents.origin == CACHE_SUPPLIED ||
		file_replace(cache->id_path, id, strlen(id), error)) &&
	       file_replace(cache->path, text->str, text->len, error);
}

void symbol_cache_save(symbol_cache *cache)
{
	if (!cache->changed || cache->unwritable)
		return;
	cache->changed = false;

	g_autoptr(GError) error = NULL;
	g_auto(folder_lock) lock = folder_lock_take(cache->folder, LOCK_EX);
	merge_saved_names(cache);
	cache->unwritable = !write_files(cache, &error);
	if (error)
		g_message("%s: names are not cached: %s", cache->path,
			  access(cache->folder, W_OK) != 0 ? g_strerror(errno) : error->message);
}
