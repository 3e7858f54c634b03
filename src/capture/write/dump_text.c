#include "capture/write/dump_text.h"

#include "capture/sys/system.h"
#include "format/format.h"
#include "format/packed.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>

typedef struct {
	uint64_t virtual_bytes, resident_bytes;
	uint64_t shared_bytes, shared_pss_bytes;
} amount;

typedef struct {
	amount total, allocator, profiler, profiled_mmap, profiled_malloc;
	amount classes[MAPPING_CLASS_COUNT], nonprofiled[MAPPING_CLASS_COUNT];
} sums;

static void add(amount *sum, amount more)
{
	sum->virtual_bytes += more.virtual_bytes;
	sum->resident_bytes += more.resident_bytes;
	sum->shared_bytes += more.shared_bytes;
	sum->shared_pss_bytes += more.shared_pss_bytes;
}

static amount amount_of(uint64_t virtual_bytes, uint64_t resident_bytes, sharing shared)
{
	uint64_t shared_bytes =
		smaller((shared.shared_parts + SHARE_ONE / 2) / SHARE_ONE, resident_bytes);
	return (amount){ virtual_bytes, resident_bytes, shared_bytes,
			 smaller((shared.pss_parts + SHARE_ONE / 2) / SHARE_ONE, shared_bytes) };
}

static amount piece_taken(const piece *part)
{
	return amount_of(part->taken_virtual, part->taken_resident, part->taken_shared);
}

/* The part of a piece that keeps the piece's kind, because no live block lies on it. */
static amount piece_kept(const piece *part)
{
	return amount_of(part->end - part->start - part->taken_virtual,
			 part->resident_bytes - part->taken_resident, piece_kept_sharing(part));
}

static sums add_up(const address_space *space, const bucket_row *rows, size_t row_count)
{
	sums all = { 0 };
	for (size_t i = 0; i < space->pieces.count; i++) {
		const piece *part = &space->pieces.items[i];
		const mapping *area = &space->mappings.items[part->mapping];
		mapping_class sort =
			mapping_class_of(address_space_text(space, area->path), area->permissions);
		amount taken = piece_taken(part), whole = piece_kept(part);
		add(&whole, taken);
		add(&all.total, whole);
		add(&all.classes[sort], whole);
		add(&all.allocator, part->kind == KIND_ALLOCATOR ? whole : taken);
		add(&all.profiled_mmap, part->bucket ? whole : taken);
		if (!part->bucket)
			add(&all.nonprofiled[sort], piece_kept(part));
		if (part->kind == KIND_PROFILER)
			add(&all.profiler, whole);
	}
	for (size_t i = 0; i < row_count; i++)
		if (!rows[i].is_mmap)
			add(&all.profiled_malloc,
			    amount_of(rows[i].virtual_bytes, rows[i].resident_bytes,
				      rows[i].shared));
	return all;
}

void dump_write_seconds(output *out, const char *key, uint64_t nanoseconds)
{
	output_format(out, "%s: %lu.%06lu\n", key, nanoseconds / 1000000000,
		      nanoseconds / 1000 % 1000000);
}

static void write_values(output *out, const char *prefix, amount value)
{
	uint64_t private_bytes = value.resident_bytes - value.shared_bytes;
	output_format(out, "%sPrivate: %lu\n%sProportional: %lu\n", prefix, private_bytes, prefix,
		      private_bytes + value.shared_pss_bytes);
}

static void write_kernel_facts(output *out, const kernel_facts *kernel, const address_space *space)
{
	mapping sum = { 0 };
	for (const mapping *area = space->mappings.items;
	     area < space->mappings.items + space->mappings.count; area++) {
		sum.pss_bytes += area->pss_bytes + area->swap_pss_bytes;
		sum.huge_bytes += area->huge_bytes;
		sum.lazy_free_bytes += area->lazy_free_bytes;
		sum.locked_bytes += area->locked_bytes;
	}
	output_format(out, "Pss: %lu\nHuge: %lu\nLazyFree: %lu\nLocked: %lu\n", sum.pss_bytes,
		      sum.huge_bytes, sum.lazy_free_bytes, sum.locked_bytes);
	if (space->has_avoided_smaps)
		output_format(out, "CountedBy: pagemap\n");
	output_format(out, "PageTables: %lu\nMappedAgain: %lu\nUnmappedShared: %lu\n",
		      kernel->page_table_bytes, kernel->mapped_again_bytes,
		      kernel->files.size_bytes);
	output_format(out, "SocketBuffers: %lu\n", kernel->files.sockets.size_bytes);
	output_text_line(out, "Title: ", kernel->title);
}

