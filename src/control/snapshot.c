#include "control/snapshot.h"

#include "base/error.h"
#include "capture/arenas/free_memory.h"
#include "capture/proc/lines.h"
#include "capture/proc/proc_stat.h"
#include "capture/sys/system.h"
#include "capture/write/dump_text.h"
#include "capture/write/run_files.h"
#include "control/recording.h"
#include "control/snapshot_dump.h"
#include "format/allocators.h"
#include "format/format.h"
#include "heap/image/live.h"

#include <string.h>
#include <sys/file.h>

/* These bound a snapshot of a heap with many millions of scattered free chunks to some seconds. */
enum {
	FREE_CHUNK_READS = 1 << 23,
	HOLE_READS = 1 << 19
};

static bool may_read_free_chunks(uint64_t reads_so_far)
{
	return reads_so_far < FREE_CHUNK_READS;
}

/* The main thread may have ended, and then has no mappings to show. */
static int read_mappings(address_space *space, address_space_target *target, pid_t pid)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
	int error = ESRCH;
	for (const char *tid; error == ESRCH && listing && (tid = g_dir_read_name(listing));) {
		g_strlcpy(target->thread, tid, sizeof(target->thread));
		error = address_space_read_mappings(space, target);
	}
	return error;
}

static int read_address_space(address_space *space, int proc, pid_t pid, bool reads_heap)
{
	address_space_target target = { .proc = proc, .pagemap = -1 };
	g_snprintf(target.process, sizeof(target.process), "%d", pid);
	int error = read_mappings(space, &target, pid);
	if (error)
		return error;

	g_autofree char *pagemap = g_strdup_printf("%s/pagemap", target.thread);
	space->target.pagemap = system_open(proc, pagemap, O_RDONLY);
	address_space_read_residency(space);
	address_space_partition(space);
	static free_memory_scratch scratch;
	(reads_heap ? free_memory_find_tops : free_memory_find)(
		space, &scratch, (free_memory_budget){ may_read_free_chunks, HOLE_READS });

	return space->ran_out ? ENOMEM : 0;
}

const char *snapshot_allocator(const address_space *space)
{
	const char *found = "other";
	for (size_t i = 0; i < space->mappings.count; i++) {
		const char *path = address_space_text(space, space->mappings.items[i].path);
		const char *library = g_strrstr(path, "/lib");
		for (size_t name = 0; library && name < FAMILY_COUNT; name++)
			if (g_str_has_prefix(library + strlen("/lib"),
					     allocator_families[name].name))
				return allocator_families[name].name;
		if (g_str_has_suffix(path, "/libc.so.6"))
			found = "glibc";
	}
	return found;
}

