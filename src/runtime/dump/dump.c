#include "runtime/dump/dump.h"

#include "capture/go/heap.h"
#include "capture/proc/proc_stat.h"
#include "format/format.h"
#include "runtime/core/allocator.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/footprint.h"
#include "runtime/core/labels.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/table.h"
#include "runtime/dump/bound.h"
#include "runtime/dump/folder_access.h"
#include "runtime/dump/free_accounting.h"
#include "runtime/dump/high_water_mark.h"
#include "runtime/dump/inheritance.h"
#include "runtime/dump/pacing.h"
#include "runtime/dump/rises.h"
#include "runtime/dump/side_files.h"
#include "runtime/dump/status.h"
#include "runtime/dump/unrecorded.h"
#include "runtime/scan/scan.h"
#include "runtime/script/interpreter.h"
#include "runtime/spans/contexts.h"
#include "runtime/spans/events.h"
#include "runtime/track/built_in_checks.h"
#include "runtime/track/peak.h"
#include "runtime/track/peak_wait.h"
#include "runtime/track/recorder.h"
#include "runtime/track/regions.h"
#include "runtime/track/thread.h"

#include <string.h>
#include <time.h>

enum {
	SMAPS_BYTES_PER_NANOSECOND = 80, /* How fast the kernel counts resident memory. */
};

typedef struct {
	address_space space;
	block_accounting counted;
	kernel_facts kernel;
	go_heap go;
	free_memory_scratch free_scratch;
	uint64_t round, time_off;
	uint64_t read_clock; /* When the last capture had read which pages are shared. */
	run_files files;
	_Atomic uint32_t dumps_written;
	dump_times times;
	uint64_t next_try; /* After a dump was left out, the age before which none comes unasked. */
	bool has_events_file;
	uint32_t fatal_signal;
	const char *label; /* The program's own text, during a dump that it asked for. */
	bool wants_scan;
	const thread_registers *scan_sender;
	const char *scan_refusal;
	char stop_cause[512];
} run_state;

static struct {
	shadow_batch batch;
	atomic_bool has_lazy_free;
	/*
	 * A child does not even reuse the vectors, which the parent's helper may have been moving.
	 */
	run_state per_process;
} dumper;
TABLE_ROOT(dumper.per_process);

static run_state *const run = &dumper.per_process;

uint32_t dump_count(void)
{
	return run->dumps_written;
}

dump_times dump_times_so_far(void)
{
	return run->times;
}

shadow_batch *dump_shadow_batch(void)
{
	return &dumper.batch;
}

void dump_write_last_path(output *out)
{
	char name[RUN_FILE_BYTES];
	run_files_name(&run->files, run->dumps_written, "heap", name);
	output_format(out, "%s%s/%s", settings.folder, descriptors_subfolder(), name);
}

void dump_after_fork(void)
{
	high_water_mark_after_fork();
	pacing_end();
	RESET(dumper.per_process);
	rises_after_fork();
	side_files_after_fork();
	status_after_fork();
	scan_after_fork();
	arena_allow_reserve(false);
}

static void claim_own_memory(void)
{
	address_range extent;
	for (size_t i = 0; own_mapping(i, &extent); i++)
		address_space_claim(&run->space, LAYER_PROFILER,
				    (claim){ extent.start, extent.end, .kind = KIND_PROFILER });
}

static uint64_t captured_own_bytes(void)
{
	uint64_t size_bytes = 0;
	for (size_t i = 0; i < run->space.pieces.count; i++)
		if (run->space.pieces.items[i].kind == KIND_PROFILER)
			size_bytes += run->space.pieces.items[i].resident_bytes;
	return size_bytes;
}

/* A stack that the program supplied stays part of the block or mapping that it came from. */
static void claim_thread_stacks(void)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		pid_t tid = LOAD(state->tid);
		address_range stack = state->stack;
		if (tid && state->owns_stack && LOAD(state->tid) == tid)
			address_space_claim(
				&run->space, LAYER_STACKS,
				(claim){ page_ceiling(stack.start), stack.end, KIND_STACK,
					 .owner = address_space_thread_name(&run->space, tid) });
	}
}

