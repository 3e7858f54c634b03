#include "runtime/lifecycle/lifecycle.h"

#include "runtime/core/allocator.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/schedule.h"
#include "runtime/dump/status.h"
#include "runtime/dump/unrecorded.h"
#include "runtime/lifecycle/detach.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/lifecycle/memory_limit.h"
#include "runtime/lifecycle/process_limit.h"
#include "runtime/python/interpreter.h"
#include "runtime/scan/registers.h"
#include "runtime/spans/events.h"
#include "runtime/spans/spans.h"
#include "runtime/track/buckets.h"
#include "runtime/track/peak.h"
#include "runtime/track/pools.h"
#include "runtime/track/shadow.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>

REAL_DECLARE(sigaction);

/* A child that has done less than this before it execs was only a means to run a command. */
enum {
	CHILD_WORK_BYTES = 1 << 20,
	CHILD_WORK_NANOSECONDS = 5 * MILLISECOND,
	CHILD_DUMP_STACKS = 500,
	DUMP_NANOSECONDS_PER_STACK = 1000,
};

static struct {
	_Atomic pid_t preparer; /* The thread that called lifecycle_prepare() first. */
	bool has_own_malloc;
	uid_t first_user;
	bool warns_of_threads; /* See after_fork_in_parent(). */
	struct {
		uint64_t inherited_bytes; /* What had ever been allocated when the process was
					     forked. */
		uint64_t last_failed_exec;
		bool has_suspended_for_sandbox;
		atomic_bool is_hiding_helper;
	} per_process;
} lifecycle;

static void become_child(void)
{
	RESET(lifecycle.per_process);
	helper_after_fork();
	detach_after_fork();
	threads_after_fork();
	if (!process.has_given_way)
		spans_after_fork();
	memory_limit_after_fork();
	descriptors_after_fork();
	diagnostics_after_fork();
	recorder_after_fork();
	peak_after_fork();
	pools_after_fork();
	schedule_after_fork();
	dump_after_fork();
	fatal_signals_after_fork();
	lifecycle.per_process.inherited_bytes = heap_counters_sum().total_bytes;
	if (settings.no_children)
		recorder_give_up();
}

/* After main has called pthread_exit, glibc calls exit from the last thread to end. */
static void end_helper_with_program(void)
{
	/* Threads that are older than the hooks are not counted, so this may not be the last. */
	if (!process.is_injected)
		helper_suspend();
}

static void prepare(const hook_handlers *hooks)
{
	real_functions_resolve();
	if (!process.is_injected)
		settings_read();
	process_start(become_child);
	diagnostics_start();
	locks_start();
	helper_prepare();
	recorder_prepare(hooks->select);
	hooks->install();
	threads_start((thread_handlers){ spans_end_thread, end_helper_with_program });
	/* Python's objects lie closer together than glibc's blocks. */
	bool has_python = python_start();
	process.can_watch = unwind_rules_start() &&
			    shadow_start(allocator_is_glibc() && !has_python) &&
			    stack_tree_start() && buckets_start();

	if (!process.can_watch) {
		recorder_out_of_memory();
		return;
	}
	process.is_watched = process.writes_dumps = settings.folder[0];
	if (!process.is_watched || settings.paused || recorder_start(settings.sample_bytes) != 0)
		recorder_stop();
}

bool lifecycle_prepare(const hook_handlers *hooks)
{
	pid_t tid = (pid_t)SYSTEM_CALL(SYS_gettid), other = 0;
	if (!atomic_compare_exchange_strong(&lifecycle.preparer, &other, tid)) {
		while (other != tid && !process.is_prepared)
			SYSTEM_CALL(SYS_sched_yield);
		return other != tid;
	}
	BUSY();
	prepare(hooks);
	memory_limit_refresh();
	process.is_prepared = true;
	return true;
}

static void after_fork_in_child(void)
{
	BUSY();
	process_notice_fork();
	if (process_writes_dumps())
		request_send(&(request){ .type = REQUEST_BEGIN });
	/* Starting a thread allocates, and such an allocator may not have opened its locks yet. */
	if (process_writes_dumps() && !lifecycle.has_own_malloc)
		helper_begin();
}

/*
 * From 3.12 on, Python reads /proc/self/stat just after a fork, and warns if it has other threads.
 * So the helper ends until fclose frees that stream, which is the next call that libc makes to
 * free.
 */
