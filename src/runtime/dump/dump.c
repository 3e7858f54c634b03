#include "runtime/dump/dump.h"

#include "format/format.h"
#include "runtime/core/allocator.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/footprint.h"
#include "runtime/core/labels.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/folder_access.h"
#include "runtime/dump/side_files.h"
#include "runtime/spans/contexts.h"
#include "runtime/spans/events.h"
#include "runtime/track/peak.h"
#include "runtime/track/recorder.h"
#include "runtime/track/regions.h"
#include "runtime/track/thread.h"

#include <string.h>

typedef struct {
	address_space space;
	block_accounting counted;
	run_files files;
	_Atomic uint32_t dumps_written;
	dump_times times;
	bool are_held, has_events_file;
} run_state;

static struct {
	shadow_batch batch;
	/* A child does not even reuse the vectors, which the parent's helper may have been moving.
	 */
	run_state per_process;
} dumper;

static run_state *const run = &dumper.per_process;

uint32_t dump_count(void)
{
	return run->dumps_written;
}

dump_times dump_times_so_far(void)
{
	return run->times;
}

void dumps_hold(bool is_held)
{
	run->are_held = is_held;
}

void dump_write_last_path(output *out)
{
	char name[RUN_FILE_BYTES];
	run_files_name(&run->files, run->dumps_written, "heap", name);
	output_format(out, "%s/%s", settings.folder, name);
}

void dump_after_fork(void)
{
	RESET(dumper.per_process);
	side_files_after_fork();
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
		address_range stack = state->unwinder.stack;
		if (tid && state->owns_stack && LOAD(state->tid) == tid)
			address_space_claim(
				&run->space, LAYER_STACKS,
				(claim){ page_ceiling(stack.start), stack.end, KIND_STACK,
					 .owner = address_space_thread_name(&run->space, tid) });
	}
}

static int capture(void)
{
	address_space_target target = {
		.proc = descriptor_get(DESCRIPTOR_PROC),
		.process = "self",
		.thread = "thread-self",
		.is_own = true,
		.pagemap = descriptor_get(DESCRIPTOR_PAGEMAP),
		.avoids_scan = settings.avoids_scan,
	};
	side_files_begin_dump();
	int error =
		target.proc < 0 ? -target.proc : address_space_read_mappings(&run->space, &target);
	if (error)
		return error;
	claim_own_memory();
	claim_thread_stacks();
	regions_claim(&run->space);
	address_space_read_residency(&run->space);
	address_space_partition(&run->space);
	if (!run->space.ran_out)
		account_for_blocks(&run->counted, &run->space, &dumper.batch);
	if (!run->space.ran_out)
		account_for_pools(&run->counted, &run->space, &dumper.batch);
	if (run->space.ran_out)
		return ENOMEM;
	side_files_count(run->counted.rows.items, run->counted.rows.count);

	if (run->space.warning)
		diagnostics_warn(run->space.warning, NULL, 0);
	if (stack_tree_is_full())
		diagnostics_warn("too many different stacks, so new ones are cut short", NULL, 0);
	if (arena_ran_out())
		recorder_out_of_memory();
	run->space.warning = diagnostics_first_warning();
	return 0;
}

static void write_buckets(output *out)
{
	for (size_t i = 0; i < run->counted.rows.count; i++)
		side_files_write_bucket(out, run->counted.rows.items[i].bucket);
	for (size_t i = 0; i < run->counted.pools.count; i++)
		side_files_write_bucket(out, run->counted.pools.items[i].bucket);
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

static void write_names(output *out)
{
	side_files_write_names(out, &run->space);
}

static void write_heap(output *out, const void *facts)
{
	dump_write_meta(out, facts, &run->space, run->counted.rows.items, run->counted.rows.count);
	dump_write_seconds(out, "DumpSeconds", run->times.all_cost);
	dump_write_seconds(out, "TimedDumpSeconds", run->times.timed_cost);
	if (settings.checks_stacks)
		output_format(out, "CheckedStacks: %lu\nDifferingStacks: %lu\n",
			      LOAD(unwinding.stacks_checked), LOAD(unwinding.stacks_differing));
	events_write_dropped(out);
	dump_write_memory(out, &run->space, run->counted.rows.items, run->counted.rows.count);
	write_pools(out);
	contexts_write_statistics(out, side_files_last_context());
}

static int write_maps(pid_t pid)
{
	run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (run->files.folder < 0)
		return -run->files.folder;
	if (!run->files.prefix[0])
		return run_files_reserve(&run->files,
					 settings.run_name[0] ? settings.run_name : process.name,
					 pid, &run->space);
	return side_files_have_new_modules() ? run_files_update_maps(&run->files, &run->space) : 0;
}

static int write_events(void)
{
	if (!events_are_waiting(side_files_last_context()))
		return 0;
	run->files.folder = descriptor_get(DESCRIPTOR_FOLDER);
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

static int stop_on_write_error(int error)
{
	if (error) {
		diagnostics_warn("recording stopped: cannot write to", settings.folder, error);
		recorder_give_up();
	}
	return error;
}

int dump_flush_events(void)
{
	/* Events belong to a run, and there is none without a dump. */
	if (!run->dumps_written)
		return dump_take("checkpoint", NULL);
	FOLDER_ACCESS();
	return process_writes_dumps() ? stop_on_write_error(write_events()) : EIO;
}

static int write_files(const dump_facts *facts)
{
	FOLDER_ACCESS();
	int error = write_maps(facts->pid);
	dump_writers writers = { side_files_write_stacks, write_buckets, write_names, write_heap,
				 facts };
	if (!error)
		error = run_files_write_dump(&run->files, run->dumps_written + 1, &writers,
					     facts->unix_milliseconds);
	run->dumps_written += !error;
	return error ? error : write_events();
}

int dump_take(const char *reason, void (*captured)(void))
{
	if (run->are_held || !process_writes_dumps())
		return run->are_held ? ECANCELED : settings.folder[0] ? EIO : ENOENT;
	uint64_t start = process_age();
	run->files.run_id = run->files.run_id ?: dump_new_run_id();

	static char kept_reason[LABEL_BYTES_LIMIT + 1];
	output reason_copy = OUTPUT_OVER(kept_reason);
	output_bytes(&reason_copy, reason, label_kept_bytes(reason));
	dump_facts facts = {
		.unix_milliseconds = dump_unix_milliseconds(),
		.age_nanoseconds = start,
		.run_id = run->files.run_id,
		.sample_bytes = recorder.sample_bytes,
		.pid = (pid_t)SYSTEM_CALL(SYS_getpid),
		.parent_pid = (pid_t)SYSTEM_CALL(SYS_getppid),
		.reason = output_string(&reason_copy),
		.command_line = process.command_line,
		.allocator = allocator_name(),
	};
	peak_dump_begins();
	int error = capture();
	facts.coverage = recorder_coverage();
	peak_dump_captured(captured_own_bytes());
	if (captured)
		captured();

	if (error) {
		diagnostics_warn("recording stopped: cannot take a dump", NULL, error);
		recorder_give_up();
	} else {
		error = stop_on_write_error(write_files(&facts));
	}

	run->times.last_start = start;
	run->times.last_cost = process_age() - start;
	run->times.all_cost += run->times.last_cost;
	run->times.timed_cost += strcmp(facts.reason, "time") == 0 ? run->times.last_cost : 0;
	return error;
}
