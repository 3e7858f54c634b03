#include "runtime/scan/scan.h"
#include "runtime/track/peak.h"

#include "capture/proc/proc_stat.h"
#include "capture/write/dump_text.h"
#include "runtime/core/child.h"
#include "runtime/scan/copy.h"
#include "runtime/scan/tally.h"
#include "runtime/track/built_in_checks.h"
#include "runtime/track/missed.h"
#include "runtime/track/recorder.h"
#include "runtime/track/thread.h"
#include "runtime/unwind/modules.h"

#include <signal.h>
#include <sys/mman.h>

enum {
	SPARE_BYTES = 16 << 20, /* What a scan leaves free under a cgroup's limit. */
	PAGE_TABLE_RATIO = 256,
	LEAST_SECONDS = 60,
	SECONDS_PER_GIB = 30,
	MOST_COPIES = 5,
	WAITS_PER_STUCK_LOOK = 32,
};

static const char no_memory[] = "there is not enough memory for it";
static const char stuck[] = "its allocator was locked each time that its threads were paused";

typedef struct {
	scan_request asked;
	program_copy copy;
	int pipe_ends[2];
	VECTOR(holder_row) rows;
	bool is_kept;
	const char *refusal;
	uint64_t nanoseconds;
} scan_state;

static struct {
	scan_state per_process;
} scanner;

static scan_state *const scan = &scanner.per_process;

void scan_after_fork(void)
{
	RESET(scanner.per_process);
	missed_hold_resizes(false);
}

const char *scan_find_obstacle(void)
{
	if (recorder.has_sampled)
		return "the recording is sampled, and a scan must know every block";
	const built_in *own = built_in_malloc();
	if (own && LOAD(own->state) >= BUILT_IN_REFUSED)
		return "the program's own malloc could not be hooked, and a scan must know every block";
	if (!recorder_is_exact())
		return "blocks went unrecorded, as they do before an attach or during a pause, and a scan must know every block";
	return missed_too_many()
		       ? "too many blocks were allocated in signal handlers that interrupted dmprof"
		       : built_in_checks_find_scan_obstacle();
}

/* The copy's own mappings are the only list that is sure to be of the same instant. */
static bool read_own_space(address_space *space)
{
	address_space_target target = space->target;
	target.pagemap = system_open(target.proc, "self/pagemap", O_RDONLY);
	int score = system_open(target.proc, "self/oom_score_adj", O_WRONLY);
	SYSTEM_CALL(SYS_write, score, "1000", 4);
	child_forbid_core();
	if (!unforked_restore(&scan->copy.unforked) || address_space_read_mappings(space, &target))
		return false;
	scan->asked.claim_known();
	address_space_read_residency(space);
	address_space_partition(space);
	protection_keys_allow_all();
	for (const mapping *area = space->mappings.items;
	     area < space->mappings.items + space->mappings.count; area++)
		if (area->permissions[0] != 'r' && !area->inode)
			SYSTEM_CALL(SYS_mprotect, area->start, area->end - area->start, PROT_READ);
	return !space->ran_out;
}

static int search_copy(void)
{
	reachability found = { 0 };
	address_space *space = scan->asked.space;
	if (!read_own_space(space) || !mark_start(&found.marks, space) ||
	    !roots_mark(&found, space, &scan->copy.pause, &scan->copy.unforked,
			scan->asked.is_at_exit))
		return 1;
	mark_lost(&found.marks);
	return !tally_write(&found, scan->pipe_ends[1]);
}

static bool has_room(uint64_t size_bytes)
{
	const cgroup *group = scan->asked.memory_group;
	cgroup_account account;
	return !cgroup_read_account(group, group->limiting_folder, &account) || !account.limit ||
	       account.working_set + size_bytes + SPARE_BYTES <= account.limit;
}

static bool is_copy_asleep(void)
{
	char path[24];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%d", scan->copy.pid);
	proc_stat found;
	return proc_stat_read(scan->copy.pause.proc, output_string(&out), &found) &&
	       found.state == 'S';
}

