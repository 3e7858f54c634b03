#include "runtime/scan/pause.h"

#include "capture/listing.h"
#include "capture/proc_stat.h"
#include "capture/sys/output.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/scan/child.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
	PATIENCE = 2 * SECOND,
	PATH_BYTES = 64,
};

typedef struct {
	pause_state *pause;
	size_t known_count; /* The threads that earlier listings found. */
	int error;
} search;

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
		child_exit(SYSTEM_CALL(SYS_ptrace, PTRACE_SEIZE, 0, 0, 0) != -ESRCH);
	}
	return pause->has_passed_filter = probe > 0 && child_await(probe);
}

static const char *thread_path(const pause_state *pause, pid_t tid, const char *suffix,
			       char path[PATH_BYTES])
{
	output out = { .buffer = path, .capacity = PATH_BYTES - 1, .fd = -1 };
	output_format(&out, "%d/task/%d%s", pause->pid, tid, suffix);
	return output_string(&out);
}

static bool has_ended(const pause_state *pause, pid_t tid)
{
	char path[PATH_BYTES];
	proc_stat found;
	return !proc_stat_read(pause->proc, thread_path(pause, tid, "", path), &found) ||
	       found.state == 'Z' || found.state == 'X';
}

static void seize(int folder, const char *number, void *data)
{
	(void)folder;
	search *listing = data;
	pause_state *pause = listing->pause;
	pid_t tid = (pid_t)text_read_number(&number, 10);
	for (size_t i = 0; i < listing->known_count; i++)
		if (pause->threads.items[i].tid == tid)
			return;
	if (listing->error || tid == pause->own_tid)
		return;
	if (!VECTOR_RESERVE(&pause->threads, 1))
		listing->error = ENOMEM;
	else if (!filter_allows_tracing(pause))
		listing->error = ENOSYS;
	if (listing->error)
		return;
	paused_thread added = { tid,
				.is_traced = SYSTEM_CALL(SYS_ptrace, PTRACE_SEIZE, tid, 0, 0) == 0,
				.traced = { pause->proc, pause->pid, .tid = tid } };
	if (added.is_traced)
		tracee_interrupt(&added.traced);
	else if (!has_ended(pause, tid))
		listing->error = EPERM;
	pause->threads.items[pause->threads.count++] = added;
}

static int read_registers(pause_state *pause, paused_thread *thread)
{
	uintptr_t general[TRACED_WORDS] = { 0 },
		  vector[VECTOR_REGISTER_BYTES / sizeof(uintptr_t)] = { 0 };
	if (!tracee_read(&thread->traced, general))
		return EPERM;
	/* close has done its work when it fails. */
	const waiting_call *call = &thread->traced.call;
	if (call->has_failed && call->number != SYS_close)
		tracee_restart_call(&thread->traced);
	thread->sp = general[TRACED_SP] - RED_ZONE_BYTES;
	thread->thread_pointer = general[TRACED_THREAD_POINTER];
	thread->first_word = pause->words.count;

	/* No vector register outlives a call to libc, so those could only hide what is lost. */
	struct iovec set = { vector, sizeof(vector) };
	if (!(call->number >= 0 && code_is_in_libc(general[TRACED_PC])) &&
	    SYSTEM_CALL(SYS_ptrace, PTRACE_GETREGSET, thread->tid, VECTOR_REGISTER_SET, &set) != 0)
		SYSTEM_CALL(SYS_ptrace, PTRACE_GETREGSET, thread->tid, NT_PRFPREG, &set);
	return add_words(pause, thread, general, sizeof(general)) &&
			       add_words(pause, thread, vector, sizeof(vector))
		       ? 0
		       : ENOMEM;
}

static int await_stop(pause_state *pause, paused_thread *thread, uint64_t deadline)
{
	for (unsigned tries = 1; thread->is_traced; tries++) {
		int status = 0;
		long found = SYSTEM_CALL(SYS_wait4, thread->tid, &status, __WALL | WNOHANG, NULL);
		if (found > 0 && WIFSTOPPED(status)) {
			thread->is_stopped = true;
			thread->signal_number = status >> 16 ? 0 : WSTOPSIG(status);
			return read_registers(pause, thread);
		}
		/* The end of the main thread is not reported while others live. */
		if (found != 0 || (tries % 64 == 0 && has_ended(pause, thread->tid)))
			break;
		if (process_age() > deadline)
			return ETIMEDOUT;
		system_sleep(MILLISECOND / 50);
	}
	return 0;
}

int pause_begin(pause_state *pause)
{
	pause->threads.count = pause->words.count = 0;
	if (pause->sender && !add_sender(pause))
		return ENOMEM;
	char path[PATH_BYTES], process_path[PATH_BYTES];
	output out = OUTPUT_OVER(process_path);
	output_format(&out, "%d/task", pause->pid);
	uint64_t deadline = process_age() + PATIENCE;
	/* Threads that still ran may have made others, and a listing skips some while any end. */
	for (;;) {
		search listing = { pause, pause->threads.count, 0 };
		listing_read(pause->proc, output_string(&out), seize, &listing);
		for (size_t i = listing.known_count; i < pause->threads.count; i++) {
			int error = await_stop(pause, &pause->threads.items[i], deadline);
			listing.error = listing.error ?: error;
		}
		if (listing.error)
			return listing.error;
		uint64_t listed_count = !pause->sender || pause->sender->tid != pause->own_tid;
		for (size_t i = 0; i < pause->threads.count; i++)
			listed_count += pause->threads.items[i].sp ||
					pause->threads.items[i].tid == pause->pid;
		proc_stat whole;
		if (proc_stat_read(pause->proc, thread_path(pause, pause->own_tid, "", path),
				   &whole) &&
		    whole.thread_count == listed_count)
			return 0;
		if (process_age() > deadline)
			return ETIMEDOUT;
	}
}

void pause_end(pause_state *pause)
{
	for (size_t i = 0; i < pause->threads.count; i++) {
		paused_thread *thread = &pause->threads.items[i];
		if (thread->is_stopped)
			tracee_detach(&thread->traced, thread->signal_number);
	}
}

void pause_read_names(pause_state *pause)
{
	for (size_t i = 0; i < pause->threads.count; i++) {
		paused_thread *thread = &pause->threads.items[i];
		char path[PATH_BYTES];
		size_t length = system_read_text(pause->proc,
						 thread_path(pause, thread->tid, "/comm", path),
						 thread->name, sizeof(thread->name));
		if (length && thread->name[length - 1] == '\n')
			thread->name[length - 1] = '\0';
	}
}
