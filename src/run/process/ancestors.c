#include "run/process/ancestors.h"

#include "base/error.h"
#include "base/files.h"
#include "run/process/merged.h"

/* Thinning leaves no longer gap than this in the numbers of a run that anyone would wait for. */
#define GAP_LIMIT (1 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(process, process_free)

typedef struct {
	const char *suffix;
	ancestors_parser *parse;
	void *target;
} reading;

/*
 * Returns the head of the parent's first dump, which thinning keeps, if the run is the right one.
 */
static dump *load_first_head(const process *parent, const dump_parent *wanted)
{
	g_autofree char *plain = process_numbered_path(parent, 1, "heap");
	g_autofree char *path = file_or_gzipped(plain);
	g_autoptr(dump) head = dump_load(path, DUMP_HEAD, NULL);
	return head && g_strcmp0(head->meta.run_id, wanted->run_id) == 0 ? g_steal_pointer(&head)
									 : NULL;
}

/*
 * Lists the folders that the parent's files may be in, each ending with a slash. Either process may
 * since have become another user, and moved to that user's subfolder.
 */
static GPtrArray *list_other_folders(const char *folder)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *name = g_path_get_basename(folder);
	g_autofree char *top = g_str_has_prefix(name, FORMAT_USER_FOLDER_PREFIX)
				       ? g_path_get_dirname(folder)
				       : g_strdup(folder);
	g_ptr_array_add(all, g_build_filename(top, "/", NULL));
	g_autoptr(GDir) listing = g_dir_open(top, 0, NULL);
	for (const char *entry; listing && (entry = g_dir_read_name(listing));)
		if (g_str_has_prefix(entry, FORMAT_USER_FOLDER_PREFIX))
			g_ptr_array_add(all, g_build_filename(top, entry, "/", NULL));
	return all;
}

static process *find_parent(const process *child, const dump_parent *wanted, dump **head)
{
	slice label = { wanted->label, strlen(wanted->label) };
	g_autofree char *folder = g_path_get_dirname(child->prefix);
	/* The folder is spelt as the child's is, since pinned files are known by their paths. */
	const char *slash = strrchr(child->prefix, '/');
	g_autofree char *own = g_strndup(child->prefix, slash ? slash + 1 - child->prefix : 0);
	process *parent = process_new(own, label);
	if ((*head = load_first_head(parent, wanted)))
		return parent;
	g_autoptr(GPtrArray) others = list_other_folders(folder);
	for (size_t i = 0; i < others->len; i++) {
		process_free(parent);
		parent = process_new(others->pdata[i], label);
		if ((*head = load_first_head(parent, wanted)))
			return parent;
	}
	process_free(parent);
	return NULL;
}

/* A file that thinning removes is part of a later one, so going upwards misses nothing. */
static bool read_own_files(const process *parent, uint64_t last_number, const reading *how,
			   GError **error)
{
	for (uint64_t first_unread = 1, number = 1; first_unread <= last_number; number++) {
		g_autofree char *plain = process_numbered_path(parent, number, how->suffix);
		g_autofree char *path = file_or_gzipped(plain);
		g_autoptr(GError) cause = NULL;
		g_autoptr(GBytes) contents = file_read(path, &cause);
		if (!contents && file_exists(path)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		if (!contents && number - first_unread < GAP_LIMIT && merged_run_is_thinned(parent))
			continue;
		if (!contents) {
			g_autofree char *first =
				process_numbered_path(parent, first_unread, how->suffix);
			g_set_error(error, DMPROF_ERROR, ERROR_EMPTY, "%s is missing", first);
			return false;
		}
		g_autoptr(GBytes) unread = merged_parts_from(contents, first_unread);
		g_autoptr(GBytes) wanted = number <= last_number
						   ? g_bytes_ref(unread)
						   : merged_parts_until(unread, last_number);
		if (g_bytes_get_size(wanted) &&
		    !how->parse(how->target, cursor_over(path, wanted), error))
			return false;
		first_unread = number + 1;
	}
	return true;
}

static bool read_from(const process *child, const dump_parent *wanted, unsigned generation,
		      const reading *how, GError **error)
{
	if (!wanted->label)
		return true;
	g_autoptr(dump) head = NULL;
	g_autoptr(process) parent =
		generation < FORMAT_GENERATION_LIMIT ? find_parent(child, wanted, &head) : NULL;
	if (!parent) {
		g_set_error(error, DMPROF_ERROR, ERROR_EMPTY,
			    "%s was forked from %s, whose files are missing or cannot be read",
			    child->prefix, wanted->label);
		return false;
	}
	return read_from(parent, &head->meta.inherits, generation + 1, how, error) &&
	       read_own_files(parent, wanted->dump_number, how, error);
}

bool ancestors_read(const process *found, const dump_meta *meta, const char *suffix,
		    ancestors_parser *parse, void *target, GError **error)
{
	return read_from(found, &meta->inherits, 1, &(reading){ suffix, parse, target }, error);
}
