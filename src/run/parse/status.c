#include "run/parse/status.h"

#include "base/error.h"
#include "base/files.h"
#include "capture/proc/proc_stat.h"
#include "format/signal_name.h"
#include "run/parse/field.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STATUS_VERSION = 1,
	STATUS_LIMIT_BYTES = 4 << 20,
	READ_ATTEMPTS = 8,
};

static const field_layout fields[] = {
	{ "Signal:", FIELD_NUMBER, offsetof(process_status, signal_number) },
	{ "Cause:", FIELD_TEXT, offsetof(process_status, cause) },
	{ "HighestRss:", FIELD_SIZE, offsetof(process_status, highest_rss_bytes) },
	{ "Seconds:", FIELD_SECONDS, offsetof(process_status, age_seconds) },
	{ "Started:", FIELD_SECONDS, offsetof(process_status, started_seconds) },
	{ "Pid:", FIELD_NUMBER, offsetof(process_status, pid) },
	{ "ParentPid:", FIELD_NUMBER, offsetof(process_status, parent_pid) },
	{ "RunID:", FIELD_TEXT, offsetof(process_status, run_id) },
	{ "BootID:", FIELD_TEXT, offsetof(process_status, boot_id) },
	{ "StartTicks:", FIELD_NUMBER, offsetof(process_status, start_ticks) },
	{ "CommandLine:", FIELD_TEXT, offsetof(process_status, command_line) },
	{ "Forked:", FIELD_NUMBER, offsetof(process_status, is_forked) },
	{ "ExitsUnseen:", FIELD_NUMBER, offsetof(process_status, exits_unseen) },
	{ "StartClock:", FIELD_SECONDS, offsetof(process_status, start_clock_seconds) },
	{ "CgroupCurrent:", FIELD_SIZE, offsetof(process_status, cgroup_current_bytes) },
	{ "CgroupLimit:", FIELD_SIZE, offsetof(process_status, cgroup_limit_bytes) },
	{ "OomEvents:", FIELD_TEXT, offsetof(process_status, oom_events) },
	{ "OomKills:", FIELD_NUMBER, offsetof(process_status, oom_kills) },
	{ 0 },
};

const char *ending_name(process_ending ending)
{
	static const char *const names[] = { NULL,     "running", "exit",    "exec",
					     "signal", "killed",  "stopped", "unknown" };
	return names[ending];
}

void status_clear(process_status *status)
{
	g_free(status->cause);
	g_free(status->command_line);
	g_free(status->run_id);
	g_free(status->boot_id);
	g_free(status->oom_events);
	g_clear_pointer(&status->reaped, g_array_unref);
	*status = (process_status){ 0 };
}

static bool is_end_line(cursor at)
{
	return cursor_accept(&at, "end");
}

static bool has_end_line(cursor at)
{
	while (cursor_next_line(&at))
		if (is_end_line(at))
			return true;
	return false;
}

static bool read_header(cursor *at, GError **error)
{
	uint64_t version;
	cursor_next_line(at);
	if (!cursor_expect(at, FORMAT_STATUS_HEADER, error) ||
	    !cursor_read_decimal(at, "a version", &version, error))
		return false;
	return version <= STATUS_VERSION ||
	       cursor_fail(at, error, "format %" G_GUINT64_FORMAT " needs a later dmprof", version);
}

static bool read_ending(cursor *at, process_ending *ending, GError **error)
{
	for (*ending = ENDING_RUNNING; *ending <= ENDING_STOPPED; ++*ending)
		if (*ending != ENDING_KILLED && cursor_accept(at, ending_name(*ending)))
			return true;
	return cursor_fail_expected(at, "running, exit, exec, signal or stopped", cursor_word(at),
				    error);
}

static bool read_reaped(cursor *at, process_status *status, GError **error)
{
	reaped_child child;
	if (!cursor_read_decimal(at, "a pid", &child.pid, error) ||
	    !cursor_read_decimal(at, "a wait status", &child.wait_status, error) ||
	    !cursor_read_decimal(at, "seconds", &child.age_seconds, error))
		return false;
	if (!status->reaped)
		status->reaped = g_array_new(FALSE, FALSE, sizeof(reaped_child));
	g_array_append_val(status->reaped, child);
	return true;
}

