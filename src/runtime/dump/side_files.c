#include "runtime/dump/side_files.h"

#include "format/format.h"
#include "runtime/core/labels.h"
#include "runtime/core/settings.h"
#include "runtime/dump/inheritance.h"
#include "runtime/dump/stack_packer.h"
#include "runtime/script/interpreter.h"
#include "runtime/script/script_frames.h"
#include "runtime/spans/contexts.h"
#include "runtime/track/sampler.h"
#include "runtime/track/thread.h"
#include "runtime/unwind/modules.h"

/*
 * A row of STACKTRACES and its line of .buckets take some fifty times the bytes of their packed
 * forms. So in a dump with many rows, those under a size and under a share of the heap are packed.
 */
enum {
	MANY_ROWS = 512,
	SMALL_BYTES = 1024,
	SMALL_SHARES_IN_HEAP = 16384,
	/* A child would otherwise spell out again the stacks of all that it inherited. */
	SMALL_SHARES_IN_INHERITED_HEAP = 256,
};

/* What the run's files have of a bucket. */
enum {
	MARK_LISTED = 1,   /* Its stack, in a .buckets file. */
	MARK_PACKED = 2,   /* Its stack, in a .names file. */
	MARK_NAMED = 4,    /* Its tag, in a .names file. */
	MARK_COUNTED = 8,  /* Its first totals, in a .stacks file. */
	MARK_UPDATED = 16, /* Later totals too. */
	ATTEMPT_MASK = (1 << 22) - 1,
};

typedef struct {
	uint64_t blocks, bytes, temporary;
} bucket_totals;

typedef struct {
	bucket_totals totals;
	uint32_t bucket;
} cached_totals;

typedef struct {
	uint32_t labels, contexts;
	bool has_small_bucket;
} written_counts;

static struct {
	/* The number with which the dump that is being written marks what it has. */
	uint32_t attempt;
	struct {
		bool has_small_rows, has_inherited;
		written_counts on_disk, before_dump;
	} per_process;
} side_files;

/* The totals of the buckets that are in a thread's cache, with what the caches have counted. */
static VECTOR(cached_totals) cached;
TABLE_ROOT(cached);

void side_files_after_fork(void)
{
	RESET(side_files.per_process);
	RESET(cached);
}

static bool has_changed_now(const bucket_record *record)
{
	return record->dumped.attempt == (side_files.attempt & ATTEMPT_MASK);
}

static void add_mark(bucket_record *record, unsigned mark)
{
	if (!has_changed_now(record))
		record->dumped.earlier_marks = record->dumped.marks;
	record->dumped.attempt = side_files.attempt & ATTEMPT_MASK;
	record->dumped.marks |= mark;
}

static void unmark_modules(uint32_t first_attempt)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		if (known->written_in >= first_attempt)
			known->written_in = 0;
}

static void take_back_marks(void)
{
	script_frames_unmark(side_files.attempt);
	for (uint32_t number = 1; number <= table_last(&bucket_table); number++) {
		bucket_record *record = bucket_at(number);
		if (has_changed_now(record)) {
			record->dumped.marks = record->dumped.earlier_marks;
			record->dumped.sum = 0;
		}
	}
}

/*
 * Keeps only the marks that a new run may rely on. In one that builds on a parent's dump, those are
 * of packed stacks and script frames. Thinning may drop the parent's later totals, so they are not.
 */
static void adopt_marks(uint32_t inherited_attempt)
{
	if (inherited_attempt != side_files.attempt)
		take_back_marks();
	side_files.per_process.has_inherited = inherited_attempt;
	unmark_modules(1);
	if (!inherited_attempt)
		script_frames_unmark(1);
	unsigned kept = inherited_attempt ? MARK_PACKED | MARK_COUNTED | MARK_UPDATED : 0;
	for (uint32_t number = 1; number <= table_last(&bucket_table); number++) {
		bucket_record *record = bucket_at(number);
		/* A store would give the child its own copy of the page. */
		if (record->dumped.marks & (~kept | MARK_UPDATED)) {
			record->dumped.marks &= kept;
			if ((record->dumped.marks & (MARK_COUNTED | MARK_UPDATED)) != MARK_COUNTED)
				record->dumped.sum = 0;
		}
	}
}

