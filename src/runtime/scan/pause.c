#include "runtime/scan/pause.h"

#include "capture/proc/proc_stat.h"
#include "runtime/core/child.h"
#include "runtime/core/real_functions.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	PATIENCE = 2 * SECOND,
};

static bool add_words(pause_state *pause, paused_thread *thread, const uintptr_t *words,
		      size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes / sizeof(*words); i++) {
		if (words[i] && !VECTOR_PUSH(&pause->words, words[i]))
			return false;
		thread->word_count += words[i] != 0;
	}
	return true;
}

static bool add_sender(pause_state *pause)
{
	const thread_registers *sender = pause->sender;
	paused_thread added = { sender->tid, .sp = sender->sp,
				.thread_pointer = sender->thread_pointer };
	return add_words(pause, &added, sender->kept, sizeof(sender->kept)) &&
	       add_words(pause, &added, (const uintptr_t *)sender->general.start,
			 sender->general.end - sender->general.start) &&
	       add_words(pause, &added, (const uintptr_t *)sender->vector.start,
			 sender->vector.end - sender->vector.start) &&
	       VECTOR_PUSH(&pause->threads, added);
}

/* A filter may kill for ptrace, which before Linux 5.16 ends all that share the caller's memory. */
static bool filter_allows_tracing(pause_state *pause)
{
	if (pause->has_passed_filter || SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) == 0)
		return true;
	pid_t probe = child_fork(0);
	if (probe == 0) {
		child_forbid_core();
		thread_stop_try_calls();
		child_exit(SYSTEM_CALL(SYS_ptrace, PTRACE_SEIZE, 0, 0, 0) != -ESRCH);
	}
	return pause->has_passed_filter = probe > 0 && child_await(probe);
}

static bool add_stopped(pause_state *pause, const tracee *thread)
{
	const uintptr_t *general = thread->registers;
	uintptr_t vector[VECTOR_REGISTER_BYTES / sizeof(uintptr_t)] = { 0 };
	paused_thread added = { thread->tid, general[TRACED_SP] - RED_ZONE_BYTES,
				general[TRACED_THREAD_POINTER], .first_word = pause->words.count };
	/* No vector register outlives a call to libc, so those could only hide what is lost. */
	struct iovec set = { vector, sizeof(vector) };
	if (!(thread->call.number >= 0 && code_is_in_libc(general[TRACED_PC])) &&
	    SYSTEM_CALL(SYS_ptrace, PTRACE_GETREGSET, thread->tid, VECTOR_REGISTER_SET, &set) != 0)
		SYSTEM_CALL(SYS_ptrace, PTRACE_GETREGSET, thread->tid, NT_PRFPREG, &set);
	return add_words(pause, &added, general, sizeof(thread->registers)) &&
	       add_words(pause, &added, vector, sizeof(vector)) &&
	       VECTOR_PUSH(&pause->threads, added);
}

/* Whether the only threads are the one that asks and the sender, which need no stopping. */
static bool is_alone(const pause_state *pause)
{
	char path[TRACEE_PATH_BYTES];
	tracee own = { pause->proc, pause->pid, .tid = pause->own_tid };
	proc_stat whole;
	return proc_stat_read(pause->proc, tracee_path(&own, ".", path), &whole) &&
	       whole.thread_count == 1U + (pause->sender && pause->sender->tid != pause->own_tid);
}

int pause_begin(pause_state *pause)
{
	process_stop *stop = &pause->stop;
	pause->threads.count = pause->words.count = stop->threads.count = 0;
	if (pause->sender && !add_sender(pause))
		return ENOMEM;
	if (is_alone(pause))
		return 0;
	if (!filter_allows_tracing(pause))
		return ENOSYS;
	stop->proc = pause->proc;
	stop->pid = pause->pid;
	stop->spared[0] = pause->own_tid;
	stop->spared[1] = pause->sender ? pause->sender->tid : 0;
	/* A sender is ending the process, which would not have lived to see a timeout. */
	stop->rules.may_renew_timeouts = pause->sender;
	stop->rules.wrappers[0] = code_ranges.libc;
	stop->rules.wrappers[1] = code_ranges.libpthread;
	stop->rules.deadline = timeout_now() + PATIENCE;
	int error = process_stop_begin(stop);
	for (size_t i = 0; !error && i < stop->threads.count; i++)
		if (stop->threads.items[i].state == THREAD_STOPPED &&
		    !add_stopped(pause, &stop->threads.items[i].traced))
			error = ENOMEM;
	return error;
}

void pause_end(pause_state *pause)
{
	process_stop_end(&pause->stop);
}

void pause_read_names(pause_state *pause)
{
	for (size_t i = 0; i < pause->threads.count; i++) {
		paused_thread *thread = &pause->threads.items[i];
		tracee_read_file(&(tracee){ pause->proc, pause->pid, .tid = thread->tid }, "comm",
				 thread->name, sizeof(thread->name));
		size_t length = strlen(thread->name);
		if (length && thread->name[length - 1] == '\n')
			thread->name[length - 1] = '\0';
	}
}
