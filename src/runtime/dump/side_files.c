#include "runtime/dump/side_files.h"

#include "runtime/core/labels.h"
#include "runtime/core/settings.h"
#include "runtime/python/script_frames.h"
#include "runtime/spans/contexts.h"
#include "runtime/track/sampler.h"
#include "runtime/track/thread.h"
#include "runtime/unwind/modules.h"

#include <string.h>

typedef struct {
	uint32_t nodes, labels, contexts;
} written_counts;

static struct {
	uint32_t attempt; /* The number with which the dump that is being written marks what it has.
			   */
	bool has_marks; /* Some node, bucket or module is marked as written, perhaps by a parent. */
	struct {
		bool owns_marks;
		written_counts on_disk, before_dump;
	} per_process;
} side_files;

void side_files_after_fork(void)
{
	RESET(side_files.per_process);
}

/* Unmarks the nodes after so many, and the names from that attempt on. */
static void unmark(uint32_t kept_nodes, uint32_t attempt)
{
	for (uint32_t number = 1; number <= table_last(&stack_nodes); number++)
		if (node_at(number)->number_on_disk > kept_nodes)
			node_at(number)->number_on_disk = 0;
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		if (known->written_in >= attempt)
			known->written_in = 0;
	script_frames_unmark(attempt);
}

static void clear_marks(void)
{
	unmark(0, 1);
	for (uint32_t number = 1; number <= table_last(&bucket_table); number++)
		RESET(bucket_at(number)->dumped);
}

void side_files_take_back(void)
{
	side_files.per_process.on_disk = side_files.per_process.before_dump;
	unmark(side_files.per_process.on_disk.nodes, side_files.attempt);
	for (uint32_t number = 1; number <= table_last(&bucket_table); number++) {
		bucket_record *record = bucket_at(number);
		record->dumped.is_listed = record->dumped.was_listed;
		record->dumped.is_on_disk = record->dumped.was_on_disk;
		record->dumped.is_named = record->dumped.was_named;
		record->dumped.has_changed = record->dumped.blocks || record->dumped.bytes;
	}
}

static uint64_t whole(const bucket_record *record, uint64_t count)
{
	return record->tag.rate ? round_estimate(count) : count;
}

static void count_caches(void)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		thread_caches *caches = __atomic_load_n(&state->caches, __ATOMIC_ACQUIRE);
		for (size_t i = 0; caches && i < BUCKET_CACHE_ENTRIES; i++) {
			bucket_cache_entry *entry = &caches->buckets[i];
			uint32_t number = LOAD(entry->bucket), blocks = LOAD(entry->blocks);
			uint64_t bytes = LOAD(entry->bytes), temporary = LOAD(entry->temporary);
			if (number && LOAD(entry->bucket) == number) {
				bucket_at(number)->dumped.counted_blocks += blocks;
				bucket_at(number)->dumped.counted_bytes += bytes;
				bucket_at(number)->dumped.counted_temporary += temporary;
			}
		}
	}
}

void side_files_count(bucket_row *rows, size_t row_count)
{
	/* Counts move from the caches to the totals. Reading the totals first cannot see one twice.
	 */
	uint32_t last = table_last(&bucket_table);
	for (uint32_t number = 1; number <= last; number++) {
		bucket_record *record = bucket_at(number);
		record->dumped.was_listed = record->dumped.is_listed;
		record->dumped.was_on_disk = record->dumped.is_on_disk;
		record->dumped.was_named = record->dumped.is_named;
		record->dumped.counted_blocks = LOAD(record->blocks);
		record->dumped.counted_bytes = LOAD(record->bytes);
		record->dumped.counted_temporary = LOAD(record->temporary);
	}
	count_caches();
	for (uint32_t number = 1; number <= last; number++) {
		bucket_record *record = bucket_at(number);
		uint64_t blocks = record->dumped.counted_blocks,
			 bytes = record->dumped.counted_bytes,
			 temporary = smaller(record->dumped.counted_temporary, blocks);
		/* A count that was on the move is missed, and may be missed in only one of the
		 * three.
		 */
		if (blocks > record->dumped.blocks || bytes > record->dumped.bytes ||
		    temporary > record->dumped.temporary) {
			record->dumped.blocks = larger(blocks, record->dumped.blocks);
			record->dumped.bytes = larger(bytes, record->dumped.bytes);
			record->dumped.temporary = larger(temporary, record->dumped.temporary);
			record->dumped.has_changed = true;
		}
	}
	for (size_t i = 0; i < row_count; i++) {
		const bucket_record *record = bucket_at(rows[i].bucket);
		rows[i].allocations = whole(record, record->dumped.blocks);
	}
}

