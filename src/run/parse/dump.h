/* Parses one .heap file, without interpreting it. dmprof-dump(5) says what each field means. */
#pragma once

#include "base/cursor.h"
#include "format/format.h"
#include "format/go_profile.h"
#include "format/heap_types.h"
#include "format/kind.h"
#include "run/parse/value.h"

/*
 * All the sizes and counts of a dump together stay under this, so no sum of them, and no difference
 * of two such sums, can overflow.
 */
#define DUMP_SUM_LIMIT (UINT64_C(1) << 60)

/* The size of some memory: its address space, and how much of that is in RAM or in swap. */
typedef struct {
	uint64_t virtual_bytes, resident_bytes;
} extent;

/* Of some resident bytes, those that other processes map too, and this process's share of them. */
typedef struct {
	uint64_t shared_bytes, share_bytes;
} sharing;

/* What the kernel knows only of a whole mapping or process. All three lie inside RSS. */
typedef struct {
	uint64_t huge_bytes, lazy_free_bytes, locked_bytes;
} page_states;

/* What a memory cgroup is charged. The parts add up to at most current_bytes. */
typedef struct {
	uint64_t current_bytes; /* 0 if there is no account. */
	uint64_t limit_bytes;   /* 0 if there is no limit. */
	uint64_t high_bytes;    /* Where the kernel begins to throttle it, or 0. */
	uint64_t working_set_bytes;
	uint64_t anonymous_bytes, page_cache_bytes, shared_bytes, kernel_bytes;
	uint64_t zswap_bytes, reclaimable_slab_bytes; /* kernel_bytes leaves these out. */
} cgroup_account;

/* Which of the program's allocations were recorded. */
typedef enum {
	COVERAGE_UNSTATED, /* Chromium's dumps. */
	COVERAGE_EXACT,
	COVERAGE_SAMPLED,
	COVERAGE_PARTIAL,
	COVERAGE_NONE,
} dump_coverage;

/* Returns the word that files and JSON use for a coverage. */
const char *dump_coverage_name(dump_coverage coverage);

/* Whether a dump has a heap graph, and what that was made from. */
typedef enum {
	GRAPH_NONE,
	GRAPH_WHOLE,   /* All memory at one moment. */
	GRAPH_RUNNING, /* A process that was not paused. */
	GRAPH_PARTIAL, /* Some memory or some blocks are missing. */
} dump_graph;

/* The dump of a forked child's parent up to which the child's run builds on the parent's files. */
typedef struct {
	char *run_id, *label; /* The label is the parent's NAME.PID. */
	uint64_t dump_number;
} dump_parent;

/* A dump's META section. A number that the dump does not give is 0, and a string is NULL. */
typedef struct {
	uint64_t format;     /* 0 for Chromium's dumps. */
	double time_seconds; /* Unix time; the file's mtime where the dump gives none. */
	/* The time since the process image began. */
	double age_seconds;
	double unrecorded_seconds; /* The part of that time for which recording was off. */
	double cpu_seconds;        /* Used so far, by all threads but the one that dumped. */
	double dump_seconds, timed_dump_seconds;
	char *reason; /* Always one of the profiler's own words. */
	char *label;  /* What the program passed to dmprof_dump(). The reason is then "request". */
	char *command_line, *run_id, *allocator, *trouble;
	char *unhooked; /* The built-in allocators that are not hooked, and why; or NULL. */
	uint64_t pid, parent_pid, page_size_bytes;
	dump_parent inherits;
	/* For Chromium's dumps, total and heap are from GLOBAL_STATS. */
	uint64_t total_bytes, profiler_bytes, heap_bytes;
	uint64_t rss_bytes, swap_bytes;
	uint64_t highest_rss_bytes; /* Since the process began. Only a snapshot has it. */
	uint64_t sample_bytes;
	/* The ages from which dmprof gave up detail to bound its own memory, or 0. */
	double short_stacks_since_seconds, sampled_since_seconds;
	uint64_t was_near_limit; /* It did so, at least once, to spare a cgroup. */
	uint64_t is_attached; /* The run began when `dmprof attach` came, not with the process. */
	const char *other_profiler; /* Who wrote it, as in "Go", unless it is a dump. Static. */
	bool lacks_live_data;       /* Its rows are not all that was live; trouble says why. */
	bool is_own_export;         /* It was read back from the output of dmprof export pprof. */
	uint64_t dropped_slices, dropped_checkpoints;
	uint64_t signal_number; /* In the dump that was taken before a fatal signal. */
	char *title;            /* The command line as last set. */
	/* Both are on the monotonic clock. Dumps that were taken together have the same round. */
	double clock_seconds, round_seconds;
	/* When the dump had read which pages are shared, on the same clock; 0 if not stated. */
	double read_clock_seconds;
	bool has_sharing; /* The dump knows which pages are shared, and has the sizes below. */
	uint64_t private_bytes, proportional_bytes;
	uint64_t profiler_private_bytes, profiler_proportional_bytes;
	uint64_t pss_bytes;
	page_states pages;
	uint64_t mapped_again_bytes; /* What the total counts more than once. */
	/* These lie outside the total. */
	uint64_t page_table_bytes, unmapped_shared_bytes, socket_bytes;
	/* Resident and free, at the ends of glibc's arenas for threads. */
	uint64_t thread_top_bytes;
	uint64_t empty_pool_bytes; /* Resident and free, in pymalloc's arenas. */
	uint64_t lacks_thread;     /* It was recorded with --no-thread. */
	cgroup_account cgroup;
	struct {
		free_search reach;
		extent pages;
		uint64_t private_bytes, proportional_bytes, hole_bytes;
	} heap_free; /* What glibc's lists showed to be free, where not every block was recorded. */
	bool is_scanned; /* The dump says what holds each block, and has lost_bytes. */
	uint64_t lost_bytes;
	dump_coverage coverage;
	dump_graph graph; /* If it has one it is scanned, but only a whole one calls blocks lost. */
	char *core;       /* The core file that it was made from. */
	char *scan_refusal; /* Why a scan that was asked for was not made. */
	struct {
		go_profile_state profile;
		char *version;
		uint64_t sample_bytes;
	} go;
	uint64_t closed_interpreter_count; /* Of a free-threaded Python. */
	bool is_collector_off;             /* Python's. */
	bool has_time;
} dump_meta;

