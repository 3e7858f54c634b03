#include "heap/image/live.h"

#include "base/error.h"
#include "base/size.h"
#include "capture/proc/lines.h"
#include "capture/proc/listing.h"
#include "capture/proc/page_map.h"
#include "capture/proc/proc_stat.h"
#include "capture/stop/process_stop.h"
#include "heap/image/copy.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
	/* A mapping that is shared on purpose holds few pointers, so a larger one is not copied. */
	SHARED_COPY_BYTES = 64 << 20,
	GROWTH_BYTES = 4 << 20,
	RETRY_MICROSECONDS = 10000,
	REAPING_MICROSECONDS = 100000,
	PATIENCE_MICROSECONDS = 2 * G_USEC_PER_SEC,
};

typedef struct {
	heap_image *image;
	image_source *source;
	address_space *space;
	uint64_t max_pause;
	uint8_t *copy;
	uint64_t capacity_bytes, wanted_bytes, done_bytes, swapped_bytes;
	GPtrArray *epolls; /* The paths of their fdinfo files, under the thread's folder. */
	process_stop stop;
	GAsyncQueue *endings; /* The thread that pauses says there that it is done. */
	char *refusal;        /* Why the process is not paused, or NULL. */
} taking;

static void add_range(taking *work, uint64_t start, uint64_t end, bool is_copied)
{
	image_add_content(work->image, start, end);
	uint64_t offset = work->wanted_bytes;
	work->wanted_bytes += is_copied ? end - start : 0;
	if (!is_copied || work->wanted_bytes > work->capacity_bytes)
		return;
	GArray *extents = work->source->extents;
	if (extents->len && g_array_index(extents, image_extent, extents->len - 1).end == start)
		g_array_index(extents, image_extent, extents->len - 1).end = end;
	else
		g_array_append_val(extents, ((image_extent){ start, end, work->copy + offset }));
}

/* Reading a page in swap would bring it in, and a clean page of a file has nothing of its own. */
static void add_written_pages(taking *work, const mapping *area, address_range range)
{
	bool is_private = area->permissions[3] == 'p';
	uint64_t entries[512];
	for (page_walk walk =
		     PAGE_WALK(work->space->target.pagemap, range.start, range.end, entries);
	     page_walk_next(&walk);)
		if (walk.entry & PAGE_PRESENT && !(is_private && walk.entry & PAGE_OF_FILE))
			add_range(work, walk.page, walk.next,
				  is_private || area->rss_bytes <= SHARED_COPY_BYTES);
}

/* Lists the contents, and the extents that fit in the copy. */
static void plan_copy(taking *work)
{
	const address_space *space = work->space;
	g_array_set_size(work->image->contents, 0);
	g_array_set_size(work->source->extents, 0);
	work->wanted_bytes = work->swapped_bytes = 0;
	work->image->is_partial = false;
	for (const mapping *area = space->mappings.items;
	     area < space->mappings.items + space->mappings.count; area++) {
		const char *path = address_space_text(space, area->path);
		if ((area->permissions[3] == 's' && area->permissions[1] != 'w') ||
		    g_str_has_prefix(path, "[v"))
			continue;
		work->swapped_bytes += area->swap_bytes;
		work->image->is_partial |= area->is_hugetlb && area->permissions[3] == 'p';
		for (size_t i = address_space_resident_after(space, area->start);
		     i < space->resident.count && space->resident.items[i].start < area->end; i++) {
			address_range range = { larger(space->resident.items[i].start, area->start),
						smaller(space->resident.items[i].end, area->end) };
			if (area->inode || area->swap_bytes)
				add_written_pages(work, area, range);
			else
				add_range(work, range.start, range.end, true);
		}
	}
}

static void note_if_epoll(int folder, const char *number, void *data)
{
	char target[32] = "";
	if (readlinkat(folder, number, target, sizeof(target) - 1) > 0 &&
	    g_str_equal(target, "anon_inode:[eventpoll]"))
		g_ptr_array_add(data, g_strconcat("fdinfo/", number, NULL));
}

static void read_epoll_line(const char *line, size_t length G_GNUC_UNUSED, void *words)
{
	const char *field = strstr(line, " data:");
	if (field)
		g_array_append_val(
			words, (uint64_t){ g_ascii_strtoull(field + strlen(" data:"), NULL, 16) });
}

