#include "symbols/elf/build_id_index.h"

#include "symbols/elf/elf_file.h"

#include <fts.h>

static void add_file(GHashTable *index, const char *path)
{
	g_autoptr(elf_file) file = elf_file_open(NULL, path);
	if (!file || !file->build_id)
		return;
	GPtrArray *paths = g_hash_table_lookup(index, file->build_id);
	if (!paths) {
		paths = g_ptr_array_new();
		g_hash_table_insert(index, g_strdup(file->build_id), paths);
	}
	g_ptr_array_insert(paths, elf_file_has_dwarf(file) ? 0 : -1, g_strdup(path));
}

static GHashTable *index_folder(const char *folder)
{
	GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
	FTS *walk = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk)
		return index;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			add_file(index, entry->fts_path);
	fts_close(walk);
	return index;
}

const GPtrArray *build_id_index_find(const char *folder, const char *build_id)
{
	static GHashTable *indexes;
	if (!indexes)
		indexes = g_hash_table_new(g_str_hash, g_str_equal);
	if (!g_hash_table_contains(indexes, folder))
		g_hash_table_insert(indexes, g_strdup(folder), index_folder(folder));
	return g_hash_table_lookup(g_hash_table_lookup(indexes, folder), build_id);
}