static void after_fork_in_parent(void)
{
	if (lifecycle.warns_of_threads && requests_have_server() && helper_has_one_companion() &&
	    helper_suspend()) {
		lifecycle.per_process.is_hiding_helper = true;
		recorder_want_visit(true);
	}
}

void lifecycle_visit(uintptr_t caller_pc)
{
	if (this_thread.busy || !process_is_ours() ||
	    (lifecycle.per_process.is_hiding_helper && !range_holds(code_ranges.libc, caller_pc)))
		return;
	BUSY();
	recorder_want_visit(false);
	if (atomic_exchange(&lifecycle.per_process.is_hiding_helper, false))
		helper_resume();
	diagnostics_flush();
}

static bool is_python_that_warns(void)
{
	BUSY();
	const unsigned long *version = dlsym(RTLD_DEFAULT, "Py_Version");
	while (!version && dlerror())
		;
	return version && *version >= 0x030c0000;
}

static void send_if_recording(request asked)
{
	BUSY();
	if (process_writes_dumps())
		request_send(&asked);
	diagnostics_flush();
}

static bool is_idle_child(void)
{
	return process.is_forked && !dump_count() &&
	       heap_counters_sum().total_bytes - lifecycle.per_process.inherited_bytes <
		       CHILD_WORK_BYTES;
}

static uint64_t process_cpu_nanoseconds(void)
{
	struct timespec used = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * (uint64_t)SECOND + used.tv_nsec;
}

/*
 * Its dump would be its parent's over again, at a cost that every such child would pay. One that
 * has worked for longer than a dump takes, such as a database's saver, can afford it.
 */
static bool exits_without_dump(void)
{
	uint64_t stacks = table_last(&bucket_table);
	return !settings.finds_leaks && is_idle_child() && !events_have_checkpoints() &&
	       stacks > CHILD_DUMP_STACKS &&
	       process_cpu_nanoseconds() <
		       CHILD_WORK_NANOSECONDS + stacks * DUMP_NANOSECONDS_PER_STACK;
}

void lifecycle_exit(void)
{
	if (!process.is_prepared || !process_is_ours())
		return;
	fatal_signals_yield();
	thread_registers own;
	if (settings.finds_leaks)
		registers_of_caller(&own);
	send_if_recording((request){ REQUEST_LAST, exits_without_dump() ? NULL : "exit",
				     .ending = ENDING_EXIT,
				     .sender = settings.finds_leaks ? &own : NULL });
	fatal_signals_yield();
}

static void exit_after_destructors(int status, void *data)
{
	(void)status, (void)data;
	lifecycle_exit();
}

/* Returns why the next image, if it is another user's, could not be recorded: an error number, or
 * 0. */
static int find_exec_obstacle(void)
{
	if (!process_writes_dumps() || process.is_attached ||
	    SYSTEM_CALL(SYS_geteuid) == lifecycle.first_user)
		return 0;
	const struct link_map *own = dynamic_file_at((void *)code_ranges.own.start);
	if (own && SYSTEM_CALL(SYS_faccessat2, AT_FDCWD, own->l_name, R_OK, AT_EACCESS) == -EACCES)
		return EACCES;
	return descriptors_folder_after_exec();
}

void lifecycle_before_exec(const char *path)
{
	if (!process.is_prepared)
		return;
	int obstacle = find_exec_obstacle();
	if (!process_is_ours()) {
		/* A search of PATH tries files that do not exist. */
		if (obstacle && (path[0] != '/' ||
				 SYSTEM_CALL(SYS_faccessat2, AT_FDCWD, path, F_OK, 0) != -ENOENT))
			unrecorded_note(path, obstacle);
		return;
	}
	fatal_signals_yield();
	/* A search of PATH may fail many times in a row. */
	bool is_retry = lifecycle.per_process.last_failed_exec &&
			process_age() - lifecycle.per_process.last_failed_exec < 100 * MILLISECOND;
	send_if_recording((request){
		REQUEST_LAST, is_retry || is_idle_child() ? NULL : "exec",
		obstacle ? ENDING_STOPPED : ENDING_EXEC,
		.cause =
			"it ran another program as a user who cannot reach the folder or libdmprof.so" });
}

void lifecycle_exec_failed(void)
{
	if (!process.is_prepared || !process_is_ours())
		return;
	lifecycle.per_process.last_failed_exec = process_age();
	send_if_recording((request){ .type = REQUEST_BEGIN });
}