static void claim_known(void)
{
	claim_own_memory();
	claim_thread_stacks();
	regions_claim(&run->space);
}

void dump_note_lazy_free(void)
{
	STORE(dumper.has_lazy_free, true);
}

static bool is_unasked(const char *reason)
{
	return strcmp(reason, "time") == 0 || strcmp(reason, "growth") == 0 ||
	       strcmp(reason, "peak") == 0;
}

static int open_page_map(void)
{
	FOLDER_ACCESS();
	return descriptor_get(DESCRIPTOR_PAGEMAP);
}

static int capture(const char *reason)
{
	address_space_target target = {
		.proc = descriptor_get(DESCRIPTOR_PROC),
		.process = "self",
		.thread = "thread-self",
		.is_own = true,
		.pagemap = open_page_map(),
		.avoids_scan = settings.avoids_scan,
		.rss_bytes = program_resident_bytes_dumped(),
		.between_steps = pacing_step,
	};
	if (is_unasked(reason) && !LOAD(dumper.has_lazy_free))
		target.smaps_limit_bytes = peak_wait_limit() * SMAPS_BYTES_PER_NANOSECOND;
	side_files_begin_dump();
	rises_begin_dump();
	int error =
		target.proc < 0 ? -target.proc : address_space_read_mappings(&run->space, &target);
	if (error)
		return error;
	claim_known();
	address_space_read_residency(&run->space);
	rises_read_rss();
	run->read_clock = process.per_process.birth + process_age();
	address_space_partition(&run->space);
	pacing_step();
	if (!run->space.ran_out)
		account_for_blocks(&run->counted, &run->space, &dumper.batch);
	if (!run->space.ran_out)
		account_for_pools(&run->counted, &run->space, &dumper.batch);
	if (run->space.ran_out)
		return ENOMEM;
	pacing_step();
	account_for_free_memory(&run->space, &run->free_scratch, reason);
	if (recorder_is_exact())
		run->space.heap_free.pool_bytes = run->counted.empty_pool_bytes;
	regions_name_creators(&run->space);
	rises_count(run->counted.rows.items, run->counted.rows.count);
	side_files_count(run->counted.rows.items, run->counted.rows.count);

	if (run->space.warning)
		diagnostics_warn(run->space.warning, NULL, 0);
	if (arena_ran_out())
		recorder_out_of_memory();
	run->space.warning = diagnostics_first_warning() ?: interpreters_trouble();
	return 0;
}

static void write_buckets(output *out, const void *facts)
{
	(void)facts;
	pacing_step();
	side_files_write_buckets(out, run->counted.rows.items, run->counted.rows.count);
	for (size_t i = 0; i < run->counted.pools.count; i++)
		side_files_write_bucket(out, run->counted.pools.items[i].bucket);
	for (size_t i = 0; i < run->space.pieces.count; i++) {
		const piece *part = &run->space.pieces.items[i];
		if (part->kind == KIND_STACK && part->bucket)
			side_files_write_bucket(out, part->bucket);
	}
	go_heap_write_buckets(out, &run->go);
	rises_write_buckets(out, side_files_write_bucket);
	scan_write_buckets(out, side_files_write_bucket);
}

static void write_pools(output *out)
{
	if (run->counted.pools.count)
		output_format(out, "POOLS:\n");
	for (size_t i = 0; i < run->counted.pools.count; i++) {
		const pool_row *row = &run->counted.pools.items[i];
		output_format(out, "%s %lu %lu %lu %u\n", kind_name(row->kind), row->virtual_bytes,
			      row->resident_bytes, row->blocks, row->bucket);
	}
}

static void write_names(output *out, const void *facts)
{
	(void)facts;
	pacing_step();
	side_files_write_names(out, &run->space);
	go_heap_write_names(out, &run->go);
}

/* Unlike the clock, this stands still while the process is stopped. */
static uint64_t processor_time(clockid_t whose)
{
	struct timespec used = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, whose, &used);
	return used.tv_sec * (uint64_t)SECOND + used.tv_nsec;
}