static void write_account(output *out, const cgroup_account *account)
{
	output_format(out, "CgroupCurrent: %lu\nCgroupWorkingSet: %lu\n", account->current,
		      account->working_set);
	if (account->limit)
		output_format(out, "CgroupLimit: %lu\n", account->limit);
	if (account->high)
		output_format(out, "CgroupHigh: %lu\n", account->high);
	output_format(out, "CgroupAnonymous: %lu\nCgroupPageCache: %lu\n", account->anonymous,
		      account->page_cache);
	output_format(out, "CgroupShared: %lu\nCgroupKernel: %lu\n", account->shared,
		      account->kernel);
	output_format(out, "CgroupZswap: %lu\nCgroupReclaimableSlab: %lu\n", account->zswap,
		      account->reclaimable_slab);
}

static void write_free_memory(output *out, const free_memory *found)
{
	amount pages = amount_of(found->virtual_bytes, found->resident_bytes, found->shared);
	output_format(out, "FreeSearch: %s\nFree: %lu\nFreeVirtual: %lu\nFreeHoles: %lu\n",
		      free_search_name(found->reach), pages.resident_bytes, pages.virtual_bytes,
		      found->hole_bytes);
	write_values(out, "Free", pages);
}

void dump_write_meta(output *out, const dump_facts *facts, const address_space *space,
		     const bucket_row *rows, size_t row_count)
{
	sums all = add_up(space, rows, row_count);
	output_format(out, FORMAT_DUMP_HEADER "\nMETA:\nFormat: %d\nTime: %lu.%03lu\n",
		      FORMAT_VERSION, facts->unix_milliseconds / 1000,
		      facts->unix_milliseconds % 1000);
	dump_write_seconds(out, "Seconds", facts->age_nanoseconds);
	output_text_line(out, "Reason: ", facts->reason);
	output_text_line(out, "CommandLine: ", facts->command_line);
	output_format(out, "Pid: %d\nParentPid: %d\n", facts->pid, facts->parent_pid);
	output_format(out, "PageSize: %zu\nRunID: %016lx\n", page_size(), facts->run_id);
	output_format(out, "Total: %lu\nProfiler: %lu\nHeap: %lu\nRss: %lu\nSwap: %lu\n",
		      all.total.resident_bytes, all.profiler.resident_bytes,
		      smaller(all.profiled_malloc.resident_bytes, all.allocator.resident_bytes),
		      space->rss_bytes, space->swap_bytes);
	output_format(out, "Allocator: %s\nCoverage: %s\nSampleBytes: %lu\n", facts->allocator,
		      facts->coverage, facts->sample_bytes);
	write_values(out, "", all.total);
	write_values(out, "Profiler", all.profiler);
	if (space->heap_free.reach)
		write_free_memory(out, &space->heap_free);
	if (space->heap_free.pool_bytes)
		output_format(out, "FreePools: %lu\n", space->heap_free.pool_bytes);
	if (space->heap_free.thread_top_bytes)
		output_format(out, "FreeThreadTops: %lu\n", space->heap_free.thread_top_bytes);
	write_kernel_facts(out, facts->kernel, space);
	dump_write_seconds(out, "Clock", facts->clock);
	if (facts->round)
		dump_write_seconds(out, "Round", facts->round);
	if (facts->highest_rss_bytes)
		output_format(out, "HighestRss: %lu\n", facts->highest_rss_bytes);
	if (facts->account)
		write_account(out, facts->account);
	if (space->warning || space->caveat)
		output_text_line(out, "Trouble: ", space->warning ?: space->caveat);
}

static void write_statistic(output *out, const char *prefix, const char *name, amount value)
{
	char label[32];
	output joined = OUTPUT_OVER(label);
	output_format(&joined, "%s%s", prefix, name);
	output_format(out, "%25s %12lu %12lu\n", output_string(&joined), value.virtual_bytes,
		      value.resident_bytes);
}

static void write_global_stats(output *out, const sums *all)
{
	output_format(out, "GLOBAL_STATS:\n%25s %12s %12s\n", "", "virtual", "committed");
	write_statistic(out, "", "total", all->total);
	amount nonprofiled = { 0 };
	for (mapping_class sort = 0; sort < MAPPING_CLASS_COUNT; sort++) {
		write_statistic(out, "", mapping_class_name(sort), all->classes[sort]);
		add(&nonprofiled, all->nonprofiled[sort]);
	}
	write_statistic(out, "nonprofiled-", "total", nonprofiled);
	write_statistic(out, "nonprofiled-", "absent", (amount){ 0 });
	static const mapping_class order[] = { MAPPING_ANONYMOUS, MAPPING_FILE_EXEC,
					       MAPPING_FILE_NONEXEC, MAPPING_STACK, MAPPING_OTHER };
	for (size_t i = 0; i < COUNT_OF(order); i++)
		write_statistic(out, "nonprofiled-", mapping_class_name(order[i]),
				all->nonprofiled[order[i]]);
	write_statistic(out, "profiled-", "mmap", all->profiled_mmap);
	write_statistic(out, "profiled-", "malloc", all->profiled_malloc);
}

