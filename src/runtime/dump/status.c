#include "runtime/dump/status.h"

#include "capture/proc/proc_stat.h"
#include "capture/write/dump_text.h"
#include "format/format.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/dump/reaped.h"

#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/uio.h>

/* An escape makes one byte four, so the texts are cut to fit the file whatever they hold. */
enum {
	FILE_BYTES = 2048 + REAPED_TEXT_BYTES,
	TEXT_BYTES = 480
};

typedef struct {
	run_ending ending;
	uint32_t signal_number;
	const char *cause, *command_line;
	pid_t pid, parent;
	uint64_t run_id, unix_milliseconds, start_ticks, highest_bytes;
} status_fields;

static struct {
	char boot_id[48], text[FILE_BYTES];
	cgroup group;
	bool exits_unseen;
	struct {
		status_fields fields;
		uint64_t oom_kills, last_tick;
	} per_process;
} status;

static void write_text(output *out, const char *key, const char *text)
{
	output field = { out->buffer + out->length, TEXT_BYTES, .fd = -1 };
	output_format(&field, "%s", key);
	output_escaped(&field, text);
	/* A cut must not fall inside an escape. */
	const char *escape =
		field.length == TEXT_BYTES ? memchr(field.buffer + TEXT_BYTES - 3, '\\', 3) : NULL;
	out->length += escape ? (size_t)(escape - field.buffer) : field.length;
	output_bytes(out, "\n", 1);
}

static void write_cgroup(output *out)
{
	char path[CGROUP_PATH_BYTES + 32];
	output joined = OUTPUT_OVER(path);
	output_format(&joined, "%s/%s", status.group.own_folder, cgroup_oom_file(&status.group));
	write_text(out, "OomEvents: ", output_string(&joined));
	output_format(out, "OomKills: %lu\nCgroupCurrent: %lu\nCgroupLimit: %lu\n",
		      status.per_process.oom_kills, cgroup_usage(&status.group),
		      status.group.limit);
}

static void format_fields(const status_fields *fields)
{
	static const char *const endings[] = { "running", "exit", "exec", "signal", "stopped" };
	memset(status.text, '\n', sizeof(status.text));
	output out = OUTPUT_OVER(status.text);
	output_format(&out, FORMAT_STATUS_HEADER " %d\nEnding: %s\n", FORMAT_VERSION,
		      endings[fields->ending]);
	if (fields->ending == ENDING_SIGNAL)
		output_format(&out, "Signal: %u\n", fields->signal_number);
	if (fields->ending == ENDING_STOPPED)
		write_text(&out, "Cause: ", fields->cause);
	if (fields->highest_bytes)
		output_format(&out, "HighestRss: %lu\n", fields->highest_bytes);
	output_format(&out, "Pid: %d\nParentPid: %d\nRunID: %016lx\n", fields->pid, fields->parent,
		      fields->run_id);
	dump_write_seconds(&out, "Started", fields->unix_milliseconds * MILLISECOND);
	if (fields == &status.per_process.fields) {
		dump_write_seconds(&out, "Seconds", process_age());
		dump_write_seconds(&out, "StartClock", process.per_process.birth);
		if (process.is_forked)
			output_format(&out, "Forked: 1\n");
		if (status.exits_unseen)
			output_format(&out, "ExitsUnseen: 1\n");
		reaped_write(&out);
		if (status.group.limit)
			write_cgroup(&out);
		output_format(&out, "BootID: %s\nStartTicks: %lu\n", status.boot_id,
			      fields->start_ticks);
	}
	write_text(&out, "CommandLine: ", fields->command_line);
	output_format(&out, "end\n");
}

static void update(void)
{
	struct iovec text = { status.text, FILE_BYTES },
		     file = { own_pages[OWN_PAGE_STATUS], FILE_BYTES };
	if (!file.iov_base)
		return;
	format_fields(&status.per_process.fields);
	/*
	 * A plain store would raise SIGBUS if the file has been cut short, or cannot be written
	 * back.
	 */
	long result =
		SYSTEM_CALL(SYS_process_vm_writev, SYSTEM_CALL(SYS_gettid), &text, 1, &file, 1, 0);
	if (result == -EPERM || result == -ENOSYS)
		memcpy(file.iov_base, status.text, FILE_BYTES);
}

static int write_file(run_files *files, const status_fields *fields)
{
	format_fields(fields);
	output *out = run_files_begin(files);
	output_bytes(out, status.text, FILE_BYTES);
	return output_flush(out);
}