static void write_heap(output *out, const void *facts)
{
	pacing_step();
	dump_write_meta(out, facts, &run->space, run->counted.rows.items, run->counted.rows.count);
	dump_write_seconds(out, "ReadClock", run->read_clock);
	uint64_t own_time = processor_time(CLOCK_THREAD_CPUTIME_ID);
	dump_write_seconds(out, "CpuSeconds", processor_time(CLOCK_PROCESS_CPUTIME_ID) - own_time);
	dump_write_seconds(out, "DumpSeconds", run->times.all_cost);
	dump_write_seconds(out, "TimedDumpSeconds", run->times.timed_cost);
	dump_write_seconds(out, "UnrecordedSeconds", run->time_off);
	if (settings.checks_stacks)
		output_format(out, "CheckedStacks: %lu\nDifferingStacks: %lu\n",
			      LOAD(unwinding.stacks_checked), LOAD(unwinding.stacks_differing));
	if (run->label)
		output_format(out, "Requested: 1\n");
	if (process.is_attached)
		output_format(out, "Attached: 1\n");
	if (settings.no_thread)
		output_format(out, "NoThread: 1\n");
	if (run->fatal_signal)
		output_format(out, "Signal: %u\n", run->fatal_signal);
	inheritance_write_meta(out);
	bound_write_meta(out);
	built_ins_write_meta(out);
	events_write_dropped(out);
	scan_write_meta(out);
	go_heap_write_meta(out, &run->go);
	dump_write_memory(out, &run->space, run->counted.rows.items, run->counted.rows.count);
	side_files_write_small_rows(out, run->counted.rows.items, run->counted.rows.count);
	write_pools(out);
	rises_write(out);
	go_heap_write(out, &run->go);
	scan_write_holders(out);
	dump_write_open_files(out, &run->kernel.files, &run->space);
	contexts_write_statistics(out, side_files_last_context());
	run->times.last_heap_file_bytes = out->written_bytes + out->length;
}

static int write_maps(void)
{
	run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (run->files.folder < 0)
		return -run->files.folder;
	return !run->dumps_written || side_files_have_new_modules()
		       ? run_files_update_maps(&run->files, &run->space)
		       : 0;
}

static int write_events(void)
{
	if (!events_are_waiting(side_files_last_context()))
		return 0;
	run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (!run_folder_has_room(run->files.folder, 0))
		return ENOSPC;
	if (!run->has_events_file) {
		output_format(run_files_begin(&run->files), FORMAT_EVENTS_HEADER " %d\n",
			      FORMAT_VERSION);
		int error = run_files_publish(&run->files, 0, "events", 0);
		if (error)
			return error;
		run->has_events_file = true;
	}
	events_write(run_files_append(&run->files, "events"), side_files_last_context());
	return run_files_finish(&run->files);
}

void dump_stop_recording(const char *cause, const char *subject, int error)
{
	output out = OUTPUT_OVER(run->stop_cause);
	output_format(&out, "recording stopped: %s", cause);
	/*
	 * Running out of memory has had its own message, if it stopped the recording of blocks
	 * first.
	 */
	if (error != ENOMEM || !recorder.is_disabled)
		diagnostics_print(output_string(&out), subject, error);
	out.length = 0;
	output_format(&out, "%s%s%s", cause, subject ? " " : "", subject ? subject : "");
	if (error)
		output_format(&out, ": %s", diagnostics_describe(error));
	status_set_ending(ENDING_STOPPED, 0, output_string(&out));
	recorder_give_up();
}

#define DISK_WAS_FULL "dumps were left out while the disk was nearly full"

static bool will_pass(int error)
{
	return error == ENOSPC || error == EDQUOT || error == EMFILE || error == ENFILE;
}

/* Stops recording after an error, unless it is one that may pass. */
static int handle_error(const char *cause, const char *subject, int error)
{
	if (will_pass(error)) {
		diagnostics_warn(error == ENOSPC || error == EDQUOT
					 ? DISK_WAS_FULL
					 : "dumps were left out while no file could be opened",
				 NULL, 0);
		run->next_try =
			process_age() + larger(SECOND / 2, run->times.last_processor_time * 10);
	} else if (error) {
		dump_stop_recording(cause, subject, error);
	}
	return error;
}

