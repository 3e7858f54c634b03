#include "runtime/dump_tables.h"

#include "format/format.h"
#include "runtime/contexts.h"
#include "runtime/labels.h"
#include "runtime/modules.h"
#include "runtime/samples.h"
#include "runtime/settings.h"
#include "runtime/thread.h"

#include <string.h>

static uint32_t nodes_on_disk, labels_on_disk, contexts_on_disk;

void dump_tables_forget(void)
{
	for (uint32_t number = 1; nodes_on_disk && number <= table_last(&stack_nodes); number++)
		if (node_at(number)->number_on_disk)
			node_at(number)->number_on_disk = 0;
	for (uint32_t number = 1; number <= table_last(&sites); number++) {
		site *place = site_at(number);
		place->is_listed = place->is_on_disk = place->is_named = place->has_changed = false;
		place->dumped_blocks = place->dumped_bytes = place->held_blocks =
			place->held_bytes = 0;
	}
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		known->is_on_disk = false;
	nodes_on_disk = labels_on_disk = contexts_on_disk = 0;
}

static uint64_t whole(const site *place, uint64_t count)
{
	return place->tag.rate ? round_weighed(count) : count;
}

void dump_tables_count(dump_row *rows, size_t row_count)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		for (site_count *count = state->counts; count < state->counts + SITE_COUNTS;
		     count++) {
			uint32_t number = LOAD(count->site), blocks = LOAD(count->blocks);
			uint64_t bytes = LOAD(count->bytes);
			if (number && LOAD(count->site) == number) {
				site_at(number)->held_blocks += blocks;
				site_at(number)->held_bytes += bytes;
			}
		}
	}
	for (uint32_t number = 1, last = table_last(&sites); number <= last; number++) {
		site *place = site_at(number);
		uint64_t blocks = LOAD(place->blocks) + place->held_blocks;
		uint64_t bytes = LOAD(place->bytes) + place->held_bytes;
		if (place->held_blocks || place->held_bytes)
			place->held_blocks = place->held_bytes = 0;
		if (blocks > place->dumped_blocks) {
			place->dumped_blocks = blocks;
			place->dumped_bytes = bytes;
			place->has_changed = true;
		}
	}
	for (size_t i = 0; i < row_count; i++) {
		const site *place = site_at(rows[i].bucket);
		rows[i].allocations = whole(place, place->dumped_blocks);
	}
}

/* Writes the nodes of a stack that are not on disk, outermost first, and returns its number there.
 */
static uint32_t write_nodes(output *out, uint32_t node)
{
	static uint32_t missing[STACK_DEPTH_LIMIT + 4];
	size_t count = 0;
	for (; node != NODE_ROOT && !node_at(node)->number_on_disk; node = node_at(node)->parent)
		missing[count++] = node;
	uint32_t parent = node_at(node)->number_on_disk;
	while (count) {
		stack_node *added = node_at(missing[--count]);
		output_decimal(out, "n ", added->number_on_disk = ++nodes_on_disk);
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

static void write_site(output *out, uint32_t number)
{
	static const char *const types[] = { " malloc\n", " mmap\n", " pool\n" };
	site *place = site_at(number);
	uint32_t node = write_nodes(out, LOAD(place->node));
	output_decimal(out, "s ", number);
	output_decimal(out, " ", node);
	output_bytes(out, types[place->tag.type], strlen(types[place->tag.type]));
	place->is_on_disk = true;
}

void dump_tables_write_stacks(output *out)
{
	output_format(out, FORMAT_STACKS_HEADER " %d\n", FORMAT_VERSION);
	for (uint32_t number = 1, last = table_last(&sites); number <= last; number++) {
		site *place = site_at(number);
		if (!place->has_changed)
			continue;
		if (!place->is_on_disk)
			write_site(out, number);
		output_decimal(out, "a ", number);
		output_decimal(out, " ", whole(place, place->dumped_blocks));
		output_decimal(out, " ", whole(place, place->dumped_bytes));
		output_bytes(out, "\n", 1);
		place->has_changed = false;
	}
	output_format(out, "end\n");
}

void dump_tables_write_bucket(output *out, uint32_t bucket)
{
	site *place = site_at(bucket);
	if (place->is_listed)
		return;
	place->is_listed = true;
	output_format(out, place->tag.type == SITE_MMAP ? "%d mmap" : "%d malloc", bucket);
	for (uint32_t node = LOAD(place->node); node != NODE_ROOT; node = node_at(node)->parent)
		output_hex(out, " 0x", node_at(node)->address);
	output_bytes(out, "\n", 1);
}

/* The kernel's path is absolute and has no links in it, where the loader's may be neither. */
static void write_module_path(output *out, const survey *view, const module *known)
{
	size_t index = survey_piece_after(view, known->start);
	const piece *part = &view->pieces.items[index];
	bool is_mapped = LOAD(known->loaded) && index < view->pieces.count &&
			 part->start == known->start && part->kind == KIND_BINARY &&
			 known->is_surveyed;
	output_format(out, " %t\n", is_mapped ? survey_text(view, part->owner) : known->path);
}

static void write_modules(output *out, const survey *view)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer)) {
		if (known->is_on_disk || known->alias == ALIAS_NOWHERE)
			continue;
		known->is_on_disk = true;
		output_format(out, "module %x %x %x %s", known->start + known->alias,
			      known->end + known->alias, known->bias + known->alias,
			      known->build_id_bytes ? "" : "-");
		for (size_t i = 0; i < known->build_id_bytes; i++)
			output_format(out, "%02x", (uint64_t)known->build_id[i]);
		write_module_path(out, view, known);
	}
}

bool dump_tables_have_new_modules(void)
{
	module *known = modules_oldest();
	while (known && (known->is_on_disk || known->alias == ALIAS_NOWHERE))
		known = LOAD(known->newer);
	return known;
}

void dump_tables_mark_modules(void)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		known->is_surveyed = LOAD(known->loaded);
}

static void write_labels(output *out)
{
	for (uint32_t last = labels_last(); labels_on_disk < last;) {
		const char *text = label_text(++labels_on_disk);
		output_format(out, "label %d %t\n", labels_on_disk, text);
		if (settings.thread_names)
			output_format(out, "frame %x %t\n",
				      MADE_UP_FRAME(MADE_UP_THREADS + labels_on_disk), text);
	}
}

uint32_t dump_tables_last_context(void)
{
	return contexts_on_disk;
}

void dump_tables_write_names(output *out, const survey *view, bool is_first)
{
	output_format(out, FORMAT_NAMES_HEADER " %d\n", FORMAT_VERSION);
	if (is_first)
		dump_write_first_names(out);
	write_modules(out, view);
	/* Counted before the labels are written, which each context has before it exists. */
	uint32_t last_context = contexts_last();
	write_labels(out);
	contexts_write_names(out, contexts_on_disk + 1, last_context);
	contexts_on_disk = last_context;
	for (uint32_t number = 1, last = table_last(&sites); number <= last; number++) {
		site *place = site_at(number);
		if (place->is_named || !(place->is_listed || place->is_on_disk))
			continue;
		place->is_named = true;
		uint32_t thread = thread_label(LOAD(place->node));
		if (thread || place->tag.context || place->tag.pool)
			output_format(out, "bucket %d %d %d %d\n", number, thread,
				      (uint32_t)place->tag.context, (uint32_t)place->tag.pool);
	}
	output_format(out, "end\n");
}