/* Writes the nodes of a stack that are not on disk, outermost first, and returns its number there.
 */
static uint32_t write_nodes(output *out, uint32_t node)
{
	static uint32_t missing[STACK_DEPTH_LIMIT + PYTHON_DEPTH_LIMIT + 4];
	size_t count = 0;
	for (; node != NODE_ROOT && !node_at(node)->number_on_disk; node = node_at(node)->parent)
		missing[count++] = node;
	uint32_t parent = node_at(node)->number_on_disk;
	while (count) {
		stack_node *added = node_at(missing[--count]);
		output_decimal(out, "n ",
			       added->number_on_disk = ++side_files.per_process.on_disk.nodes);
		output_decimal(out, " ", parent);
		output_hex(out, " ", added->address);
		output_bytes(out, "\n", 1);
		parent = added->number_on_disk;
	}
	return parent;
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

static void write_bucket_stack(output *out, uint32_t number)
{
	static const char *const types[] = { " malloc\n", " mmap\n", " pool\n" };
	bucket_record *record = bucket_at(number);
	uint32_t node = write_nodes(out, LOAD(record->node));
	output_decimal(out, "s ", number);
	output_decimal(out, " ", node);
	output_bytes(out, types[record->tag.type], strlen(types[record->tag.type]));
	record->dumped.is_on_disk = true;
}

void side_files_write_stacks(output *out)
{
	for (uint32_t number = 1, last = table_last(&bucket_table); number <= last; number++) {
		bucket_record *record = bucket_at(number);
		if (!record->dumped.has_changed)
			continue;
		if (!record->dumped.is_on_disk)
			write_bucket_stack(out, number);
		output_decimal(out, "a ", number);
		output_decimal(out, " ", whole(record, record->dumped.blocks));
		output_decimal(out, " ", whole(record, record->dumped.bytes));
		output_decimal(out, " ", whole(record, record->dumped.temporary));
		output_bytes(out, "\n", 1);
		record->dumped.has_changed = false;
	}
}

void side_files_write_bucket(output *out, uint32_t bucket)
{
	bucket_record *record = bucket_at(bucket);
	if (record->dumped.is_listed)
		return;
	record->dumped.is_listed = true;
	output_format(out, record->tag.type == BUCKET_MMAP ? "%u mmap" : "%u malloc", bucket);
	for (uint32_t node = LOAD(record->node); node != NODE_ROOT; node = node_at(node)->parent)
		output_hex(out, " 0x", node_at(node)->address);
	output_bytes(out, "\n", 1);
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

void side_files_begin_dump(void)
{
	if (side_files.has_marks && !side_files.per_process.owns_marks)
		clear_marks();
	side_files.has_marks = side_files.per_process.owns_marks = true;
	side_files.attempt++;
	side_files.per_process.before_dump = side_files.per_process.on_disk;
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

void side_files_write_names(output *out, const address_space *space)
{
	write_modules(out, space);
	if (python.module)
		script_frames_write_names(out, python.evaluator.start, side_files.attempt);
	/* Counted before the labels are written, which each context has before it exists. */
	uint32_t last_context = contexts_last();
	write_labels(out);
	contexts_write_names(out, side_files.per_process.on_disk.contexts + 1, last_context);
	side_files.per_process.on_disk.contexts = last_context;
	for (uint32_t number = 1, last = table_last(&bucket_table); number <= last; number++) {
		bucket_record *record = bucket_at(number);
		if (record->dumped.is_named ||
		    !(record->dumped.is_listed || record->dumped.is_on_disk))
			continue;
		record->dumped.is_named = true;
		uint32_t thread = thread_label(LOAD(record->node));
		if (thread || record->tag.context || record->tag.pool)
			output_format(out, "bucket %u %u %u %u\n", number, thread,
				      (uint32_t)record->tag.context, (uint32_t)record->tag.pool);
	}
}