/* Counts the columns up to the last that is not 0. */
static size_t count_columns(const uint64_t *columns, size_t count)
{
	while (count && !columns[count - 1])
		count--;
	return count;
}

static void write_row(output *out, const bucket_row *row)
{
	uint64_t allocations = larger(row->allocations, row->blocks);
	output_decimal(out, "", row->virtual_bytes);
	output_decimal(out, " ", row->resident_bytes);
	output_decimal(out, " ", allocations);
	output_decimal(out, " ", allocations - row->blocks);
	output_decimal(out, " @ ", row->bucket);
	amount live = amount_of(0, row->resident_bytes, row->shared),
	       slack = amount_of(0, row->slack_bytes, row->slack_shared);
	uint64_t added[] = { row->slack_bytes,     row->error_bytes,      row->pooled_virtual,
			     row->pooled_resident, live.shared_bytes,     live.shared_pss_bytes,
			     slack.shared_bytes,   slack.shared_pss_bytes };
	for (size_t i = 0, count = count_columns(added, COUNT_OF(added)); i < count; i++)
		output_decimal(out, " ", added[i]);
	output_character(out, '\n');
}

/* Returns the process's share of a row's bytes if they are all shared, and otherwise 0. */
static uint64_t share_of(const bucket_row *row)
{
	if (!row->resident_bytes || row->shared.shared_parts < row->resident_bytes * SHARE_ONE)
		return 0;
	return row->shared.pss_parts / row->resident_bytes * PACKED_SHARE_ONE / SHARE_ONE;
}

uint64_t dump_begin_small_rows(output *out, const bucket_row *rows, size_t row_count)
{
	/* This is Boyer and Moore's vote. Without a majority, the rows only take more digits. */
	uint64_t usual_share = 0, lead = 0;
	for (const bucket_row *row = rows; row < rows + row_count; row++) {
		if (!lead)
			usual_share = share_of(row);
		lead += share_of(row) == usual_share ? 1 : -1;
	}
	output_format(out, "SMALL_ROWS:\n%lu\n", usual_share);
	return usual_share;
}

static uint64_t unusual_bytes(amount value, uint64_t usual_share)
{
	return usual_share ? value.resident_bytes - value.shared_bytes : value.shared_bytes;
}

static uint64_t unusual_pss(amount value, uint64_t usual_share)
{
	return packed_from_difference(value.shared_pss_bytes -
				      packed_usual_pss(value.shared_bytes, usual_share));
}

void dump_write_small_row(output *out, const bucket_row *row, uint32_t last_bucket,
			  uint64_t usual_share)
{
	amount live = amount_of(0, row->resident_bytes, row->shared),
	       slack = amount_of(0, row->slack_bytes, row->slack_shared);
	uint64_t columns[] = { row->bucket - last_bucket,
			       row->virtual_bytes,
			       row->slack_bytes,
			       row->blocks - 1,
			       larger(row->allocations, row->blocks) - row->blocks,
			       row->virtual_bytes - row->resident_bytes,
			       unusual_bytes(live, usual_share),
			       unusual_pss(live, usual_share),
			       unusual_bytes(slack, usual_share),
			       unusual_pss(slack, usual_share),
			       row->error_bytes };
	for (size_t i = 0, count = count_columns(columns, COUNT_OF(columns)); i < count; i++)
		output_packed(out, columns[i]);
	output_character(out, '\n');
}

static void write_rows(output *out, const bucket_row *rows, size_t row_count)
{
	bucket_row small = { .bucket = FORMAT_BUCKET_SMALL };
	for (const bucket_row *row = rows; row < rows + row_count; row++) {
		if (!row->is_small) {
			write_row(out, row);
			continue;
		}
		small.virtual_bytes += row->virtual_bytes;
		small.resident_bytes += row->resident_bytes;
		small.slack_bytes += row->slack_bytes;
		small.blocks += row->blocks;
		small.allocations += larger(row->allocations, row->blocks);
	}
	if (small.blocks)
		write_row(out, &small);
}

static void write_whole_bucket(output *out, uint32_t bucket, amount value)
{
	if (value.virtual_bytes)
		write_row(out,
			  &(bucket_row){ value.virtual_bytes, value.resident_bytes, .blocks = 1,
					 .shared = { value.shared_bytes * SHARE_ONE,
						     value.shared_pss_bytes * SHARE_ONE },
					 .bucket = bucket });
}

static void write_text_field(output *out, const char *text)
{
	output_text_line(out, text[0] ? " " : "", text);
}

