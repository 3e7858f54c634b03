#include "heap/image/workspace.h"

#include "base/files.h"
#include "capture/proc/cgroup.h"
#include "capture/proc/lines.h"
#include "capture/sys/system.h"
#include "capture/write/run_files.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>

enum {
	/* A larger copy is kept in a file, whose pages the kernel can take back. */
	ANONYMOUS_COPY_BYTES = 64 << 20,
	/* For the command's other needs. */
	RESERVED_BYTES = 6 << 20,
	LEAST_WINDOW_BYTES = 1 << 20,
	STEPS_PER_CHECK = 128,
	HUGE_PAGE_BYTES = 2 << 20,
};

typedef struct {
	void *memory;
	size_t size_bytes;
	bool is_spilled; /* It is in the file because there was no room for it in memory. */
	off_t offset;    /* In the file, or -1. */
} lot;

struct workspace {
	char *folder;
	uint64_t left_bytes;   /* Of the memory that may be taken. */
	uint64_t window_bytes; /* How much of the spilled tables may be in memory besides. */
	int file;              /* -1 until it is needed. */
	off_t file_bytes;
	GArray *lots;
	bool has_spilled;
	unsigned steps;
	long faults_at_release;
};

static uint64_t free_memory_bytes(void)
{
	char text[512];
	lines_read_start(AT_FDCWD, "/proc", "meminfo", text, sizeof(text));
	const char *line = strstr(text, "MemAvailable:");
	uint64_t free_bytes =
		line ? g_ascii_strtoull(strchr(line, ':') + 1, NULL, 10) * 1024 : UINT64_MAX;

	cgroup group;
	cgroup_account account;
	cgroup_find(AT_FDCWD, "/proc/self", CGROUP_MEMORY, &group);
	uint64_t limit = smaller(group.limit ?: UINT64_MAX, group.high ?: UINT64_MAX);
	if (cgroup_read_account(&group, cgroup_tightest_folder(&group), &account))
		free_bytes = smaller(free_bytes, limit - smaller(limit, account.working_set));
	return free_bytes;
}

workspace *workspace_new(const char *folder)
{
	uint64_t free_bytes = free_memory_bytes();
	uint64_t allowed_bytes = (free_bytes - smaller(free_bytes, RESERVED_BYTES)) / 2;
	workspace *room = g_new(workspace, 1);
	*room = (workspace){ g_strdup(folder), allowed_bytes / 2,
			     larger(allowed_bytes / 2, LEAST_WINDOW_BYTES), .file = -1,
			     .lots = g_array_new(FALSE, FALSE, sizeof(lot)) };
	return room;
}

void workspace_free(workspace *room)
{
	if (!room)
		return;
	for (size_t i = 0; i < room->lots->len; i++)
		munmap(g_array_index(room->lots, lot, i).memory,
		       g_array_index(room->lots, lot, i).size_bytes);
	system_close(room->file);
	g_array_unref(room->lots);
	g_free(room->folder);
	g_free(room);
}

/* The pages of a file in tmpfs are memory like any other. */
static void open_file(workspace *room, size_t size_bytes)
{
	const char *folders[] = { g_getenv("TMPDIR"), "/var/tmp", "/tmp", room->folder };
	for (size_t i = 0; room->file < 0 && i < G_N_ELEMENTS(folders); i++) {
		struct statfs system;
		if (!folders[i] || statfs(folders[i], &system) != 0 ||
		    system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC)
			continue;
		int file = system_open(AT_FDCWD, folders[i], O_TMPFILE | O_RDWR | O_EXCL);
		if (file >= 0 && run_folder_has_room(file, size_bytes))
			room->file = file;
		else
			system_close(file);
	}
}

static void *keep(workspace *room, lot taken)
{
	if (taken.memory == MAP_FAILED)
		return NULL;
	madvise(taken.memory, taken.size_bytes, MADV_DONTDUMP);
	g_array_append_val(room->lots, taken);
	if (!taken.is_spilled)
		room->left_bytes -= smaller(room->left_bytes, taken.size_bytes);
	return taken.memory;
}