void lifecycle_before_user_change(uid_t user)
{
	if (!requests_have_server())
		send_if_recording((request){ REQUEST_MOVE, .number = user });
}

bool lifecycle_before_sandbox(void)
{
	static const char cause[] = "the program installs a seccomp filter";
	if (!process_is_ours())
		return false;
	BUSY();
	send_if_recording((request){ REQUEST_LAST, "sandbox", ENDING_STOPPED, .cause = cause });
	if (process_writes_dumps())
		diagnostics_print("recording stopped:", cause, 0);
	lifecycle.per_process.has_suspended_for_sandbox = helper_suspend();
	fatal_signals_stop();
	system_is_forbidden = true;
	return true;
}

void lifecycle_after_sandbox(bool is_installed)
{
	if (is_installed) {
		recorder_give_up();
		return;
	}
	BUSY();
	system_is_forbidden = false;
	if (process_writes_dumps()) {
		diagnostics_print("recording goes on: the kernel refused the filter", NULL, 0);
		send_if_recording((request){ .type = REQUEST_BEGIN });
		fatal_signals_start();
	}
	if (lifecycle.per_process.has_suspended_for_sandbox)
		helper_resume();
}

static int check_folder(void)
{
	int folder = descriptor_get(DESCRIPTOR_FOLDER);
	return folder < 0 ? -folder : run_folder_check(folder);
}

static bool open_files(void)
{
	int error = check_folder();
	if (error && !process.is_attached && descriptors_inherit_subfolder())
		error = check_folder();
	int statm = descriptor_get(DESCRIPTOR_STATM);
	if (error)
		diagnostics_warn("not recording: cannot write to", settings.folder, error);
	else if (statm < 0)
		diagnostics_warn("not recording: cannot read", "/proc", -statm);
	return !error && statm >= 0;
}

static void start_dumping(void)
{
	if (settings.bad_entry)
		diagnostics_print("ignoring the bad value in", settings.bad_entry, 0);
	if (!open_files()) {
		recorder_give_up();
		return;
	}
	if (lifecycle.has_own_malloc) {
		diagnostics_warn(
			"the program has a malloc of its own, so only its mappings are recorded",
			NULL, 0);
		unwind_only_by_libgcc();
		recorder_disable();
	}
	status_start();
	lifecycle.first_user = (uid_t)SYSTEM_CALL(SYS_geteuid);
	if (request_send(&(request){ .type = REQUEST_BEGIN }) != 0)
		return;
	unrecorded_start();
	process_limit_start();
	if (settings.signal_number && !process.is_attached)
		REAL(sigaction)
	(settings.signal_number,
	 &(struct sigaction){ .sa_handler = helper_note_signal,
			      .sa_flags = SA_RESTART | SA_ONSTACK },
	 NULL);
	fatal_signals_start();
	helper_begin();
}

const char *lifecycle_attach(void)
{
	int proc = descriptor_get(DESCRIPTOR_PROC);
	diagnostics_restart_silently();
	process_restart(proc);
	peak_after_fork();
	schedule_after_fork();
	memory_limit_refresh();
	recorder.is_disabled = !process.can_watch;
	if (check_folder() != 0)
		return "it may not write to the folder";
	if (recorder_start(settings.sample_bytes) != 0)
		return "it has no memory for the profiler";
	process.is_attached = process.is_watched = process.writes_dumps = true;
	start_dumping();
	if (!process_writes_dumps())
		return "it cannot write to the folder, or cannot read /proc";
	return requests_have_server() || detach_is_begun() || !process.is_attached
		       ? NULL
		       : "it cannot start a thread, or is near its limit on processes";
}

void lifecycle_start(bool has_own_malloc)
{
	lifecycle.has_own_malloc = has_own_malloc;
	real_functions_fill_all();
	allocator_identify();
	lifecycle.warns_of_threads = !has_own_malloc && is_python_that_warns();

	ENTERED(state);
	if (state && process_writes_dumps())
		start_dumping();
	/* An allocator registers its own handlers at its first call, and those must run before
	 * ours. */
	if ((process_writes_dumps() || process.is_injected) && !allocator_is_glibc())
		real_functions.free(real_functions.malloc(1));
	pthread_atfork(peak_note_sharing, after_fork_in_parent, after_fork_in_child);
	at_quick_exit(lifecycle_exit);
	/* The loader's handler, which runs every destructor, is registered later and so runs
	 * earlier. */
	on_exit(exit_after_destructors, NULL);
}