/* Returns what to show as the reason for a dump, which is the program's label if it has one. */
static inline const char *dump_meta_caption(const dump_meta *meta)
{
	return meta->label ?: meta->reason ?: "";
}

/* Returns a clause, such as "record with a shorter --interval", that suits what wrote the dump. */
const char *dump_meta_way_to_more(const dump_meta *meta);

/* Frees the strings of meta, and sets all of it to zero. */
void dump_meta_clear(dump_meta *meta);

/* Returns a dump's private or proportional bytes, or for any other value its resident bytes. */
uint64_t dump_meta_total(const dump_meta *meta, value_id value);

/* Like dump_meta_total, but without the profiler's own memory. */
uint64_t dump_meta_footprint(const dump_meta *meta, value_id value);

/*
 * False for the dumps of other profilers. Their "resident" bytes are bytes as allocated, and their
 * total is of those alone, not of the process. A report that shows them must say so.
 */
static inline bool dump_has_residency(const dump_meta *meta)
{
	/* The name of the profiler that wrote the file, unless dmprof or Chromium did. */
	return !meta->other_profiler || meta->is_own_export;
}

/* The GLOBAL_STATS section. */
typedef struct {
	extent total, absent, by_class[MAPPING_CLASS_COUNT];
	extent nonprofiled_total, nonprofiled_absent, nonprofiled[MAPPING_CLASS_COUNT];
	extent profiled_mmap, profiled_malloc;
} dump_stats;

/* Returns the row of GLOBAL_STATS with this name, or NULL if the format has no such row. */
const extent *dump_stats_find(const dump_stats *stats, const char *name);

/* A line of STACKTRACES: the live memory of one bucket. */
typedef struct {
	uint64_t bucket_id;
	extent live, pooled;
	int64_t allocations, frees; /* Chromium's were 32 bits wide, and could wrap. */
	uint64_t slack_bytes, error_bytes;
	sharing live_sharing, slack_sharing;
} dump_row;

/* Returns how many of the row's blocks or mappings are live. */
static inline uint64_t dump_row_blocks(const dump_row *row)
{
	return row->allocations > row->frees ? row->allocations - row->frees : 0;
}

/* One of the process's mappings, from REGIONS or MMAP_LIST. */
typedef struct {
	uint64_t start, end;
	const char *permissions;
	const char *path; /* "" if anonymous. */
	page_states pages;
} dump_mapping;

/* A part of a mapping, from REGIONS or MMAP_LIST. */
typedef struct {
	uint32_t mapping; /* An index into mappings. */
	memory_kind kind; /* KIND_HEAP_OTHER for the allocator's; KIND_UNKNOWN in MMAP_LIST. */
	extent size, pooled;
	sharing sharing;
	bool has_bucket;
	bool is_unreserved; /* It was mapped with MAP_NORESERVE. */
	uint64_t bucket_id;
	const char *text; /* "" if there is none. */
} dump_piece;