/* Returns a run id that is the same for every snapshot of one process, and for no other process. */
static uint64_t identify(int proc, pid_t pid, const proc_stat *stat)
{
	char boot_id[48];
	system_read_text(proc, "sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
	g_autofree char *identity =
		g_strdup_printf("%s %d %" G_GUINT64_FORMAT, boot_id, pid, stat->start_ticks);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
	digest[16] = '\0';
	return g_ascii_strtoull(digest, NULL, 16);
}

static uint64_t age_of(const proc_stat *stat)
{
	struct timespec now = { 0 };
	clock_gettime(CLOCK_BOOTTIME, &now);
	uint64_t start = stat->start_ticks * (1000000000 / sysconf(_SC_CLK_TCK));
	return larger(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, start) - start;
}

static bool is_of_run(int folder, const char *name, uint64_t run_id)
{
	static char start[32 * 1024];
	g_autofree char *line = g_strdup_printf("\nRunID: %016" G_GINT64_MODIFIER "x\n", run_id);
	int fd = system_open(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
	ssize_t length = read(fd, start, sizeof(start));
	system_close(fd);
	return length > 0 && memmem(start, length, line, strlen(line));
}

/*
 * Returns the number of the process's last snapshot in the folder, and sets the prefix; or returns
 * 0.
 */
static uint32_t find_series(run_files *files, const char *folder, const dump_facts *facts)
{
	g_autofree char *pattern = g_strdup_printf("^(.*\\.%d)\\.([0-9]{4,9})\\.heap$", facts->pid);
	g_autoptr(GRegex) dump_name = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	uint32_t last = 0;
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autoptr(GMatchInfo) match = NULL;
		if (!g_str_has_suffix(name, ".heap") || !g_regex_match(dump_name, name, 0, &match))
			continue;
		g_autofree char *prefix = g_match_info_fetch(match, 1),
				*digits = g_match_info_fetch(match, 2);
		uint32_t number = (uint32_t)g_ascii_strtoull(digits, NULL, 10);
		if (number > last && is_of_run(files->folder, name, facts->run_id)) {
			last = number;
			g_strlcpy(files->prefix, prefix, sizeof(files->prefix));
		}
	}
	return last;
}

static int reserve(run_files *files, pid_t pid, const char *known_name, const char *extension)
{
	g_autofree char *process = g_strdup_printf("/proc/%d", pid);
	char name[64];
	if (known_name)
		g_strlcpy(name, known_name, sizeof(name));
	else
		lines_read_start(AT_FDCWD, process, "comm", name, sizeof(name));
	int error = run_files_finish(files);
	return error ? error
		     : run_files_reserve(files, g_strdelimit(g_strchomp(name), "/", '_'), pid,
					 extension);
}

static void write_buckets(output *out, const void *taken)
{
	go_heap_write_buckets(out, ((const snapshot *)taken)->go);
}

static void write_names(output *out, const void *taken)
{
	go_heap_write_names(out, ((const snapshot *)taken)->go);
}

static void write_heap(output *out, const void *data)
{
	const snapshot *taken = data;
	const bucket_row *blocks = taken->heap ? heap_survey_row(taken->heap) : NULL;
	size_t row_count = blocks && blocks->virtual_bytes;
	dump_write_meta(out, taken->facts, taken->space, blocks, row_count);
	if (taken->heap)
		heap_survey_write_meta(out, taken->heap);
	if (taken->core)
		output_text_line(out, "Core: ", taken->core);
	go_heap_write_meta(out, taken->go);
	dump_write_memory(out, taken->space, blocks, row_count);
	go_heap_write(out, taken->go);
	if (taken->heap)
		heap_survey_write_graph(out, taken->heap);
	dump_write_open_files(out, &taken->facts->kernel->files, taken->space);
}

char *snapshot_write(const snapshot *taken, const char *folder, GError **error)
{
	run_files files = { .folder = run_folder_open(folder), .run_id = dump_new_run_id() };
	/* Another snapshot must not take the same number meanwhile. */
	int lock = system_open(files.folder, ".", O_RDONLY | O_DIRECTORY);
	flock(lock, LOCK_EX);
	uint32_t number = find_series(&files, folder, taken->facts) + 1;
	int cause = number > 1 ? run_files_update_maps(&files, taken->space) : 0;
	if (number == 1) {
		dump_write_maps(run_files_begin(&files), taken->space);
		cause = reserve(&files, taken->facts->pid, taken->name, "maps");
	}
	if (!cause)
		cause = run_files_write_dump(
			&files, number,
			&(dump_writers){ NULL, write_buckets, write_names, write_heap, taken },
			taken->facts->unix_milliseconds);
	system_close(lock);
	system_close(files.folder);
	if (cause) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", folder, g_strerror(cause));
		return NULL;
	}
	char file[RUN_FILE_BYTES];
	run_files_name(&files, number, "heap", file);
	return g_build_filename(folder, file, NULL);
}

void snapshot_warn(const heap_survey *survey, address_space *space, const char *name)
{
	if (!heap_survey_trouble(survey))
		return;
	space->warning = heap_survey_trouble(survey);
	g_warning("%s: %s", name, space->warning);
}

static heap_survey *survey_space(address_space *space, const heap_hints *hints, uint64_t max_pause,
				 const char *folder, GError **error)
{
	g_autofree char *name = g_strconcat("process ", space->target.process, NULL);
	uint64_t thread_top_bytes = space->heap_free.thread_top_bytes;
	heap_image *image = live_image_take(space, max_pause, folder, error);
	space->heap_free.thread_top_bytes = thread_top_bytes;
	heap_survey *survey = image ? heap_survey_make(image, hints, name, error) : NULL;
	if (survey && !hints->skipped)
		snapshot_warn(survey, space, name);
	return survey;
}