void side_files_take_back(void)
{
	side_files.per_process.on_disk = side_files.per_process.before_dump;
	unmark_modules(side_files.attempt);
	take_back_marks();
}

void side_files_keep(const run_files *files, uint32_t dump_number)
{
	inheritance_offer(files, dump_number, side_files.attempt);
}

static uint64_t whole(const bucket_record *record, uint64_t count)
{
	return record->tag.rate ? round_estimate(count) : count;
}

static bucket_totals load_totals(bucket_record *record)
{
	return (bucket_totals){ LOAD(record->blocks), LOAD(record->bytes),
				LOAD(record->temporary) };
}

static cached_totals *find_cached(uint32_t number)
{
	uint32_t index = bucket_at(number)->dumped.cached;
	return index < cached.count && cached.items[index].bucket == number ? &cached.items[index]
									    : NULL;
}

/* Counts move from the caches to the totals. Reading the totals first cannot see one twice. */
static void count_cache_entry(bucket_cache_entry *entry)
{
	uint32_t number = LOAD(entry->bucket);
	if (!number)
		return;
	if (!find_cached(number)) {
		bucket_at(number)->dumped.cached = cached.count;
		if (!VECTOR_PUSH(&cached,
				 (cached_totals){ load_totals(bucket_at(number)), number }))
			return;
	}
	atomic_thread_fence(memory_order_acquire);
	bucket_totals more = { LOAD(entry->blocks), LOAD(entry->bytes), LOAD(entry->temporary) };
	if (LOAD(entry->bucket) != number)
		return;
	bucket_totals *sum = &find_cached(number)->totals;
	sum->blocks += more.blocks;
	sum->bytes += more.bytes;
	sum->temporary += more.temporary;
}

/* A count that was on the move may be missed, so each of the two readings is a lower bound. */
static bucket_totals totals_of(uint32_t number)
{
	bucket_totals totals = load_totals(bucket_at(number));
	const cached_totals *earlier = find_cached(number);
	if (earlier)
		totals = (bucket_totals){ larger(totals.blocks, earlier->totals.blocks),
					  larger(totals.bytes, earlier->totals.bytes),
					  larger(totals.temporary, earlier->totals.temporary) };
	totals.temporary = smaller(totals.temporary, totals.blocks);
	return totals;
}

void side_files_count(bucket_row *rows, size_t row_count)
{
	cached.count = 0;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		thread_caches *caches = __atomic_load_n(&state->caches, __ATOMIC_ACQUIRE);
		if (caches)
			bucket_cache_each(&caches->buckets, count_cache_entry);
	}
	for (size_t i = 0; i < row_count; i++)
		rows[i].allocations =
			whole(bucket_at(rows[i].bucket), totals_of(rows[i].bucket).blocks);
}

/* Whether the columns of SMALL_ROWS can hold a row. */
static bool can_be_packed(const bucket_row *row)
{
	return !row->is_mmap && row->blocks && !row->pooled_virtual &&
	       row->resident_bytes <= row->virtual_bytes;
}

void side_files_choose_small(bucket_row *rows, size_t row_count)
{
	side_files.per_process.has_small_rows = false;
	if (row_count <= MANY_ROWS)
		return;
	uint64_t heap_bytes = 0;
	for (size_t i = 0; i < row_count; i++)
		heap_bytes += rows[i].is_mmap ? 0 : rows[i].resident_bytes;
	uint64_t shares = side_files.per_process.has_inherited ? SMALL_SHARES_IN_INHERITED_HEAP
							       : SMALL_SHARES_IN_HEAP;
	uint64_t small_bytes = larger(SMALL_BYTES, heap_bytes / shares);
	for (bucket_row *row = rows; row < rows + row_count; row++) {
		bucket_record *record = bucket_at(row->bucket);
		row->is_small = row->virtual_bytes < small_bytes && can_be_packed(row) &&
				!(record->dumped.marks & MARK_LISTED);
		side_files.per_process.has_small_rows |= row->is_small;
		if (row->is_small && !(record->dumped.marks & MARK_PACKED))
			add_mark(record, MARK_PACKED);
	}
}