static void add_thread(taking *work, const tracee *traced, bool is_stopped)
{
	image_thread thread = { .tid = traced->tid };
	if (is_stopped) {
		const uintptr_t *general = traced->registers;
		thread.sp = general[TRACED_SP];
		thread.pc = general[TRACED_PC];
		thread.thread_pointer = general[TRACED_THREAD_POINTER];
		thread.register_count = TRACED_WORDS + VECTOR_REGISTER_BYTES / sizeof(uint64_t);
		thread.registers = g_new0(uint64_t, thread.register_count);
		memcpy(thread.registers, general, sizeof(traced->registers));
		/*
		 * No vector register outlives a call to libc, so those could only hide what is
		 * lost.
		 */
		struct iovec set = { thread.registers + TRACED_WORDS, VECTOR_REGISTER_BYTES };
		if (!(traced->call.number >= 0 &&
		      range_holds(work->stop.rules.wrappers[0], thread.pc)) &&
		    ptrace(PTRACE_GETREGSET, thread.tid, VECTOR_REGISTER_SET, &set) != 0)
			ptrace(PTRACE_GETREGSET, thread.tid, NT_PRFPREG, &set);
	}
	g_array_append_val(work->image->threads, thread);
}

static void add_running_thread(int folder G_GNUC_UNUSED, const char *number, void *data)
{
	add_thread(data, &(tracee){ .tid = (pid_t)g_ascii_strtoll(number, NULL, 10) }, false);
}

static int read_space_again(taking *work)
{
	address_space_target target = work->space->target;
	int cause = address_space_read_mappings(work->space, &target);
	address_space_read_residency(work->space);
	plan_copy(work);
	return cause;
}

static void copy_stopped(taking *work, uint64_t deadline)
{
	for (size_t i = 0; i < work->stop.threads.count; i++)
		if (work->stop.threads.items[i].state == THREAD_STOPPED)
			add_thread(work, &work->stop.threads.items[i].traced, true);
	if (read_space_again(work) || work->wanted_bytes > work->capacity_bytes) {
		work->refusal = g_strdup("it grew too fast to be copied");
		return;
	}
	for (size_t i = 0; i < work->epolls->len; i++)
		lines_read(work->space->target.proc, work->space->target.thread,
			   work->epolls->pdata[i], read_epoll_line, work->image->epoll_words);
	work->done_bytes = copy_extents(work->source, 0, true, deadline);
}

static const char *explain_stop(int cause)
{
	return cause == EPERM         ? "ptrace is refused, or a debugger has the process"
	       : cause == EINPROGRESS ? "a thread is in a system call that a pause would disturb"
	       : cause == ETIMEDOUT   ? "a thread did not stop in time"
				      : g_strerror(cause);
}

/* It has a thread of its own, whose end frees any of the process's that never came to a stop. */
static void *pause_and_copy(void *data)
{
	taking *work = data;
	int cause = EINPROGRESS;
	int64_t patient_until = g_get_monotonic_time() + PATIENCE_MICROSECONDS;
	for (;; g_usleep(RETRY_MICROSECONDS)) {
		uint64_t start = timeout_now();
		/* The last batches, and letting the threads go, take a little more. */
		work->stop.rules.deadline = start + work->max_pause - work->max_pause / 20;
		cause = process_stop_begin(&work->stop);
		if (!cause)
			copy_stopped(work, work->stop.rules.deadline);
		process_stop_end(&work->stop);
		work->source->pause_nanoseconds = timeout_now() - start;
		if (cause != EINPROGRESS || g_get_monotonic_time() > patient_until)
			break;
	}
	if (cause)
		work->refusal = g_strdup(explain_stop(cause));
	g_async_queue_push(work->endings, work);
	return NULL;
}

static void reap_if_dead(int folder, const char *number, void *data)
{
	const taking *work = data;
	pid_t tid = (pid_t)g_ascii_strtoll(number, NULL, 10);
	proc_stat found;
	if (tid != work->image->pid && proc_stat_read(folder, number, &found) && found.state == 'Z')
		waitpid(tid, NULL, __WALL | WNOHANG);
}

/*
 * An exec kills the threads that are already traced, and waits for them to be reaped. The pauser
 * cannot do that if it is about to trace the next, since the kernel holds it until the exec is
 * over.
 */
static void await_pauser(taking *work, GThread *pauser)
{
	g_autofree char *tasks = g_strconcat(work->space->target.process, "/task", NULL);
	while (!g_async_queue_timeout_pop(work->endings, REAPING_MICROSECONDS))
		listing_read(work->space->target.proc, tasks, reap_if_dead, work);
	g_thread_join(pauser);
}