heap_survey *snapshot_survey_process(pid_t pid, const heap_hints *hints, uint64_t max_pause,
				     const char *folder, GError **error)
{
	static address_space space = { .target.pagemap = -1 };
	int proc = system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY);
	int cause = proc < 0 ? -proc : read_address_space(&space, proc, pid, true);
	if (cause)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "process %d: %s", pid,
			    g_strerror(cause));
	heap_survey *survey = cause ? NULL : survey_space(&space, hints, max_pause, folder, error);
	system_close(space.target.pagemap);
	space.target.pagemap = -1;
	system_close(proc);
	return survey;
}

static char *describe_and_write(address_space *space, pid_t pid, const snapshot_round *round,
				const heap_survey *heap, const go_heap *go, GError **error)
{
	static kernel_facts kernel;
	kernel_facts_read(&kernel, space);
	proc_stat stat;
	proc_stat_read(space->target.proc, space->target.process, &stat);
	dump_facts facts = {
		.unix_milliseconds = dump_unix_milliseconds(),
		.age_nanoseconds = age_of(&stat),
		.clock = dump_clock(),
		.highest_rss_bytes =
			proc_status_bytes(space->target.proc, space->target.thread, "VmHWM:"),
		.round = round->round,
		.account = round->account,
		.run_id = identify(space->target.proc, pid, &stat),
		.pid = pid,
		.parent_pid = stat.parent,
		.kernel = &kernel,
		.reason = "snapshot",
		.command_line = kernel.title,
		.allocator = snapshot_allocator(space),
		.coverage = "none",
	};
	return snapshot_write(&(snapshot){ space, &facts, .heap = heap, .go = go }, round->folder,
			      error);
}

char *snapshot_take(pid_t pid, const snapshot_round *round, bool *has_ended, GError **error)
{
	static address_space space = { .target.pagemap = -1 };
	int proc = system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY);
	int cause = proc < 0 ? -proc : read_address_space(&space, proc, pid, round->reads_heap);
	g_autoptr(GError) failure = NULL;
	g_autoptr(heap_survey) heap =
		!cause && round->reads_heap
			? survey_space(&space,
				       &(heap_hints){ .allocator = snapshot_allocator(&space),
						      .takes_samples = round->takes_samples },
				       round->max_pause, round->folder, &failure)
			: NULL;
	static go_heap go;
	proc_stat stat;
	if (!cause && proc_stat_read(proc, space.target.process, &stat))
		go_heap_read(&go, &space, identify(proc, pid, &stat) + g_str_hash(round->folder));
	else
		cause = cause ?: ESRCH;
	system_close(space.target.pagemap);
	space.target.pagemap = -1;
	/* A process that ends while it is being read would seem to have shrunk. */
	char statm[2] = "";
	if (!cause &&
	    (!lines_read_start(proc, space.target.thread, "statm", statm, sizeof(statm)) ||
	     statm[0] == '0'))
		cause = ESRCH;
	*has_ended = cause == ESRCH || cause == ENOENT;
	char *path = NULL;
	if (cause)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "process %d: %s", pid,
			    g_strerror(*has_ended ? ESRCH : cause));
	else if (failure)
		g_propagate_error(error, g_steal_pointer(&failure));
	else if (recording_make_folder(round->folder, error))
		path = describe_and_write(&space, pid, round, heap, &go, error);
	if (!path)
		go_heap_take_back(&go);
	system_close(proc);
	return path;
}

void snapshot_note_missing(pid_t pid, const char *folder, const char *cause)
{
	run_files files = { .folder = run_folder_open(folder), .run_id = dump_new_run_id() };
	output *out = run_files_begin(&files);
	output_format(out, FORMAT_STATUS_HEADER " %d\nEnding: stopped\nPid: %d\n", FORMAT_VERSION,
		      pid);
	output_text_line(out, "Cause: ", cause);
	output_format(out, "end\n");
	reserve(&files, pid, NULL, "status");
	system_close(files.folder);
}