/* Reads the rows until the copy closes its end. Each page that the program writes is now copied. */
static const char *collect_rows(void)
{
	uint64_t seconds = LEAST_SECONDS + (scan->asked.space->rss_bytes * SECONDS_PER_GIB >> 30);
	uint64_t deadline = process_age() + seconds * SECOND;
	size_t size_bytes = 0;
	for (unsigned waits = 1; VECTOR_RESERVE(&scan->rows, 1024);) {
		bool was_asleep = waits % WAITS_PER_STUCK_LOOK == 0 && is_copy_asleep();
		long length = SYSTEM_CALL(SYS_read, scan->pipe_ends[0],
					  (char *)scan->rows.items + size_bytes,
					  scan->rows.capacity * sizeof(holder_row) - size_bytes);
		if (length == 0)
			return NULL;
		size_bytes += length > 0 ? length : 0;
		scan->rows.count = size_bytes / sizeof(holder_row);
		if (length > 0)
			continue;
		/*
		 * The copy asks the allocator for the sizes of blocks, for which jemalloc may take
		 * a lock that a paused thread held. Until it writes, it sleeps for nothing else.
		 */
		if (was_asleep && size_bytes == 0)
			return stuck;
		peak_skip();
		if (++waits % 4 == 0 && !has_room(0))
			break;
		if (process_age() > deadline)
			return "it took too long";
		system_sleep(MILLISECOND / 2);
	}
	return no_memory;
}

static const char *explain(int error)
{
	switch (error) {
	case EPERM:
		return "its threads cannot be paused: it is being traced already, has changed its user, or may not use ptrace";
	case ENOSYS:
		return "its threads cannot be paused: a seccomp filter forbids ptrace";
	case ETIMEDOUT:
		return "one of its threads did not pause within two seconds";
	case EINPROGRESS:
		return "one of its threads stayed in a system call that a pause would cut short or prolong";
	case EBUSY:
		return "one of its threads stayed in realloc, where a block is in no one place";
	case EFBIG:
		return "over 64 MiB of its memory is marked not to be forked";
	case EAGAIN:
		return "the limit on processes leaves no room for the two that a scan needs";
	case ENOMEM:
		return no_memory;
	default:
		return "it may not make the processes and the pipe that a scan needs";
	}
}

/* The numbers of threads in another namespace's /proc would be those of other processes. */
static bool is_own_proc(int proc, pid_t pid)
{
	char text[24] = { 0 };
	const char *number = text;
	SYSTEM_CALL(SYS_readlinkat, proc, "self", text, sizeof(text) - 1);
	return text_read_number(&number, 10) == (uint64_t)pid;
}

static const char *copy_and_search(void)
{
	const address_space *space = scan->asked.space;
	program_copy *copy = &scan->copy;
	copy->search = search_copy;
	copy->pause.proc = space->target.proc;
	copy->pause.pid = (pid_t)SYSTEM_CALL(SYS_getpid);
	copy->pause.own_tid = (pid_t)SYSTEM_CALL(SYS_gettid);
	copy->pause.sender = scan->asked.sender;
	if (!is_own_proc(copy->pause.proc, copy->pause.pid))
		return "its /proc is that of another PID namespace";
	if (!has_room(heap_counters_sum().live_blocks * INDEX_BYTES_PER_BLOCK +
		      space->rss_bytes / PAGE_TABLE_RATIO))
		return no_memory;
	int error = (int)-SYSTEM_CALL(SYS_pipe2, scan->pipe_ends, O_CLOEXEC);
	if (error)
		return explain(error);
	SYSTEM_CALL(SYS_fcntl, scan->pipe_ends[0], F_SETFL, O_NONBLOCK);
	error = unforked_prepare(&copy->unforked, space, copy->pause.pid) ?: copy_make(copy);
	unforked_release(&copy->unforked);
	system_close(scan->pipe_ends[1]);
	if (!error)
		pause_read_names(&copy->pause);
	const char *refusal = error ? explain(error) : collect_rows();
	system_close(scan->pipe_ends[0]);
	if (!error && refusal)
		SYSTEM_CALL(SYS_kill, copy->pid, SIGKILL);
	if (!error && !child_await(copy->pid) && !refusal)
		refusal = "the process that searched ran out of memory, or met a damaged heap";
	return refusal;
}