static bool read_fields(cursor *at, process_status *status, GError **error)
{
	while (cursor_next_line(at) && !is_end_line(*at)) {
		slice key = cursor_word(at);
		const field_layout *field = field_find(fields, key);
		if (field && !field_read(at, field, status, error))
			return false;
		if (slice_is(key, "Ending:") && !read_ending(at, &status->ending, error))
			return false;
		if (slice_is(key, "Reaped:") && !read_reaped(at, status, error))
			return false;
		if (status->highest_rss_bytes >= DUMP_SUM_LIMIT)
			return cursor_fail(at, error, "the size is over the limit of 1 EiB");
	}
	return status->ending != ENDING_UNKNOWN ||
	       cursor_fail(at, error, "there is no Ending line");
}

bool status_parse(cursor at, process_status *status, GError **error)
{
	status->has_file = true;
	if (!has_end_line(at)) {
		status->ending = ENDING_STOPPED;
		return true;
	}
	if (read_header(&at, error) && read_fields(&at, status, error))
		return true;
	status_clear(status);
	return false;
}

/* Returns NULL, with errno set, on failure. */
static GBytes *read_whole(int descriptor)
{
	g_autoptr(GByteArray) contents = g_byte_array_new();
	uint8_t piece[8192];
	while (contents->len < STATUS_LIMIT_BYTES) {
		ssize_t count = pread(descriptor, piece, sizeof(piece), contents->len);
		if (count < 0)
			return NULL;
		if (count == 0)
			break;
		g_byte_array_append(contents, piece, count);
	}
	return g_byte_array_free_to_bytes(g_steal_pointer(&contents));
}

static bool fail_on_path(const char *path, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", path, file_strerror(errno));
	return false;
}

/* A read can overlap the process's write, so the file is read until it is the same twice. */
static bool read_status(int descriptor, const char *path, process_status *status, GError **error)
{
	if (g_str_has_suffix(path, FILE_GZIP_SUFFIX)) {
		g_autoptr(GBytes) unzipped = file_read(path, error);
		return unzipped && status_parse(cursor_over(path, unzipped), status, error);
	}
	g_autoptr(GBytes) contents = read_whole(descriptor);
	for (int attempt = 1; contents && attempt < READ_ATTEMPTS; attempt++) {
		g_autoptr(GBytes) earlier = contents;
		contents = read_whole(descriptor);
		if (contents && g_bytes_equal(contents, earlier))
			break;
	}
	return contents ? status_parse(cursor_over(path, contents), status, error)
			: fail_on_path(path, error);
}

static bool is_locked(int descriptor)
{
	if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(descriptor, LOCK_UN);
	return false;
}

bool status_is_of_this_boot(const process_status *status)
{
	g_autofree char *ours = NULL;
	return status->boot_id &&
	       g_file_get_contents("/proc/sys/kernel/random/boot_id", &ours, NULL, NULL) &&
	       g_str_equal(g_strchomp(ours), status->boot_id);
}

/* Returns a new copy of a file in /proc/PID, or NULL. */
static char *read_proc_file(const process_status *status, const char *name)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%" G_GUINT64_FORMAT "/%s", status->pid, name);
	char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* Returns the letter of the process's state, or 0 if its pid is free or is now another's. */
static char state_of(const process_status *status)
{
	g_autofree char *text = read_proc_file(status, "stat");
	proc_stat now;
	if (!proc_stat_parse(text, &now) || !status_is_of_this_boot(status) ||
	    now.start_ticks != status->start_ticks)
		return 0;
	return now.state;
}

bool status_is_in_process_table(const process_status *status)
{
	char state = state_of(status);
	return state && !strchr("ZX", state);
}

/* SIGKILL stays pending while the kernel frees the memory, which can take seconds. */
static bool is_being_killed(const process_status *status)
{
	static const char key[] = "\nShdPnd:";
	g_autofree char *text = read_proc_file(status, "status");
	const char *line = text ? strstr(text, key) : NULL;
	uint64_t pending = line ? g_ascii_strtoull(line + strlen(key), NULL, 16) : 0;
	return pending >> (SIGKILL - 1) & 1 && state_of(status);
}

/* A program can lose the lock while it lives, by closing descriptors that it did not open. */
static bool is_alive(int descriptor, const process_status *status)
{
	return !is_being_killed(status) &&
	       (is_locked(descriptor) || status_is_in_process_table(status));
}