static int lock_and_map(int fd)
{
	SYSTEM_CALL(SYS_flock, fd, LOCK_EX | LOCK_NB);
	long page =
		SYSTEM_CALL(SYS_mmap, NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (system_failed(page))
		return (int)-page;
	/* A child that kept the mapping would keep the lock. */
	SYSTEM_CALL(SYS_madvise, page, page_size(), MADV_DONTFORK);
	own_pages[OWN_PAGE_STATUS] = (void *)page;
	return 0;
}

void status_start(void)
{
	cgroup_find(descriptor_get(DESCRIPTOR_PROC), "self", CGROUP_MEMORY, &status.group);
	/* Go exits, and dies of signals, by system calls of its own. cgo exports this function. */
	status.exits_unseen = dynamic_is_defined_elsewhere("crosscall2");
}

const cgroup *status_cgroup(void)
{
	return &status.group;
}

/* A service manager may move a process to another group, or set a limit, at any time. */
static void find_cgroup_again(void)
{
	static cgroup found;
	cgroup_find(descriptor_get(DESCRIPTOR_PROC), "self", CGROUP_MEMORY, &found);
	if (found.limit &&
	    (!status.group.limit || strcmp(found.own_folder, status.group.own_folder) != 0))
		status.per_process.oom_kills = cgroup_oom_kills(&found);
	status.group = found;
}

void status_tick(void)
{
	if (process_age() - status.per_process.last_tick < SECOND) {
		if (reaped_has_news())
			update();
		return;
	}
	status.per_process.last_tick = process_age();
	find_cgroup_again();
	update();
}

bool status_may_be_created(int folder)
{
	if (run_folder_has_room(folder, FILE_BYTES))
		return true;
	int marker = system_open(folder, FORMAT_FULL_MARKER, O_WRONLY | O_CREAT | O_EXCL);
	system_close(marker);
	return marker >= 0;
}

int status_create(run_files *files, const char *program)
{
	/* An earlier try has left it empty. */
	if (files->prefix[0])
		run_files_remove(files, "status");
	files->prefix[0] = '\0';
	int proc = descriptor_get(DESCRIPTOR_PROC);
	if (!status.boot_id[0]) {
		system_read_text(proc, "sys/kernel/random/boot_id", status.boot_id,
				 sizeof(status.boot_id));
		*strchrnul(status.boot_id, '\n') = '\0';
	}
	if (status.group.limit)
		status.per_process.oom_kills = cgroup_oom_kills(&status.group);
	proc_stat self;
	proc_stat_read(proc, "self", &self);
	status_fields *fields = &status.per_process.fields;
	*fields = (status_fields){
		.command_line = process.command_line,
		.pid = process.per_process.pid,
		.parent = (pid_t)SYSTEM_CALL(SYS_getppid),
		.run_id = files->run_id,
		.unix_milliseconds = dump_unix_milliseconds() - process_age() / MILLISECOND,
		.start_ticks = self.start_ticks,
	};
	int error = write_file(files, fields);
	if (!error && (error = lock_and_map(files->out.fd)))
		SYSTEM_CALL(SYS_ftruncate, files->out.fd, 0);
	run_files_finish(files);
	int naming_error = run_files_reserve(files, program, fields->pid, "status");
	return error ? error : naming_error;
}

bool status_exists(void)
{
	return own_pages[OWN_PAGE_STATUS];
}

void status_close(void)
{
	void *page = atomic_exchange(&own_pages[OWN_PAGE_STATUS], NULL);
	if (page)
		SYSTEM_CALL(SYS_munmap, page, page_size());
	RESET(status.per_process);
	reaped_forget();
}

void status_remove(run_files *files)
{
	if (!status_exists())
		return;
	run_files_remove(files, "status");
	status_close();
	files->prefix[0] = '\0';
}

void status_set_ending(run_ending ending, uint32_t number, const char *cause)
{
	status.per_process.fields.ending = ending;
	status.per_process.fields.signal_number = number;
	status.per_process.fields.cause = cause;
	update();
}

void status_note_rss(uint64_t program_bytes)
{
	if (program_bytes <= status.per_process.fields.highest_bytes)
		return;
	status.per_process.fields.highest_bytes = program_bytes;
	update();
}

void status_create_stopped(int folder, const char *program, pid_t pid, pid_t parent,
			   const char *cause)
{
	if (!status_may_be_created(folder))
		return;
	run_files files = { .folder = folder, .run_id = dump_new_run_id() };
	write_file(&files,
		   &(status_fields){ ENDING_STOPPED, 0, cause, program, pid, parent, files.run_id,
				     .unix_milliseconds = dump_unix_milliseconds() });
	run_files_finish(&files);
	run_files_reserve(&files, program, pid, "status");
}

void status_after_fork(void)
{
	RESET(status.per_process);
	reaped_forget();
	own_pages[OWN_PAGE_STATUS] = NULL;
}