void side_files_write_small_rows(output *out, const bucket_row *rows, size_t row_count)
{
	if (!side_files.per_process.has_small_rows)
		return;
	uint64_t usual_share = dump_begin_small_rows(out, rows, row_count);
	for (uint32_t number = 1, last = table_last(&bucket_table), written = 0; number <= last;
	     number++) {
		uint32_t row = bucket_at(number)->row;
		if (row < row_count && rows[row].bucket == number && rows[row].is_small) {
			dump_write_small_row(out, &rows[row], written, usual_share);
			written = number;
		}
	}
}

static uint32_t thread_label(uint32_t node)
{
	if (!settings.thread_names)
		return 0;
	while (node != NODE_ROOT && node_at(node)->parent != NODE_ROOT)
		node = node_at(node)->parent;
	uint64_t address = node_at(node)->address;
	return address > MADE_UP_FRAME(MADE_UP_THREADS)
		       ? (address - MADE_UP_FRAME(MADE_UP_THREADS)) / 16
		       : 0;
}

static void write_first_totals(output *out, uint32_t number, uint32_t last_number,
			       bucket_totals totals)
{
	bucket_record *record = bucket_at(number);
	output_bytes(out, "t ", 2);
	output_packed(out, number - last_number);
	output_packed(out, record->tag.type);
	output_packed(out, totals.blocks);
	output_packed(out, totals.bytes);
	output_packed(out, totals.temporary);
	if (!(record->dumped.marks & MARK_PACKED))
		stack_packer_write(out, LOAD(record->node));
	add_mark(record, MARK_COUNTED);
}

void side_files_write_stacks(output *out)
{
	stack_packer_begin();
	for (uint32_t number = 1, last = table_last(&bucket_table), written = 0; number <= last;
	     number++) {
		bucket_record *record = bucket_at(number);
		bucket_totals totals = totals_of(number);
		uint64_t sum = totals.blocks + totals.bytes + totals.temporary;
		if (sum <= record->dumped.sum)
			continue;
		totals = (bucket_totals){ whole(record, totals.blocks), whole(record, totals.bytes),
					  whole(record, totals.temporary) };
		if (record->dumped.marks & MARK_COUNTED) {
			output_decimal(out, "a ", number);
			output_decimal(out, " ", totals.blocks);
			output_decimal(out, " ", totals.bytes);
			output_decimal(out, " ", totals.temporary);
			add_mark(record, MARK_UPDATED);
		} else {
			write_first_totals(out, number, written, totals);
			written = number;
		}
		output_character(out, '\n');
		record->dumped.sum = sum;
	}
}

static void list_bucket(output *out, uint32_t number)
{
	bucket_record *record = bucket_at(number);
	if (record->dumped.marks & MARK_LISTED)
		return;
	add_mark(record, MARK_LISTED);
	output_format(out, record->tag.type == BUCKET_MMAP ? "%u mmap" : "%u malloc", number);
	for (uint32_t node = LOAD(record->node); node != NODE_ROOT; node = node_at(node)->parent)
		output_hex(out, " 0x", node_at(node)->address);
	output_character(out, '\n');
}

static bool owes_small_bucket(written_counts written)
{
	return side_files.per_process.has_small_rows && !written.has_small_bucket;
}

void side_files_write_buckets(output *out, const bucket_row *rows, size_t row_count)
{
	if (owes_small_bucket(side_files.per_process.before_dump)) {
		output_format(out, "%d malloc 0x%lx\n", FORMAT_BUCKET_SMALL,
			      MADE_UP_FRAME(MADE_UP_SMALL));
		side_files.per_process.on_disk.has_small_bucket = true;
	}
	for (size_t i = 0; i < row_count; i++)
		if (!rows[i].is_small)
			list_bucket(out, rows[i].bucket);
}

void side_files_write_bucket(output *out, uint32_t bucket)
{
	if (!(bucket_at(bucket)->dumped.marks & MARK_PACKED))
		list_bucket(out, bucket);
}