static bool load_from(int descriptor, const char *path, process_status *status, GError **error)
{
	if (!read_status(descriptor, path, status, error))
		return false;
	if (status->ending != ENDING_RUNNING || is_alive(descriptor, status))
		return true;

	/* The process may have ended properly since the first read. */
	status_clear(status);
	if (!read_status(descriptor, path, status, error))
		return false;
	status->lacks_last_dump = status->ending == ENDING_RUNNING;
	if (status->lacks_last_dump)
		status->ending = status->exits_unseen ? ENDING_UNSEEN : ENDING_KILLED;
	return true;
}

bool status_load(const char *path, process_status *status, GError **error)
{
	int descriptor = file_open_of_run(path);
	if (descriptor < 0)
		return errno == ENOENT || fail_on_path(path, error);
	bool is_loaded = load_from(descriptor, path, status, error);
	close(descriptor);
	return is_loaded;
}

void status_take_wait_status(process_status *status, uint64_t wait_status)
{
	int bits = (uint16_t)wait_status;
	status->has_wait_status = true;
	status->exit_status = WIFEXITED(bits) ? WEXITSTATUS(bits) : 0;
	status->signal_number = WIFEXITED(bits) ? 0 : WTERMSIG(bits);
	if (status_is_unrecorded(status))
		return;
	status->ending = WIFEXITED(bits)             ? ENDING_EXIT
			 : WTERMSIG(bits) == SIGKILL ? ENDING_KILLED
						     : ENDING_SIGNAL;
}

bool status_is_unrecorded(const process_status *status)
{
	return status->ending == ENDING_STOPPED && status->cause &&
	       g_str_has_prefix(status->cause, FORMAT_CAUSE_UNRECORDED);
}

bool status_has_failed(const process_status *status)
{
	return status->ending == ENDING_STOPPED &&
	       g_strcmp0(status->cause, FORMAT_CAUSE_DETACHED) != 0;
}

void status_infer(process_status *status, const dump_meta *last)
{
	if (g_strcmp0(last->reason, "exit") == 0) {
		status->ending = ENDING_EXIT;
	} else if (g_strcmp0(last->reason, "exec") == 0) {
		status->ending = ENDING_EXEC;
	} else if (g_strcmp0(last->reason, "fatal") == 0 && last->signal_number) {
		status->ending = ENDING_SIGNAL;
		status->signal_number = last->signal_number;
	} else if (g_strcmp0(last->reason, "sandbox") == 0) {
		status->ending = ENDING_STOPPED;
		status->cause = g_strdup("the program entered a sandbox");
	}
}

static char *describe_signal(uint64_t number)
{
	const char *name = number <= INT_MAX ? signal_name((int)number) : NULL;
	if (name)
		return g_strconcat("died of SIG", name, NULL);
	return number ? g_strdup_printf("died of signal %" G_GUINT64_FORMAT, number)
		      : g_strdup("died of a signal");
}

static char *describe_exit(const process_status *status)
{
	return status->has_wait_status ? g_strdup_printf("exited with status %" G_GUINT64_FORMAT,
							 status->exit_status)
				       : g_strdup("exited");
}

static char *describe_unrecorded(const process_status *status)
{
	const char *cause = status->cause + strlen(FORMAT_CAUSE_UNRECORDED);
	if (!status->has_wait_status)
		return g_strdup_printf("was run and not recorded (%s)", cause);
	g_autofree char *ending = status->signal_number ? describe_signal(status->signal_number)
							: describe_exit(status);
	return g_strdup_printf("was run and not recorded (%s), and %s", cause, ending);
}

char *status_describe(const process_status *status)
{
	switch (status->ending) {
	case ENDING_RUNNING:
		return g_strdup("is still running");
	case ENDING_EXIT:
		return describe_exit(status);
	case ENDING_EXEC:
		return g_strdup("called exec");
	case ENDING_SIGNAL:
		return describe_signal(status->signal_number);
	case ENDING_KILLED:
		if (status->oom != OOM_NO)
			return g_strdup(status->oom == OOM_CERTAIN
						? "was killed by the OOM killer"
						: "was probably killed by the OOM killer");
		return g_strdup(status->has_wait_status ? "was killed by SIGKILL"
							: "was killed or crashed");
	case ENDING_STOPPED:
		if (status_is_unrecorded(status))
			return describe_unrecorded(status);
		if (!status_has_failed(status))
			return g_strdup("ran on after dmprof detached");
		return g_strdup_printf("ran on after its recording stopped (%s)",
				       status->cause && *status->cause
					       ? status->cause
					       : "cause unknown; the disk may have been full");
	default:
		return g_strdup("ended in an unknown way");
	}
}