/* Most lines of REGIONS have the path of the line before. */
static void write_text_once(output *out, const char *text, const char **last)
{
	if (text[0] && strcmp(text, *last) == 0)
		output_format(out, " %s\n", FORMAT_DITTO);
	else
		write_text_field(out, text);
	*last = text[0] ? text : *last;
}

static void write_sharing(output *out, amount value)
{
	if (value.shared_bytes)
		output_format(out, "shared %lu %lu\n", value.shared_bytes, value.shared_pss_bytes);
}

static void write_regions(output *out, const address_space *space)
{
	output_format(out, "REGIONS:\n");
	const char *last_text = "";
	for (size_t i = 0; i < space->pieces.count; i++) {
		const piece *part = &space->pieces.items[i];
		const mapping *area = &space->mappings.items[part->mapping];
		if (part->start == area->start) {
			output_format(out, "mapping %lx %lx %s", area->start, area->end,
				      area->permissions);
			write_text_once(out, address_space_text(space, area->path), &last_text);
			if (area->huge_bytes || area->lazy_free_bytes || area->locked_bytes)
				output_format(out, "pages %lu %lu %lu\n", area->huge_bytes,
					      area->lazy_free_bytes, area->locked_bytes);
		}
		amount kept = piece_kept(part);
		if (kept.virtual_bytes) {
			output_format(out, "%s %lu %lu %lu %lu %u",
				      part->kind == KIND_ALLOCATOR ? FORMAT_KIND_ALLOCATOR
								   : kind_name(part->kind),
				      kept.virtual_bytes, kept.resident_bytes, part->pooled_virtual,
				      part->pooled_resident, part->bucket);
			write_text_once(out, address_space_text(space, part->owner), &last_text);
			write_sharing(out, kept);
			if (part->is_unreserved)
				output_format(out, "unreserved\n");
		}
		if (part->taken_virtual)
			output_format(out, FORMAT_KIND_ALLOCATOR " %lu %lu 0 0 %d\n",
				      part->taken_virtual, part->taken_resident,
				      FORMAT_BUCKET_ALLOCATOR);
		write_sharing(out, piece_taken(part));
	}
}

void dump_write_memory(output *out, const address_space *space, const bucket_row *rows,
		       size_t row_count)
{
	sums all = add_up(space, rows, row_count);
	write_global_stats(out, &all);
	output_format(out, "STACKTRACES:\n%10s %10s\n", "virtual", "committed");
	write_whole_bucket(out, FORMAT_BUCKET_ALLOCATOR, all.allocator);
	write_whole_bucket(out, FORMAT_BUCKET_PROFILER, all.profiler);
	if (row_count)
		write_rows(out, rows, row_count);
	write_regions(out, space);
}

void dump_write_open_files(output *out, const open_files *files, const address_space *space)
{
	if (files->groups.count)
		output_format(out, "OPEN_FILES:\n");
	for (size_t i = 0; i < files->groups.count; i++) {
		const open_file *group = &files->groups.items[i];
		output_format(out, "%lu %lu", group->size_bytes, group->count);
		write_text_field(out, address_space_text(space, group->name));
	}
}

void dump_write_first_buckets(output *out)
{
	output_format(out, "%d mmap 0x%lx\n%d mmap 0x%lx\n", FORMAT_BUCKET_ALLOCATOR,
		      MADE_UP_FRAME(MADE_UP_ALLOCATOR), FORMAT_BUCKET_PROFILER,
		      MADE_UP_FRAME(MADE_UP_PROFILER));
}

void dump_write_first_names(output *out)
{
	output_format(out, "frame %lx %s\nframe %lx %s\nframe %lx %s\n",
		      MADE_UP_FRAME(MADE_UP_ALLOCATOR), FORMAT_FRAME_ALLOCATOR,
		      MADE_UP_FRAME(MADE_UP_PROFILER), FORMAT_FRAME_PROFILER,
		      MADE_UP_FRAME(MADE_UP_CUT), FORMAT_FRAME_CUT);
	output_format(out, "frame %lx %s\n", MADE_UP_FRAME(MADE_UP_WAITING), FORMAT_FRAME_WAITING);
}

void dump_write_maps(output *out, const address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++)
		output_format(out, "%s\n",
			      address_space_text(space, space->mappings.items[i].line));
}

uint64_t dump_unix_milliseconds(void)
{
	struct timespec now = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, CLOCK_REALTIME, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

uint64_t dump_clock(void)
{
	struct timespec now = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

uint64_t dump_new_run_id(void)
{
	uint64_t random = 0;
	SYSTEM_CALL(SYS_getrandom, &random, sizeof(random), GRND_NONBLOCK);
	return random ^ dump_unix_milliseconds() << 22 ^ SYSTEM_CALL(SYS_getpid);
}