/* The kernel's path is absolute and has no links in it, where the loader's may be neither. */
static void write_module_path(output *out, const address_space *space, const module *known)
{
	size_t index = address_space_piece_after(space, known->start);
	const piece *part = &space->pieces.items[index];
	bool is_mapped = LOAD(known->loaded) && index < space->pieces.count &&
			 part->start == known->start && part->kind == KIND_BINARY &&
			 known->was_loaded_at_capture;
	output_text_line(out, " ",
			 is_mapped ? address_space_text(space, part->owner) : known->path);
}

static void write_modules(output *out, const address_space *space)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer)) {
		if (known->written_in || known->alias == ALIAS_NOWHERE)
			continue;
		known->written_in = side_files.attempt;
		output_format(out, "module %lx %lx %lx %s", known->start + known->alias,
			      known->end + known->alias, known->bias + known->alias,
			      known->build_id_bytes ? "" : "-");
		for (size_t i = 0; i < known->build_id_bytes; i++)
			output_format(out, "%02x", known->build_id[i]);
		write_module_path(out, space, known);
	}
}

bool side_files_have_new_modules(void)
{
	module *known = modules_oldest();
	while (known && (known->written_in || known->alias == ALIAS_NOWHERE))
		known = LOAD(known->newer);
	return known;
}

void side_files_begin_files(int folder, bool is_first)
{
	if (side_files.attempt && is_first)
		adopt_marks(inheritance_accept(folder));
	side_files.attempt++;
	side_files.per_process.before_dump = side_files.per_process.on_disk;
}

void side_files_begin_dump(void)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		known->was_loaded_at_capture = LOAD(known->loaded);
}

static void write_labels(output *out)
{
	for (uint32_t last = labels_last(); side_files.per_process.on_disk.labels < last;) {
		uint32_t label = ++side_files.per_process.on_disk.labels;
		output_decimal(out, "label ", label);
		output_text_line(out, " ", label_text(label));
		if (settings.thread_names) {
			output_hex(out, "frame ", MADE_UP_FRAME(MADE_UP_THREADS + label));
			output_text_line(out, " ", label_text(label));
		}
	}
}

uint32_t side_files_last_context(void)
{
	return side_files.per_process.on_disk.contexts;
}

static void write_tag(output *out, uint32_t number)
{
	bucket_record *record = bucket_at(number);
	uint32_t thread = thread_label(LOAD(record->node));
	if (!thread && !record->tag.context && !record->tag.pool)
		return;
	add_mark(record, MARK_NAMED);
	output_format(out, "bucket %u %u %u %u\n", number, thread, (uint32_t)record->tag.context,
		      (uint32_t)record->tag.pool);
}

void side_files_write_names(output *out, const address_space *space)
{
	write_modules(out, space);
	if (owes_small_bucket(side_files.per_process.before_dump))
		output_format(out, "frame %lx %s\n", MADE_UP_FRAME(MADE_UP_SMALL),
			      FORMAT_FRAME_SMALL);
	if (interpreter_in_use())
		script_frames_write_names(out, LOAD(interpreters.code), side_files.attempt);
	/* Counted before the labels are written, which each context has before it exists. */
	uint32_t last_context = contexts_last();
	write_labels(out);
	contexts_write_names(out, side_files.per_process.on_disk.contexts + 1, last_context);
	side_files.per_process.on_disk.contexts = last_context;
	stack_packer_begin();
	for (uint32_t number = 1, last = table_last(&bucket_table), written = 0; number <= last;
	     number++) {
		bucket_record *record = bucket_at(number);
		unsigned marks = record->dumped.marks;
		if (marks && !(marks & MARK_NAMED))
			write_tag(out, number);
		if (has_changed_now(record) &&
		    marks & ~record->dumped.earlier_marks & MARK_PACKED) {
			output_bytes(out, "k ", 2);
			output_packed(out, number - written);
			stack_packer_write(out, LOAD(record->node));
			output_character(out, '\n');
			written = number;
		}
	}
}
