#include "capture/stop/process_stop.h"

#include "capture/proc/listing.h"
#include "capture/proc/proc_stat.h"
#include "capture/sys/output.h"

enum {
	POLL_NANOSECONDS = 20000,
};

typedef struct {
	process_stop *process;
	size_t known_count; /* The threads that earlier listings found. */
	int error;
} search;

static bool is_spared(const process_stop *process, pid_t tid)
{
	return tid == process->spared[0] || tid == process->spared[1];
}

static thread_stop thread_named(const process_stop *process, const char *number)
{
	return (thread_stop){ .traced = { process->proc, process->pid,
					  .tid = (pid_t)text_read_number(&number, 10) } };
}

static void look(int folder, const char *number, void *data)
{
	(void)folder;
	search *listing = data;
	thread_stop thread = thread_named(listing->process, number);
	if (!listing->error && !is_spared(listing->process, thread.traced.tid) &&
	    !thread_stop_is_harmless(&thread, &listing->process->rules))
		listing->error = EINPROGRESS;
}

static void seize(int folder, const char *number, void *data)
{
	(void)folder;
	search *listing = data;
	process_stop *process = listing->process;
	thread_stop thread = thread_named(process, number);
	for (size_t i = 0; i < listing->known_count; i++)
		if (process->threads.items[i].traced.tid == thread.traced.tid)
			return;
	if (listing->error || is_spared(process, thread.traced.tid))
		return;
	listing->error = VECTOR_RESERVE(&process->threads, 1)
				 ? thread_stop_begin(&thread, &process->rules)
				 : ENOMEM;
	if (!listing->error)
		process->threads.items[process->threads.count++] = thread;
}

static int visit_threads(process_stop *process, entry_visitor *visit)
{
	char path[TRACEE_PATH_BYTES];
	tracee leader = { process->proc, process->pid, .tid = process->pid };
	search listing = { process, process->threads.count, 0 };
	listing_read(process->proc, tracee_path(&leader, "..", path), visit, &listing);
	return listing.error;
}

/*
 * A thread that is finishing its call may need the others for that, so they are let go meanwhile.
 */
static int await_threads(process_stop *process)
{
	for (;; system_sleep(POLL_NANOSECONDS)) {
		bool is_settled = true, is_finishing = false, is_stuck = false;
		size_t kept = 0;
		for (size_t i = 0; i < process->threads.count; i++) {
			thread_stop *thread = &process->threads.items[i];
			is_settled &= thread_stop_poll(thread, &process->rules);
			is_finishing |= thread->state == THREAD_FINISHING;
			is_stuck |= thread->state == THREAD_STOPPING;
			if (thread->state != THREAD_FREE)
				process->threads.items[kept++] = *thread;
		}
		process->threads.count = kept;
		if (is_settled)
			return is_stuck ? ETIMEDOUT : 0;
		if (is_finishing)
			process_stop_end(process);
	}
}

static bool has_all_threads(const process_stop *process)
{
	const pid_t *spared = process->spared;
	uint64_t count = (spared[0] != 0) + (spared[1] && spared[1] != spared[0]);
	/* A main thread that has ended still counts. */
	for (size_t i = 0; i < process->threads.count; i++)
		count += process->threads.items[i].state == THREAD_STOPPED ||
			 process->threads.items[i].traced.tid == process->pid;
	char path[TRACEE_PATH_BYTES];
	tracee leader = { process->proc, process->pid, .tid = process->pid };
	proc_stat whole;
	return proc_stat_read(process->proc, tracee_path(&leader, ".", path), &whole) &&
	       whole.thread_count == count;
}

int process_stop_begin(process_stop *process)
{
	process->threads.count = 0;
	/* No thread is held up for an attempt that is bound to fail. */
	if (visit_threads(process, look))
		return EINPROGRESS;
	/* Threads that still ran may have made others, and a listing skips some while any end. */
	for (;;) {
		int error = visit_threads(process, seize);
		error = await_threads(process) ?: error;
		if (error || has_all_threads(process))
			return error;
		if (timeout_now() > process->rules.deadline)
			return ETIMEDOUT;
	}
}

void process_stop_end(process_stop *process)
{
	for (size_t i = 0; i < process->threads.count; i++)
		thread_stop_end(&process->threads.items[i]);
}
