#include "runtime/dump.h"

#include "format/format.h"
#include "runtime/contexts.h"
#include "runtime/descriptors.h"
#include "runtime/dump_tables.h"
#include "runtime/events.h"
#include "runtime/labels.h"
#include "runtime/next.h"
#include "runtime/peak.h"
#include "runtime/process.h"
#include "runtime/recorder.h"
#include "runtime/regions.h"
#include "runtime/settings.h"
#include "runtime/trouble.h"

#include <string.h>

static survey view;
static census counted;
static run_files files;
static _Atomic uint32_t dumps_written;
static dump_times times;
static bool are_held, has_parents_tables, has_events_file;

uint32_t dump_count(void)
{
	return dumps_written;
}

dump_times dump_times_so_far(void)
{
	return times;
}

void dumps_hold(bool is_held)
{
	are_held = is_held;
}

void dump_write_last_path(output *out)
{
	char name[RUN_FILE_BYTES];
	run_files_name(&files, dumps_written, "heap", name);
	output_format(out, "%s/%s", settings.folder, name);
}

void dump_after_fork(void)
{
	/* The parent's helper may have been moving these when the fork came. */
	view = (survey){ 0 };
	counted.rows = (__typeof__(counted.rows)){ 0 };
	counted.pools = (__typeof__(counted.pools)){ 0 };
	counted.variances = (__typeof__(counted.variances)){ 0 };
	files = (run_files){ 0 };
	times = (dump_times){ 0 };
	dumps_written = 0;
	are_held = has_events_file = false;
	has_parents_tables = true;
}

static void claim_own_memory(void)
{
	address_range chunk;
	for (size_t i = 0; arena_chunk(i, &chunk); i++)
		survey_claim(&view, LAYER_PROFILER,
			     (claim){ chunk.start, chunk.end, .kind = KIND_PROFILER });
	survey_claim(&view, LAYER_PROFILER,
		     (claim){ code.own.start, code.own.end, .kind = KIND_PROFILER });
}

/* A stack that the program supplied is part of a block or mapping that it asked for, and stays so.
 */
static void claim_thread_stacks(void)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		pid_t tid = LOAD(state->tid);
		address_range stack = state->walker.stack;
		if (tid && state->owns_stack && LOAD(state->tid) == tid)
			survey_claim(&view, LAYER_STACKS,
				     (claim){ page_ceiling(stack.start), stack.end, KIND_STACK,
					      .owner = survey_thread_name(&view, tid) });
	}
}

static int capture(void)
{
	survey_target target = {
		.proc = descriptor_get(DESCRIPTOR_PROC),
		.process = "self",
		.thread = "thread-self",
		.tid = (pid_t)SYSTEM_CALL(SYS_gettid),
		.pagemap = descriptor_get(DESCRIPTOR_PAGEMAP),
		.avoids_scan = settings.avoids_scan,
	};
	dump_tables_mark_modules();
	int error = target.proc < 0 ? -target.proc : survey_read_mappings(&view, &target);
	if (error)
		return error;
	claim_own_memory();
	claim_thread_stacks();
	regions_claim(&view);
	survey_read_residency(&view);
	survey_tile(&view);
	if (!view.ran_out)
		census_take(&counted, &view);
	if (view.ran_out)
		return ENOMEM;
	dump_tables_count(counted.rows.items, counted.rows.count);

	if (view.trouble)
		trouble_report(view.trouble, NULL, 0);
	if (stack_tree_is_full())
		trouble_report("too many different stacks, so new ones are cut short", NULL, 0);
	if (arena_ran_out())
		recorder_out_of_memory();
	view.trouble = trouble_reported();
	return 0;
}

static void write_buckets(output *out, bool is_first)
{
	if (is_first)
		dump_write_first_buckets(out);
	for (size_t i = 0; i < counted.rows.count; i++)
		dump_tables_write_bucket(out, counted.rows.items[i].bucket);
	for (size_t i = 0; i < counted.pools.count; i++)
		dump_tables_write_bucket(out, counted.pools.items[i].bucket);
}

static void write_pools(output *out)
{
	if (counted.pools.count)
		output_format(out, "POOLS:\n");
	for (size_t i = 0; i < counted.pools.count; i++) {
		const pool_row *row = &counted.pools.items[i];
		output_format(out, "%s %u %u %u %d\n", kind_name(row->kind), row->virtual_bytes,
			      row->resident_bytes, row->blocks, row->bucket);
	}
}