static const char *search_until_not_stuck(void)
{
	const char *refusal = stuck;
	scan->copy.pause_nanoseconds = 0;
	for (int copies = 0; refusal == stuck && copies < MOST_COPIES; copies++)
		refusal = copy_and_search();
	return refusal;
}

/* A variable becomes a bucket with one frame, and so is named, cached and kept as any frame is. */
static bool make_variable_buckets(void)
{
	for (holder_row *row = scan->rows.items; row < scan->rows.items + scan->rows.count; row++) {
		if (row->holder.type != HOLDER_VARIABLE)
			continue;
		uintptr_t frame = (uintptr_t)row->holder.detail + 1;
		uint32_t node = node_child_anyway(NODE_ROOT, frame + modules_locate(frame).alias);
		if (!(row->holder.detail = bucket_of(node, (bucket_tag){ 0 })))
			return false;
	}
	return true;
}

const char *scan_run(const scan_request *asked)
{
	uint64_t start = process_age();
	scan->asked = *asked;
	/* The recording may have been paused while the dump was being read. */
	scan->refusal = scan_find_obstacle() ?: search_until_not_stuck() ?: scan_find_obstacle();
	if (!scan->refusal && !make_variable_buckets())
		scan->refusal = no_memory;
	if (scan->refusal)
		scan->rows.count = 0;
	scan->is_kept = !scan->refusal;
	scan->nanoseconds = process_age() - start;
	return scan->refusal;
}

void scan_write_meta(output *out)
{
	if (scan->refusal)
		output_text_line(out, "ScanRefused: ", scan->refusal);
	if (!scan->is_kept)
		return;
	uint64_t lost_bytes = 0;
	for (const holder_row *row = scan->rows.items; row < scan->rows.items + scan->rows.count;
	     row++)
		lost_bytes +=
			row->holder.type == HOLDER_LOST && row->holder.detail ? row->size_bytes : 0;
	output_format(out, "Lost: %lu\n", lost_bytes);
	dump_write_seconds(out, "ScanSeconds", scan->nanoseconds);
	dump_write_seconds(out, "PauseSeconds", scan->copy.pause_nanoseconds);
}

void scan_write_holders(output *out)
{
	static const char *const words[HOLDER_TYPE_COUNT] = {
		"lost",       "variable", "mapping",   "stack",       "thread-local", "anonymous",
		"unrecorded", "epoll",    "allocator", "before-fork", "interpreter",
	};
	if (scan->is_kept)
		output_format(out, "HOLDERS:\n");
	for (size_t i = 0; i < scan->rows.count; i++) {
		const holder_row *row = &scan->rows.items[i];
		output_format(out, "%lu %lu %lu %s", row->size_bytes, row->blocks, row->bucket,
			      words[row->holder.type]);
		if (row->holder.type == HOLDER_STACK)
			output_text_line(out, " ",
					 scan->copy.pause.threads.items[row->holder.detail].name);
		else if (row->holder.type < HOLDER_STACK)
			output_format(out, " %lu\n", (uint64_t)row->holder.detail);
		else
			output_bytes(out, "\n", 1);
	}
}

void scan_write_buckets(output *out, void (*write)(output *out, uint32_t bucket))
{
	for (size_t i = 0; i < scan->rows.count; i++) {
		const holder_row *row = &scan->rows.items[i];
		write(out, row->bucket);
		if (row->holder.type < HOLDER_STACK && row->holder.detail)
			write(out, row->holder.detail);
	}
}

void scan_forget(void)
{
	arena_release(scan->rows.items, scan->rows.capacity * sizeof(holder_row));
	scan->rows.count = 0;
	scan->is_kept = false;
	scan->refusal = NULL;
}