/* A line of POOLS: one bucket's live blocks in an allocator that the program declared. */
typedef struct {
	memory_kind kind;
	extent size;
	uint64_t blocks, bucket_id;
} dump_pool;

/* A line of SPANS: statistics of the spans or tasks that have ended in one context. */
typedef struct {
	uint64_t context, count;
	uint64_t total_nanoseconds, running_nanoseconds, waiting_nanoseconds;
	uint64_t p99_nanoseconds, longest_nanoseconds;
	int64_t retained_bytes;
	uint64_t peak_rss_bytes;
	bool has_peak_heap; /* Earlier releases did not measure it. */
	uint64_t peak_heap_bytes;
} dump_span;

/* A line of WAITS: how long one context's tasks waited for one cause. */
typedef struct {
	uint64_t context, count, waiting_nanoseconds;
	const char *cause;
} dump_wait;

/* A line of OPEN_FILES: the memfd or tmpfs files of one name that are open and not mapped. */
typedef struct {
	uint64_t size_bytes, count;
	const char *name;
} dump_open_file;

/*
 * A line of HOLDERS or HEAP_GRAPH: the part of one bucket's live blocks that one holder keeps
 * reachable.
 */
typedef struct {
	uint64_t size_bytes, blocks, bucket_id;
	const char *word; /* The sort of holder, such as "variable" or "lost". */
	/* That of the variable, the mapping or the leading block; or 0. */
	uint64_t holder_bucket_id;
	const char *thread; /* For a stack. */
	/* The rest are from a heap graph, and the texts are NULL where they are not known. */
	uint64_t resident_bytes, duplicate_bytes, unused_bytes;
	const char *name; /* The holder's, as it is shown. */
	const char *type;
	type_traits traits;
	const char *steps; /* The path without the holder's name, as in "[*].history". */
	const char *also;  /* Another holder that refers to most of these objects. */
} dump_holding;

/* A remark of HEAP_GRAPH, whose words are in format/heap_types.h. */
typedef struct {
	const char *word, *type, *text;
	const char *holder, *steps; /* As in dump_holding; both are NULL if it has no path. */
	uint64_t size_bytes, count;
} dump_remark;

/* A line of RISES: what one bucket's mappings gained while one Python stack was waiting. */
typedef struct {
	uint64_t size_bytes, bucket_id, waiter_bucket_id;
} dump_rise;

/* A line of GO_HEAP: what Go's runtime has sampled of one stack's objects of one size. */
typedef struct {
	uint64_t bucket_id, size_bytes, resident_share;
	go_counts counts;
} dump_go_sample;

typedef struct {
	extent objects, stacks;
	GArray *mappings; /* Of uint64_t: their starts. */
	GArray *samples;  /* Of dump_go_sample. */
} dump_go_heap;

typedef struct foreign_profile foreign_profile;

typedef struct {
	char *path;
	dump_meta meta;
	dump_stats stats;
	bool has_regions; /* The pieces are from REGIONS, and add up to the total. */
	/* Of dump_row, dump_mapping and so on. */
	GArray *rows, *mappings, *pieces, *pools, *spans, *waits, *open_files, *holdings, *rises,
		*remarks;
	dump_go_heap go;
	uint64_t amount_sum; /* Of all its sizes and counts. */
	GStringChunk *strings;
	foreign_profile *foreign; /* NULL unless another profiler wrote it. */
} dump;

/* Makes a dump that holds nothing. */
dump *dump_new(const char *path);

/* How much of a dump to read. */
typedef enum {
	DUMP_WHOLE,
	DUMP_HEAD, /* Only meta is sure to be read: enough to choose a dump. */
} dump_reach;

/*
 * Parses a dump of dmprof, Chromium or another profiler, or returns NULL with an error. The error's
 * code is ERROR_EMPTY for an empty file, and ERROR_CUT for one that ends too soon.
 */
dump *dump_parse(cursor at, dump_reach reach, GError **error);

/* Like dump_parse, for the file at path. A dump that gives no time gets the file's mtime. */
dump *dump_load(const char *path, dump_reach reach, GError **error);

/* Frees the rows of heap blocks, and keeps those of the buckets that own a piece. */
void dump_drop_block_rows(dump *loaded);

void dump_free(dump *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(dump, dump_free)
