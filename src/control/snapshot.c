#include "control/snapshot.h"

#include "base/error.h"
#include "capture/dump_text.h"
#include "capture/proc_stat.h"
#include "capture/run_files.h"
#include "capture/sys/system.h"
#include "control/recording.h"

#include <string.h>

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

static int read_address_space(address_space *space, int proc, pid_t pid)
{
	address_space_target target = { .proc = proc };
	g_snprintf(target.process, sizeof(target.process), "%d", pid);
	int error = read_mappings(space, &target, pid);
	if (error)
		return error;

	g_autofree char *pagemap = g_strdup_printf("%s/pagemap", target.thread);
	space->target.pagemap = system_open(proc, pagemap, O_RDONLY);
	address_space_read_residency(space);
	address_space_partition(space);
	system_close(space->target.pagemap);

	return space->ran_out ? ENOMEM : 0;
}

static const char *allocator_of(const address_space *space)
{
	static const char *const names[] = { "jemalloc", "tcmalloc", "mimalloc" };
	const char *found = "other";
	for (size_t i = 0; i < space->mappings.count; i++) {
		const char *path = address_space_text(space, space->mappings.items[i].path);
		const char *library = g_strrstr(path, "/lib");
		for (size_t name = 0; library && name < G_N_ELEMENTS(names); name++)
			if (g_str_has_prefix(library + strlen("/lib"), names[name]))
				return names[name];
		if (g_str_has_suffix(path, "/libc.so.6"))
			found = "glibc";
	}
	return found;
}

static size_t read_entry(const address_space *space, const char *name, char *text, size_t size)
{
	g_autofree char *path = g_strdup_printf("%s/%s", space->target.thread, name);
	return system_read_text(space->target.proc, path, text, size);
}

static void read_parent_and_age(const address_space *space, dump_facts *facts)
{
	proc_stat stat;
	struct timespec now;
	if (!proc_stat_read(space->target.proc, space->target.process, &stat) ||
	    clock_gettime(CLOCK_BOOTTIME, &now) != 0)
		return;
	facts->parent_pid = stat.parent;
	uint64_t start = stat.start_ticks * (1000000000 / sysconf(_SC_CLK_TCK));
	facts->age_nanoseconds =
		larger(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, start) - start;
}

typedef struct {
	const address_space *space;
	const dump_facts *facts;
} snapshot;

static void write_heap(output *out, const void *data)
{
	const snapshot *taken = data;
	dump_write_meta(out, taken->facts, taken->space, NULL, 0);
	dump_write_memory(out, taken->space, NULL, 0);
}

static char *write_run(const address_space *space, pid_t pid, const char *folder, GError **error)
{
	char command_line[4096], name[64];
	dump_join_arguments(command_line,
			    read_entry(space, "cmdline", command_line, sizeof(command_line)));
	read_entry(space, "comm", name, sizeof(name));
	dump_facts facts = {
		.unix_milliseconds = dump_unix_milliseconds(),
		.run_id = dump_new_run_id(),
		.pid = pid,
		.reason = "snapshot",
		.command_line = command_line,
		.allocator = allocator_of(space),
		.coverage = "none",
	};
	read_parent_and_age(space, &facts);

	run_files files = { .folder = run_folder_open(folder), .run_id = facts.run_id };
	dump_write_maps(run_files_begin(&files), space);
	int cause = run_files_finish(&files);
	if (!cause)
		cause = run_files_reserve(&files, g_strdelimit(g_strchomp(name), "/", '_'), pid,
					  "maps");
	dump_writers writers = { .heap = write_heap, .data = &(snapshot){ space, &facts } };
	if (!cause)
		cause = run_files_write_dump(&files, 1, &writers, facts.unix_milliseconds);
	system_close(files.folder);
	if (cause) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", folder, g_strerror(cause));
		return NULL;
	}
	char file[RUN_FILE_BYTES];
	run_files_name(&files, 1, "heap", file);
	return g_build_filename(folder, file, NULL);
}

char *snapshot_take(pid_t pid, const char *folder, GError **error)
{
	static address_space space;
	int proc = system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY);
	int cause = proc < 0 ? -proc : read_address_space(&space, proc, pid);
	char *path = NULL;
	if (cause)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "process %d: %s", pid,
			    g_strerror(cause));
	else if (recording_make_folder(folder, error))
		path = write_run(&space, pid, folder, error);
	system_close(proc);
	return path;
}
