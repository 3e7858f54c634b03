#include "base/terminal.h"
#include "report/classic/classic.h"

enum {
	/* Go's pprof refuses a line over 64 KiB. */
	PRINTED_DEPTH_LIMIT = 3400,
};

/* Viewers drop a sample that has no frame, so each kind has an address that no mapping can. */
#define STACKLESS_ADDRESS(kind) (UINT64_C(0x7000000000000000) + UINT64_C(0x10) * ((kind) + 1))

typedef struct {
	const ledger_entry *first;
	uint64_t blocks, resident_bytes;
} sample;

/* One sample for each stack, in the order of the entries. */
static GArray *collect_samples(const memory_ledger *ledger, bool overlaps)
{
	GArray *samples = g_array_new(FALSE, FALSE, sizeof(sample));
	g_auto(index_map) by_stack = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		bool has_stack = ledger_entry_has_stack(entry);
		if (!has_stack && overlaps)
			continue;
		uint64_t key = has_stack ? entry->bucket : STACKLESS_ADDRESS(entry->kind);
		if (index_map_get(&by_stack, key) == INDEX_NONE) {
			index_map_set(&by_stack, key, samples->len);
			g_array_append_val(samples, (sample){ .first = entry });
		}
		sample *sum = &g_array_index(samples, sample, index_map_get(&by_stack, key));
		sum->blocks += entry->blocks;
		sum->resident_bytes += entry->resident_bytes;
	}
	return samples;
}

/* The classic rows of our own dumps count a block twice: as itself, and as the allocator's. */
static void remove_overlap(const memory_ledger *ledger, GArray *samples)
{
	const buckets *table = profile_run(ledger->profile)->buckets;
	uint32_t allocator = buckets_find(table, FORMAT_BUCKET_ALLOCATOR);
	uint64_t blocks_bytes = ledger->dump->stats.profiled_malloc.resident_bytes;
	for (size_t i = 0; i < samples->len; i++) {
		sample *sum = &g_array_index(samples, sample, i);
		if (sum->first->bucket == allocator)
			sum->resident_bytes -= MIN(blocks_bytes, sum->resident_bytes);
	}
}

static void print_counts(FILE *out, const sample *sum)
{
	fprintf(out,
		"%6" G_GUINT64_FORMAT ": %8" G_GUINT64_FORMAT " [%6" G_GUINT64_FORMAT
		": %8" G_GUINT64_FORMAT "] @",
		sum->blocks, sum->resident_bytes, sum->blocks, sum->resident_bytes);
}

static void print_sample(FILE *out, const memory_ledger *ledger, bool overlaps, const sample *sum)
{
	print_counts(out, sum);
	call_stack stack = profile_stack(ledger->profile, sum->first->bucket);
	for (uint32_t depth = 0; depth < MIN(stack.depth, PRINTED_DEPTH_LIMIT); depth++)
		fprintf(out, " 0x%016" G_GINT64_MODIFIER "x",
			call_stack_symbol(stack, depth)->address);
	if (stack.depth == 0 && !overlaps)
		fprintf(out, " 0x%016" G_GINT64_MODIFIER "x", STACKLESS_ADDRESS(sum->first->kind));
	fputc('\n', out);
}

void classic_print_pprof(FILE *out, const memory_ledger *ledger, bool overlaps, bool for_pipe)
{
	g_autoptr(GArray) samples = collect_samples(ledger, overlaps);
	if (overlaps && ledger->dump->meta.format)
		remove_overlap(ledger, samples);

	sample total = { 0 };
	for (size_t i = 0; i < samples->len; i++) {
		sample *sum = &g_array_index(samples, sample, i);
		/* Go's pprof refuses the whole file for bytes in no blocks. */
		if (sum->blocks == 0 && sum->resident_bytes > 0)
			sum->blocks = 1;
		total.blocks += sum->blocks;
		total.resident_bytes += sum->resident_bytes;
	}

	fputs(for_pipe ? "        heap profile: " : "heap profile: ", out);
	print_counts(out, &total);
	fputs(" heapprofile\n", out);
	for (size_t i = 0; i < samples->len; i++)
		print_sample(out, ledger, overlaps, &g_array_index(samples, sample, i));

	fputs("MAPPED_LIBRARIES:\n", out);
	const char *maps_text = profile_run(ledger->profile)->maps_text;
	g_auto(GStrv) lines = g_strsplit(maps_text ? maps_text : "", "\n", -1);
	for (char **line = lines; *line && **line; line++) {
		g_autofree char *safe = terminal_text(*line);
		fprintf(out, "%s\n", safe);
	}
}
