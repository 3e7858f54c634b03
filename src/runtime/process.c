#include "runtime/process.h"

#include "capture/dump_text.h"
#include "runtime/descriptors.h"
#include "runtime/dump.h"
#include "runtime/helper.h"
#include "runtime/hooks.h"
#include "runtime/lock.h"
#include "runtime/next.h"
#include "runtime/peak.h"
#include "runtime/schedule.h"
#include "runtime/settings.h"
#include "runtime/trouble.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>

/* A child that has done less than this before it execs was only a means to run a command. */
enum {
	CHILD_WORK_BYTES = 1 << 20
};

atomic_bool process_is_prepared;

static atomic_bool is_watched, writes_dumps, has_tables;
static _Atomic pid_t own_pid;
static uint64_t birth, allocated_at_fork_bytes, last_failed_exec;
static bool is_forked, has_own_malloc;
static char name[NAME_MAX + 1], command_line[4096];

static uint64_t clock_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * (uint64_t)SECOND + now.tv_nsec;
}

uint64_t process_age(void)
{
	return clock_now() - birth;
}

const char *process_name(void)
{
	return name;
}

const char *process_command_line(void)
{
	return command_line;
}

bool process_is_watched(void)
{
	return LOAD(is_watched);
}

void process_watch(void)
{
	is_watched = has_tables;
}

bool process_writes_dumps(void)
{
	return LOAD(writes_dumps);
}

void process_give_up(void)
{
	writes_dumps = is_watched = false;
	recorder_disable();
}

static void remember_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	output out = OUTPUT_OVER(name);
	output_format(&out, "%s", slash ? slash + 1 : path);
	output_string(&out);
}

static void prepare(void)
{
	next_resolve();
	settings_read();
	remember_name((const char *)getauxval(AT_EXECFN) ?: "program");
	own_pid = (pid_t)SYSTEM_CALL(SYS_getpid);
	trouble_start();
	locks_start();
	threads_start();
	shadow_start(allocator_is_glibc());
	has_tables = stack_tree_start();

	if (!has_tables) {
		recorder_out_of_memory();
		return;
	}
	is_watched = writes_dumps = settings.folder[0];
	if (!is_watched || settings.paused || recorder_start(settings.sample_bytes) != 0)
		recorder_stop();
}

bool process_prepare_slowly(void)
{
	static _Atomic pid_t preparer;
	pid_t tid = (pid_t)SYSTEM_CALL(SYS_gettid), other = 0;
	if (!atomic_compare_exchange_strong(&preparer, &other, tid)) {
		while (other != tid && !process_is_prepared)
			SYSTEM_CALL(SYS_sched_yield);
		return other != tid;
	}
	int saved_errno = errno;
	struct timespec now = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	birth = now.tv_sec * (uint64_t)SECOND + now.tv_nsec;
	prepare();
	errno = saved_errno;
	process_is_prepared = true;
	return true;
}

static void become_child(void)
{
	own_pid = (pid_t)SYSTEM_CALL(SYS_getpid);
	birth = clock_now();
	is_forked = true;
	last_failed_exec = 0;
	helper_after_fork();
	threads_after_fork();
	spans_after_fork();
	descriptors_after_fork();
	trouble_after_fork();
	peak_after_fork();
	schedule_after_fork();
	dump_after_fork();
	allocated_at_fork_bytes = balance_counts().total_bytes;
	if (settings.no_children)
		process_give_up();
}

bool process_is_ours(void)
{
	/* _Fork and clone run no handlers. Such a child has no helper, but still dumps. */
	if (locks_notice_fork(false))
		become_child();
	return SYSTEM_CALL(SYS_getpid) == own_pid;
}

static void after_fork_in_child(void)
{
	bool was_busy = this_thread.busy;
	this_thread.busy = true;
	if (locks_notice_fork(own_pid != SYSTEM_CALL(SYS_getpid)))
		become_child();
	/* Starting a thread allocates, and such an allocator may not have opened its locks yet. */
	if (writes_dumps && !has_own_malloc)
		helper_resume();
	this_thread.busy = was_busy;
}

static void request_last(request_type type, const char *reason)
{
	bool was_busy = this_thread.busy;
	this_thread.busy = true;
	if (process_writes_dumps())
		helper_request(&(request){ type, reason });
	trouble_flush();
	this_thread.busy = was_busy;
}

__attribute__((destructor)) void process_exits(void)
{
	if (process_is_prepared && process_is_ours())
		request_last(REQUEST_LAST, "exit");
}

void process_execs(void)
{
	if (!process_is_prepared || !process_is_ours())
		return;
	/* A search of PATH may fail many times in a row. */
	bool is_retry = last_failed_exec && process_age() - last_failed_exec < 100 * MILLISECOND;
	bool is_idle_child =
		is_forked && !dump_count() &&
		balance_counts().total_bytes - allocated_at_fork_bytes < CHILD_WORK_BYTES;
	request_last(REQUEST_LAST, is_retry || is_idle_child ? NULL : "exec");
}

void process_exec_failed(void)
{
	if (!process_is_prepared || !process_is_ours())
		return;
	last_failed_exec = process_age();
	request_last(REQUEST_GO_ON, NULL);
}

void process_enters_sandbox(void)
{
	if (!process_prepare() || !process_is_ours())
		return;
	if (process_writes_dumps()) {
		request_last(REQUEST_LAST, "sandbox");
		trouble_say("recording stopped: the program installs a seccomp filter", NULL, 0);
	}
	process_give_up();
	helper_suspend();
	system_is_forbidden = true;
}

static void remember_arguments(int count, char **arguments)
{
	output out = OUTPUT_OVER(command_line);
	for (int i = 0; i < count && arguments[i]; i++)
		output_format(&out, i ? " %s" : "%s", arguments[i]);
	output_string(&out);
}

static bool open_files(void)
{
	int folder = descriptor_get(DESCRIPTOR_FOLDER);
	int error = folder < 0 ? -folder : run_folder_check(folder);
	int statm = descriptor_get(DESCRIPTOR_STATM);
	if (error)
		trouble_report("not recording: cannot write to", settings.folder, error);
	else if (statm < 0)
		trouble_report("not recording: cannot read", "/proc", -statm);
	return !error && statm >= 0;
}

static void start_dumping(void)
{
	if (settings.bad_entry)
		trouble_say("ignoring the bad value in", settings.bad_entry, 0);
	if (!open_files()) {
		process_give_up();
		return;
	}
	if (has_own_malloc) {
		trouble_report(
			"the program has a malloc of its own, so only its mappings are recorded",
			NULL, 0);
		unwind_only_by_libgcc();
		recorder_disable();
	}
	helper_resume();
	if (settings.signal_number)
		sigaction(settings.signal_number,
			  &(struct sigaction){ .sa_handler = helper_note_signal,
					       .sa_flags = SA_RESTART | SA_ONSTACK },
			  NULL);
}

__attribute__((constructor)) static void process_starts(int count, char **arguments)
{
	int saved_errno = errno;
	process_prepare();
	remember_arguments(count, arguments);
	/* First, so that what such an allocator maps as it starts is not taken for a call of ours.
	 */
	has_own_malloc = writes_dumps && !malloc_hooks_are_reached();
	next_fill_all();
	operator_hooks_resolve();
	allocator_identify();

	ENTERED(state);
	if (state && writes_dumps)
		start_dumping();
	/* After the helper's start has set the allocator up, so that its own handler runs first. */
	pthread_atfork(NULL, NULL, after_fork_in_child);
	at_quick_exit(process_exits);
	errno = saved_errno;
}