static void write_heap(output *out, const dump_facts *facts)
{
	dump_write_meta(out, facts, &view, counted.rows.items, counted.rows.count);
	dump_write_seconds(out, "DumpSeconds", times.all_cost);
	dump_write_seconds(out, "TimedDumpSeconds", times.timed_cost);
	if (settings.checks_stacks)
		output_format(out, "CheckedStacks: %u\nDifferingStacks: %u\n", LOAD(stacks_checked),
			      LOAD(stacks_differing));
	events_write_dropped(out);
	dump_write_memory(out, &view, counted.rows.items, counted.rows.count);
	write_pools(out);
	contexts_write_statistics(out, dump_tables_last_context());
	output_format(out, "END:\n");
}

static int write_maps(pid_t pid)
{
	files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (files.folder < 0)
		return -files.folder;
	if (!files.prefix[0])
		return run_files_reserve(&files, settings.run_name ?: process_name(), pid, &view);
	return dump_tables_have_new_modules() ? run_files_update_maps(&files, &view) : 0;
}

static int write_numbered_files(uint32_t number, const dump_facts *facts)
{
	dump_tables_write_stacks(run_files_begin(&files));
	int error = run_files_publish(&files, number, "stacks", 0);
	if (error)
		return error;
	write_buckets(run_files_begin(&files), number == 1);
	if ((error = run_files_publish(&files, number, "buckets", 0)))
		return error;
	dump_tables_write_names(run_files_begin(&files), &view, number == 1);
	if ((error = run_files_publish(&files, number, "names", 0)))
		return error;
	write_heap(run_files_begin(&files), facts);
	return run_files_publish(&files, number, "heap", facts->unix_milliseconds);
}

static int write_events(void)
{
	if (!events_are_waiting(dump_tables_last_context()))
		return 0;
	files.folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (!has_events_file) {
		output_format(run_files_begin(&files), FORMAT_EVENTS_HEADER " %d\n",
			      FORMAT_VERSION);
		int error = run_files_publish(&files, 0, "events", 0);
		if (error)
			return error;
		has_events_file = true;
	}
	events_write(run_files_append(&files, "events"), dump_tables_last_context());
	return run_files_finish(&files);
}

static int stop_on_write_error(int error)
{
	if (error) {
		trouble_report("recording stopped: cannot write to", settings.folder, error);
		process_give_up();
	}
	return error;
}

int dump_flush_events(void)
{
	/* Events belong to a run, and there is none without a dump. */
	if (!dumps_written)
		return dump_take("checkpoint", NULL);
	return process_writes_dumps() ? stop_on_write_error(write_events()) : EIO;
}

static int write_files(const dump_facts *facts)
{
	int error = write_maps(facts->pid);
	if (!error && (error = write_numbered_files(dumps_written + 1, facts)))
		run_files_discard(&files, dumps_written + 1);
	dumps_written += !error;
	return error ? error : write_events();
}

int dump_take(const char *reason, void (*captured)(void))
{
	if (are_held || !process_writes_dumps())
		return are_held ? ECANCELED : settings.folder[0] ? EIO : ENOENT;
	uint64_t start = process_age();
	if (has_parents_tables)
		dump_tables_forget();
	has_parents_tables = false;
	files.run_id = files.run_id ?: dump_new_run_id();

	static char kept_reason[LABEL_BYTES_LIMIT + 1];
	output reason_copy = OUTPUT_OVER(kept_reason);
	output_bytes(&reason_copy, reason, label_kept_bytes(reason));
	dump_facts facts = {
		.unix_milliseconds = dump_unix_milliseconds(),
		.age_nanoseconds = start,
		.run_id = files.run_id,
		.sample_bytes = recorder_sample_bytes(),
		.pid = (pid_t)SYSTEM_CALL(SYS_getpid),
		.parent_pid = (pid_t)SYSTEM_CALL(SYS_getppid),
		.reason = output_string(&reason_copy),
		.command_line = process_command_line(),
		.allocator = allocator_name(),
	};
	peak_dump_begins();
	int error = capture();
	facts.coverage = recorder_coverage();
	peak_dump_captured();
	if (captured)
		captured();

	if (error) {
		trouble_report("recording stopped: cannot take a dump", NULL, error);
		process_give_up();
	} else {
		error = stop_on_write_error(write_files(&facts));
	}

	times.last_start = start;
	times.last_cost = process_age() - start;
	times.all_cost += times.last_cost;
	times.timed_cost += strcmp(facts.reason, "time") == 0 ? times.last_cost : 0;
	return error;
}