static int handle_write_error(int error)
{
	return handle_error("cannot write to", settings.folder, error);
}

int dump_begin_run(void)
{
	process_move(PHASE_ENDING, PHASE_RECORDING);
	if (!process_writes_dumps())
		return EIO;
	if (status_exists()) {
		status_set_ending(ENDING_RUNNING, 0, NULL);
		return 0;
	}
	FOLDER_ACCESS();
	run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (run->files.folder >= 0 && !status_may_be_created(run->files.folder)) {
		/* One message is enough, however many processes there are. */
		diagnostics_mark(DISK_WAS_FULL);
		return handle_write_error(ENOSPC);
	}
	run->files.run_id = dump_new_run_id();
	int error = run->files.folder < 0
			    ? -run->files.folder
			    : status_create(&run->files, settings.run_name[0] ? settings.run_name
									      : process.name);
	if (error && !run->files.prefix[0] && !will_pass(error))
		unrecorded_note(process.name, process.per_process.pid, UNRECORDED_ERROR, error);
	return handle_write_error(error);
}

void dump_end_run(const request *asked)
{
	/* A signal can still end a process that has begun to exit, but nothing follows a signal. */
	if (run->fatal_signal)
		return;
	run->fatal_signal = asked->ending == ENDING_SIGNAL ? asked->number : 0;
	int error = asked->sender   ? dump_take_scanned(asked->reason, asked->sender, NULL)
		    : asked->reason ? dump_take(asked->reason)
				    : 0;
	process_move(PHASE_RECORDING, PHASE_ENDING);
	if (!process_writes_dumps())
		return;
	unrecorded_write();
	if (will_pass(error)) {
		status_set_ending(ENDING_STOPPED, 0,
				  error == ENOSPC || error == EDQUOT
					  ? "the disk was too full for the last dump"
					  : "no file could be opened for the last dump");
		return;
	}
	if (asked->ending == ENDING_EXEC && !run->dumps_written) {
		FOLDER_ACCESS();
		run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
		status_remove(&run->files);
		return;
	}
	if (!process.is_attached)
		high_water_mark_note();
	status_set_ending(asked->ending, asked->number, asked->cause);
}

void dump_close_run(void)
{
	status_close();
	inheritance_withdraw();
	side_files_after_fork();
	/* The vectors stay, since the arena would not get their memory back. */
	RESET(run->files);
	RESET(run->times);
	run->dumps_written = run->next_try = 0;
	run->has_events_file = false;
}

void dump_move_run(uid_t user)
{
	FOLDER_ACCESS();
	int subfolder = folder_make_for_user(user);
	if (subfolder < 0)
		return;
	run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	run_files_move(&run->files, run->dumps_written, subfolder, user);
	descriptors_use_subfolder(subfolder, user);
}

int dump_flush_events(void)
{
	/* Events belong to a run, and there is none without a dump. */
	if (!run->dumps_written)
		return process_age() < run->next_try ? EAGAIN : dump_take("checkpoint");
	FOLDER_ACCESS();
	return process_writes_dumps() ? handle_write_error(write_events()) : EIO;
}

static int write_files(const dump_facts *facts)
{
	FOLDER_ACCESS();
	pacing_step();
	side_files_begin_files(descriptor_get(DESCRIPTOR_FOLDER), !run->dumps_written);
	side_files_choose_small(run->counted.rows.items, run->counted.rows.count);
	int error = write_maps();
	dump_writers writers = { side_files_write_stacks, write_buckets, write_names, write_heap,
				 facts };
	if (!error)
		error = run_files_write_dump(&run->files, run->dumps_written + 1, &writers,
					     facts->unix_milliseconds);
	run->dumps_written += !error;
	if (error) {
		side_files_take_back();
		go_heap_take_back(&run->go);
	} else {
		side_files_keep(&run->files, run->dumps_written);
	}
	return error ? error : write_events();
}