static address_range find_library(const address_space *space, const char *name)
{
	g_autofree char *plain = g_strconcat("/", name, ".so", NULL),
			*versioned = g_strconcat("/", name, "-2.", NULL);
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		const char *base = strrchr(address_space_text(space, area->path), '/') ?: "";
		if (area->permissions[2] == 'x' &&
		    (g_str_has_prefix(base, plain) || g_str_has_prefix(base, versioned)))
			return (address_range){ area->start, area->end };
	}
	return (address_range){ 0 };
}

/* A signal that stopped the command during the pause would leave the process stopped too. */
static void try_pause(taking *work)
{
	g_autofree char *descriptors = g_strconcat(work->space->target.thread, "/fd", NULL);
	listing_read(work->space->target.proc, descriptors, note_if_epoll, work->epolls);
	static process_stop reused;
	work->stop = (process_stop){ work->space->target.proc, work->image->pid,
				     .rules.wrappers = { find_library(work->space, "libc"),
							 find_library(work->space, "libpthread") },
				     .threads = reused.threads };
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	g_autoptr(GAsyncQueue) endings = work->endings = g_async_queue_new();
	GThread *pauser = g_thread_try_new("pause", pause_and_copy, work, NULL);
	if (pauser)
		await_pauser(work, pauser);
	else
		work->refusal = g_strdup("dmprof could not start a thread");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	reused = work->stop;
}

static void copy_memory(taking *work)
{
	plan_copy(work);
	uint64_t capacity_bytes = work->wanted_bytes + work->wanted_bytes / 8 + GROWTH_BYTES;
	work->copy = workspace_take_copy(work->source->room, capacity_bytes);
	if (!work->copy) {
		work->refusal = g_strdup_printf(
			"dmprof has no room for a copy of %s in its cgroup or on this machine",
			size_format((int64_t)work->wanted_bytes).text);
		return;
	}
	work->capacity_bytes = capacity_bytes;
	read_space_again(work);
	if (copy_estimate(work->source, work->wanted_bytes) < work->max_pause)
		try_pause(work);
	if (!work->refusal && work->done_bytes < work->wanted_bytes)
		work->refusal = g_strdup_printf("a copy of %s takes longer than --max-pause, %g s",
						size_format((int64_t)work->wanted_bytes).text,
						(double)work->max_pause / 1e9);
	copy_extents(work->source, work->done_bytes, false, UINT64_MAX);
}

static void describe(taking *work)
{
	heap_image *image = work->image;
	const address_space_target *target = &work->space->target;
	image->is_running = work->refusal;
	if (image->is_running) {
		image_add_trouble(image, "the process was read while it ran, because %s",
				  work->refusal);
		g_autofree char *tasks = g_strconcat(target->process, "/task", NULL);
		g_array_set_size(image->threads, 0);
		listing_read(target->proc, tasks, add_running_thread, work);
	}
	if (image->is_partial)
		image_add_trouble(image, "its pages of hugetlbfs were not read");
	if (work->swapped_bytes)
		image_add_trouble(image, "%s is in swap, and was left there unread",
				  size_format((int64_t)work->swapped_bytes).text);
	image->is_partial |= work->swapped_bytes > 0;

	for (size_t i = 0; i < image->threads->len; i++) {
		image_thread *thread = &g_array_index(image->threads, image_thread, i);
		tracee_read_file(&(tracee){ target->proc, image->pid, .tid = thread->tid }, "comm",
				 thread->name, sizeof(thread->name));
		thread->name[strcspn(thread->name, "\n")] = '\0';
	}
	proc_stat stat;
	image->is_forked = proc_stat_read(target->proc, target->process, &stat) &&
			   stat.flags & PROCESS_HAS_ONLY_FORKED;
}

heap_image *live_image_take(address_space *space, uint64_t max_pause, const char *folder,
			    GError **error)
{
	g_autoptr(heap_image) image = image_new(space, folder);
	image_source *source = image->source;
	image->pid = (pid_t)g_ascii_strtoll(space->target.process, NULL, 10);
	source->root = g_strdup_printf("/proc/%s/root", space->target.thread);
	source->memory = memory_reader_open(space->target.proc, space->target.thread, false).fd;
	if (source->memory < 0 || space->target.pagemap < 0) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"process %d: its memory cannot be read: %s; that takes the right to ptrace it, as root has",
			image->pid, g_strerror(-MIN(source->memory, space->target.pagemap)));
		return NULL;
	}
	g_autoptr(GPtrArray) epolls = g_ptr_array_new_with_free_func(g_free);
	taking work = { image, source, space, max_pause, .epolls = epolls };
	copy_memory(&work);
	describe(&work);
	g_free(work.refusal);
	image_finish(image);
	return g_steal_pointer(&image);
}
