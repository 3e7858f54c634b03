#include "base/authors.h"

typedef struct {
	GArray *users; /* Of file_user. */
	bool has_uninvited;
} authors;

static GMutex lock;
static GHashTable *by_prefix;

static authors *find(const char *prefix)
{
	return by_prefix ? g_hash_table_lookup(by_prefix, prefix) : NULL;
}

static void add(const char *prefix, file_user user, bool is_invited)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	if (!by_prefix)
		by_prefix = g_hash_table_new(g_str_hash, g_str_equal);
	authors *known = find(prefix);
	if (!known) {
		known = g_new0(authors, 1);
		known->users = g_array_new(FALSE, FALSE, sizeof(file_user));
		g_hash_table_insert(by_prefix, g_strdup(prefix), known);
	}
	known->has_uninvited |= !is_invited;
	for (size_t i = 0; i < known->users->len; i++)
		if (g_array_index(known->users, file_user, i).uid == user.uid)
			return;
	g_array_append_val(known->users, user);
}

static void add_to_prefixes(const char *path, file_user user, bool is_invited)
{
	add(AUTHORS_OF_ALL, user, false);
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	for (const char *end = name + strlen(name); end; end = memrchr(name, '.', end - name)) {
		g_autofree char *prefix = g_strndup(path, end - path);
		add(prefix, user, is_invited);
	}
}

static bool is_in_own_subfolder(const char *path, uid_t uid, const path_trail *trail)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(folder);
	g_autofree char *wanted = g_strdup_printf("uid-%u", uid);
	return !trail->has_chooser && g_str_equal(name, wanted) && trail->folder.st_uid == uid &&
	       !user_is_other(trail->above.st_uid) && !(trail->above.st_mode & (S_IWGRP | S_IWOTH));
}

void authors_note(const char *path, int fd, const path_trail *trail)
{
	struct stat file;
	if (fstat(fd, &file) == 0 && user_is_other(file.st_uid))
		add_to_prefixes(path, user_of(&file),
				is_in_own_subfolder(path, file.st_uid, trail));
	if (trail->has_chooser)
		add_to_prefixes(path, trail->chooser, false);
	if (user_is_other(trail->folder.st_uid))
		add(AUTHORS_OF_ALL, user_of(&trail->folder), false);
}

GArray *authors_of(const char *prefix)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	const authors *known = find(prefix);
	return known ? g_array_copy(known->users) : g_array_new(FALSE, FALSE, sizeof(file_user));
}

bool authors_were_invited(const char *prefix)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	const authors *known = find(prefix);
	return !known || !known->has_uninvited;
}