static void *take_anonymous(workspace *room, size_t size_bytes)
{
	void *memory =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory != MAP_FAILED && size_bytes >= (size_t)4 * HUGE_PAGE_BYTES)
		madvise(memory, size_bytes, MADV_HUGEPAGE);
	return keep(room, (lot){ memory, size_bytes, .offset = -1 });
}

/* The space is allocated first, since a write to a mapping on a full disk would be a SIGBUS. */
static void *take_from_file(workspace *room, size_t size_bytes, bool is_spilled)
{
	g_auto(file_size_guard) guard = file_size_guard_begin();
	open_file(room, size_bytes);
	off_t offset = room->file_bytes;
	if (room->file < 0 || !run_folder_has_room(room->file, size_bytes) ||
	    fallocate(room->file, 0, offset, (off_t)size_bytes) != 0)
		return NULL;
	room->file_bytes += (off_t)size_bytes;
	void *memory =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, room->file, offset);
	/* Reading ahead would bring in more pages than workspace_step() counts. */
	if (memory != MAP_FAILED)
		madvise(memory, size_bytes, is_spilled ? MADV_RANDOM : MADV_HUGEPAGE);
	room->has_spilled |= is_spilled;
	return keep(room, (lot){ memory, size_bytes, is_spilled, offset });
}

void *workspace_take(workspace *room, size_t size_bytes)
{
	size_bytes = page_ceiling(size_bytes ?: 1);
	return size_bytes <= room->left_bytes ? take_anonymous(room, size_bytes)
					      : take_from_file(room, size_bytes, true);
}

bool workspace_reserve(workspace *room, uint64_t size_bytes)
{
	if (size_bytes > room->left_bytes)
		return false;
	room->left_bytes -= size_bytes;
	return true;
}

void *workspace_take_copy(workspace *room, size_t size_bytes)
{
	size_bytes = page_ceiling(size_bytes ?: 1);
	/* Tables take up to half as much again. If they fit too, the window is not needed. */
	uint64_t needed_bytes = size_bytes + size_bytes / 2;
	if (needed_bytes > room->left_bytes + room->window_bytes)
		return NULL;
	uint64_t borrowed_bytes = needed_bytes - smaller(needed_bytes, room->left_bytes);
	room->left_bytes += borrowed_bytes;
	room->window_bytes = larger(room->window_bytes - borrowed_bytes, LEAST_WINDOW_BYTES);

	char *copy =
		size_bytes > ANONYMOUS_COPY_BYTES ? take_from_file(room, size_bytes, false) : NULL;
	copy = copy ?: take_anonymous(room, size_bytes);
	for (size_t offset = 0; copy && offset < size_bytes; offset += page_size())
		((volatile char *)copy)[offset] = 0;
	return copy;
}

void workspace_give(workspace *room, void *memory)
{
	for (size_t i = 0; memory && i < room->lots->len; i++) {
		lot given = g_array_index(room->lots, lot, i);
		if (given.memory != memory)
			continue;
		munmap(memory, given.size_bytes);
		if (given.offset >= 0)
			fallocate(room->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  given.offset, (off_t)given.size_bytes);
		room->left_bytes += given.is_spilled ? 0 : given.size_bytes;
		g_array_remove_index_fast(room->lots, i);
		return;
	}
}

static long count_faults(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Each page that has come into memory since the last release has cost a fault. */
void workspace_step(workspace *room)
{
	if (!room->has_spilled || ++room->steps % STEPS_PER_CHECK ||
	    (count_faults() - room->faults_at_release) * page_size() < room->window_bytes)
		return;
	for (size_t i = 0; i < room->lots->len; i++)
		if (g_array_index(room->lots, lot, i).is_spilled)
			madvise(g_array_index(room->lots, lot, i).memory,
				g_array_index(room->lots, lot, i).size_bytes, MADV_DONTNEED);
	sync_file_range(room->file, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT);
	posix_fadvise(room->file, 0, 0, POSIX_FADV_DONTNEED);
	room->faults_at_release = count_faults();
}
