#include "symbols/elf/deleted.h"

#include "base/authors.h"
#include "base/files.h"
#include "run/parse/maps.h"
#include "symbols/elf/loaded_image.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED_MARK " (deleted)"

static void deleted_file_free(void *element)
{
	deleted_file *file = element;
	if (file->fd >= 0)
		close(file->fd);
	g_free(file->path);
	g_free(file);
}

GPtrArray *deleted_files_new(void)
{
	return g_ptr_array_new_with_free_func(deleted_file_free);
}

/* Opens one of /proc's links, if it leads to the file that a maps line names. */
static int open_link(const char *link, const maps_line *line)
{
	g_autofree char *target = g_file_read_link(link, NULL);
	struct stat status;
	bool is_same = target && slice_is(line->path, target) && stat(link, &status) == 0 &&
		       status.st_ino == line->inode;
	return is_same ? file_open_regular(NULL, link) : -1;
}

static int open_mapped_file(uint64_t pid, const maps_line *line)
{
	g_autofree char *mapping = g_strdup_printf(
		"/proc/%" PRIu64 "/map_files/%" PRIx64 "-%" PRIx64, pid, line->start, line->end);
	g_autofree char *program = g_strdup_printf("/proc/%" PRIu64 "/exe", pid);
	int fd = file_open_regular(NULL, mapping);
	if (fd < 0)
		fd = open_link(program, line);

	g_autofree char *folder = g_strdup_printf("/proc/%" PRIu64 "/fd", pid);
	g_autoptr(GDir) descriptors = fd < 0 ? g_dir_open(folder, 0, NULL) : NULL;
	for (const char *name; fd < 0 && descriptors && (name = g_dir_read_name(descriptors));) {
		g_autofree char *link = g_build_filename(folder, name, NULL);
		fd = open_link(link, line);
	}
	return fd;
}

/* first is the mapping of the file's start. */
static int open_binary(uint64_t pid, const maps_line *first)
{
	int fd = open_mapped_file(pid, first);
	if (fd < 0)
		return loaded_image_copy(pid, first->start);
	/* A JIT's code may be in a large deleted file too, whose memory we must not keep alive. */
	char magic[SELFMAG];
	if (pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
		return fd;
	close(fd);
	return -1;
}

static void add_file(GPtrArray *files, uint64_t pid, const maps_line *first, slice path)
{
	for (size_t i = 0; i < files->len; i++) {
		const deleted_file *known = files->pdata[i];
		if (known->inode == first->inode && slice_is(path, known->path))
			return;
	}
	deleted_file added = { slice_copy(path), first->inode, open_binary(pid, first) };
	g_ptr_array_add(files, g_memdup2(&added, sizeof(added)));
}

static bool is_process_of_authors(const char *named_by, uint64_t pid)
{
	g_autoptr(GArray) users = authors_of(named_by);
	g_autofree char *folder = g_strdup_printf("/proc/%" PRIu64, pid);
	struct stat process;
	return users->len == 0 || (users->len == 1 && stat(folder, &process) == 0 &&
				   process.st_uid == g_array_index(users, file_user, 0).uid);
}

void deleted_files_add(GPtrArray *files, const char *named_by, uint64_t pid, const char *only_path)
{
	if (named_by && !is_process_of_authors(named_by, pid))
		return;
	g_autofree char *maps_path = g_strdup_printf("/proc/%" PRIu64 "/maps", pid);
	g_autofree char *maps = NULL;
	/* The id of a process that has ended may be a stranger's by now. */
	if (!g_file_get_contents(maps_path, &maps, NULL, NULL) || !strstr(maps, "/libdmprof"))
		return;

	const size_t mark_length = strlen(DELETED_MARK);
	maps_line line, first = { 0 };
	for (cursor at = cursor_over_text(maps_path, maps); cursor_next_line(&at);) {
		if (!maps_read_range(&at, &line, NULL) || !maps_read_details(&at, &line, NULL) ||
		    line.path.length <= mark_length)
			continue;
		slice path = { line.path.start, line.path.length - mark_length };
		if (memcmp(path.start + path.length, DELETED_MARK, mark_length) != 0 ||
		    (only_path && !slice_is(path, only_path)))
			continue;
		/*
		 * lld and mold map the file's first page once for each segment that starts in it.
		 */
		if (line.file_offset == 0 && (!first.end || line.inode != first.inode))
			first = line;
		if (line.permissions.start[2] == 'x' && first.end && line.inode == first.inode)
			add_file(files, pid, &first, path);
	}
}