int dump_take(const char *reason)
{
	if (process.phase != PHASE_RECORDING)
		return process.phase == PHASE_ENDING ? ECANCELED
		       : settings.folder[0]          ? EIO
						     : ENOENT;
	if (is_unasked(reason) && process_age() < run->next_try)
		return EAGAIN;
	int error = status_exists() ? 0 : dump_begin_run();
	if (error)
		return error;
	if (!run_folder_has_room(descriptor_get(DESCRIPTOR_FOLDER), 0))
		return handle_write_error(ENOSPC);
	/*
	 * A launcher that has made a PID namespace has no helper, and is not in its child's /proc.
	 */
	if (!this_thread.is_helper &&
	    SYSTEM_CALL(SYS_faccessat, descriptor_get(DESCRIPTOR_PROC), "self", F_OK) == -ENOENT &&
	    run->dumps_written)
		return ENOENT;
	uint64_t start = process_age(), processor_start = processor_time(CLOCK_THREAD_CPUTIME_ID);

	static char kept_reason[LABEL_BYTES_LIMIT + 1];
	output reason_copy = OUTPUT_OVER(kept_reason);
	const char *caption = run->label ?: reason;
	output_bytes(&reason_copy, caption, label_kept_bytes(caption));
	dump_facts facts = {
		.unix_milliseconds = dump_unix_milliseconds(),
		.age_nanoseconds = start,
		.clock = process.per_process.birth + start,
		.round = run->round,
		.kernel = &run->kernel,
		.run_id = run->files.run_id,
		.sample_bytes = recorder.sample_bytes,
		.pid = (pid_t)SYSTEM_CALL(SYS_getpid),
		.parent_pid = (pid_t)SYSTEM_CALL(SYS_getppid),
		.reason = output_string(&reason_copy),
		.command_line = process.command_line,
		.allocator = allocator_name(),
	};
	run->time_off = recorder_time_off();
	peak_dump_begins();
	status_note_rss(program_resident_bytes_dumped());
	uint64_t mark_bytes = high_water_mark_read();
	arena_allow_reserve(true);
	error = capture(reason);
	if (!error && built_in_checks_judge_free_pages(&run->space))
		error = capture(reason);
	facts.coverage = recorder_coverage();
	capture_quality quality = peak_dump_captured(captured_own_bytes());
	if (quality != CAPTURE_WHOLE && !run->space.warning)
		run->space.warning = "the program freed much memory during this dump, since dmprof "
				     "would not hold it up any longer; so blocks are missing";

	if (error) {
		handle_error("cannot take a dump", NULL, error);
	} else if (quality != CAPTURE_NEEDLESS || !is_unasked(reason)) {
		if (!is_unasked(reason))
			run->kernel.files.sockets.fresh_until = 0;
		kernel_facts_read(&run->kernel, &run->space);
		go_heap_read(&run->go, &run->space, run->files.run_id);
		cgroup_account account;
		if (cgroup_read_account(status_cgroup(), cgroup_tightest_folder(status_cgroup()),
					&account))
			facts.account = &account;
		if (run->wants_scan)
			run->scan_refusal = scan_run(
				&(scan_request){ &run->space, claim_known, status_cgroup(),
						 run->scan_sender, strcmp(reason, "exit") == 0 });
		error = handle_write_error(write_files(&facts));
	}
	arena_allow_reserve(false);
	high_water_mark_discount_dump(mark_bytes);

	run->times.last_start = start;
	run->times.last_processor_time = processor_time(CLOCK_THREAD_CPUTIME_ID) - processor_start;
	uint64_t cost = process_age() - start;
	run->times.all_cost += cost;
	run->times.timed_cost += strcmp(reason, "time") == 0 ? cost : 0;
	return error;
}

int dump_take_requested(const char *label)
{
	run->label = label;
	int error = dump_take("request");
	run->label = NULL;
	return error;
}

int dump_take_timed(uint64_t round)
{
	run->round = round;
	if (recorder.sample_bytes)
		pacing_begin();
	int error = dump_take("time");
	pacing_end();
	run->round = 0;
	return error;
}

int dump_take_scanned(const char *reason, const thread_registers *sender, const char **refusal)
{
	run->wants_scan = true;
	run->scan_sender = sender;
	run->scan_refusal = NULL;
	int error = dump_take(reason);
	run->wants_scan = false;
	scan_forget();
	if (refusal)
		*refusal = run->scan_refusal;
	return error;
}
