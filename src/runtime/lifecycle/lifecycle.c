#include "runtime/lifecycle/lifecycle.h"

#include "runtime/core/allocator.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/schedule.h"
#include "runtime/dump/status.h"
#include "runtime/dump/unrecorded.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/forking.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/lifecycle/last_thread_exit.h"
#include "runtime/lifecycle/memory_limit.h"
#include "runtime/lifecycle/process_limit.h"
#include "runtime/spans/spans.h"
#include "runtime/track/peak.h"
#include "runtime/track/tables.h"

#include <signal.h>

REAL_DECLARE(sigaction);

static struct {
	_Atomic pid_t preparer; /* The thread that called lifecycle_prepare() first. */
	bool has_own_malloc;
} lifecycle;

/* After main has called pthread_exit, glibc calls exit from the last thread to end. */
static void end_helper_with_program(void)
{
	/* Threads that are older than the hooks are not counted, so this may not be the last. */
	if (!process.is_injected)
		helper_suspend();
}

/* Returns the phase that follows. */
static process_phase prepare(const hook_handlers *hooks)
{
	real_functions_resolve();
	if (!process.is_injected)
		settings_read();
	process_start(forking_become_child);
	diagnostics_start();
	locks_start();
	helper_prepare();
	recorder_prepare(hooks->select);
	hooks->install();
	threads_start((thread_handlers){ spans_end_thread, end_helper_with_program });
	if (!process.is_injected && !tables_create()) {
		recorder_out_of_memory();
		return PHASE_CLOSED;
	}
	if (!settings.folder[0] || settings.paused || recorder_start(settings.sample_bytes) != 0)
		recorder_stop();
	return process.is_injected  ? PHASE_CLOSED
	       : settings.folder[0] ? PHASE_RECORDING
				    : PHASE_IDLE;
}

bool lifecycle_prepare(const hook_handlers *hooks)
{
	pid_t tid = (pid_t)SYSTEM_CALL(SYS_gettid), other = 0;
	if (!atomic_compare_exchange_strong(&lifecycle.preparer, &other, tid)) {
		while (other != tid && !process_is_prepared())
			SYSTEM_CALL(SYS_sched_yield);
		return other != tid;
	}
	BUSY();
	process.phase = prepare(hooks);
	memory_limit_refresh();
	return true;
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
	long proc_error = -SYSTEM_CALL(SYS_faccessat, descriptor_get(DESCRIPTOR_PROC),
				       "thread-self/statm", R_OK);
	if (error)
		diagnostics_warn("not recording: cannot write to", settings.folder, error);
	else if (proc_error)
		diagnostics_warn("not recording: cannot read", "/proc", ENOENT);
	return !error && !proc_error;
}

static bool start_dumping(void)
{
	DESCRIPTORS_HELD();
	if (settings.bad_entry)
		diagnostics_print("ignoring the bad value in", settings.bad_entry, 0);
	if (!open_files()) {
		recorder_give_up();
		return false;
	}
	const built_in *own = built_in_malloc();
	if (lifecycle.has_own_malloc && !(own && built_in_is_hooked(own))) {
		diagnostics_warn(
			"the program has a malloc of its own, so only its mappings are recorded",
			NULL, 0);
		unwind_without_caches();
		recorder_disable();
	}
	status_start();
	unrecorded_start();
	process_limit_start();
	if (settings.signal_number && !process.is_attached) {
		struct sigaction noting = { .sa_handler = helper_note_signal,
					    .sa_flags = SA_RESTART };
		REAL(sigaction)(settings.signal_number, &noting, NULL);
	}
	fatal_signals_start();
	helper_begin();
	diagnostics_flush();
	return true;
}

const char *lifecycle_attach(void)
{
	process_restart(descriptor_get(DESCRIPTOR_PROC));
	peak_after_fork();
	schedule_after_fork();
	memory_limit_refresh();
	recorder.is_disabled = false;
	if (check_folder() != 0)
		return "it may not write to the folder";
	if (recorder_start(settings.sample_bytes) != 0)
		return "it has no memory for the profiler";
	if (!start_dumping())
		return "it cannot read /proc";
	return requests_have_server() || process.phase != PHASE_ATTACHING
		       ? NULL
		       : "it cannot start a thread, or is near its limit on processes";
}

void lifecycle_start(bool has_own_malloc)
{
	lifecycle.has_own_malloc = has_own_malloc;
	real_functions_fill_all();
	allocator_identify();
	last_thread_start();
	{
		ENTERED(state);
		if (state && process_writes_dumps())
			start_dumping();
	}
	forking_start(has_own_malloc);
	ending_start();
}
