#include "report/text/phases.h"

#include "base/duration.h"
#include "report/json.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"
#include "report/words.h"

#include <inttypes.h>

static double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / 1e9;
}

static double mean_seconds(uint64_t nanoseconds, uint64_t count)
{
	return seconds_of(nanoseconds) / (double)MAX(count, 1);
}

static const phase_checkpoint *checkpoint_at(const phases *found, size_t index)
{
	return &g_array_index(found->checkpoints, phase_checkpoint, index);
}

static void add_time(text_table *table, uint64_t nanoseconds)
{
	table_add(table, duration_format(seconds_of(nanoseconds)).text);
}

static void add_size(text_table *table, uint64_t size_bytes)
{
	table_add(table, size_format((int64_t)MIN(size_bytes, INT64_MAX)).text);
}

static void add_span(text_table *table, const phase *row)
{
	const dump_span *span = row->span;
	table_add_printf(table, "%" PRIu64, span->count);
	add_time(table, span->total_nanoseconds);
	if (row->is_task || span->waiting_nanoseconds) {
		add_time(table, span->running_nanoseconds);
		add_time(table, span->waiting_nanoseconds);
	} else {
		table_add_several(table, "\t");
	}
	table_add(table, duration_format(mean_seconds(span->total_nanoseconds, span->count)).text);
	add_time(table, span->p99_nanoseconds);
	add_time(table, span->longest_nanoseconds);
	table_add(table, size_format_change(span->retained_bytes).text);
	if (span->has_peak_heap)
		add_size(table, span->peak_heap_bytes);
	else
		table_add(table, "-");
	if (span->peak_rss_bytes)
		add_size(table, span->peak_rss_bytes);
	else
		table_add(table, "-");
	table_add(table, row->name);
}

static void print_spans(FILE *out, const phases *found)
{
	g_autoptr(text_table) table = table_new("rrrrrrrrrrl");
	table_add_several(
		table,
		"COUNT\tTOTAL\tRUNNING\tWAITING\tMEAN\tP99\tLONGEST\tRETAINED\tPEAK HEAP\tPEAK RSS\tSPAN");
	for (size_t i = 0; i < found->rows->len; i++) {
		const phase *row = found->rows->pdata[i];
		if (row->span->count > 0)
			add_span(table, row);
	}
	fputc('\n', out);
	table_print(out, table);
}

static void print_waits(FILE *out, const phases *found)
{
	g_autoptr(text_table) table = table_new("rrrl");
	table_add_several(table, "WAITS\tTOTAL\tMEAN\tTASK: WHAT IT WAITED FOR");
	for (size_t i = 0; i < found->rows->len; i++) {
		const phase *row = found->rows->pdata[i];
		for (size_t k = 0; k < row->waits->len; k++) {
			const dump_wait *wait = row->waits->pdata[k];
			double mean = mean_seconds(wait->waiting_nanoseconds, wait->count);
			table_add_printf(table, "%" PRIu64, wait->count);
			add_time(table, wait->waiting_nanoseconds);
			table_add(table, duration_format(mean).text);
			table_add_printf(table, "%s: %s", row->name, wait->cause);
		}
	}
	fputc('\n', out);
	table_print(out, table);
}

static void print_checkpoints(FILE *out, const phases *found)
{
	g_autoptr(text_table) table = table_new("rrrrrrrl");
	table_add_several(table, "CALL\tSECONDS\tHEAP\tCHANGE\tRSS\tCHANGE\tEXTRA\tCHECKPOINT");
	for (size_t i = 0; i < found->checkpoints->len; i++) {
		const phase_checkpoint *step = checkpoint_at(found, i);
		table_add_printf(table, "%" PRIu64, step->call);
		table_add_printf(table, "%.3f", seconds_of(step->event->time_nanoseconds));
		add_size(table, step->event->heap_bytes);
		table_add(table, i ? size_format_change(step->heap_change_bytes).text : "");
		add_size(table, step->event->rss_bytes);
		table_add(table, i ? size_format_change(step->rss_change_bytes).text : "");
		table_add_printf(table, "%" PRIu64, step->event->extra);
		table_add(table, step->event->label);
	}
	fputc('\n', out);
	table_print(out, table);
}

char *phases_describe_dropped(const phases *found)
{
	if (!found->dropped_slices && !found->dropped_checkpoints)
		return NULL;
	return g_strdup_printf("To keep the files small, %" PRIu64 " single spans and %" PRIu64
			       " checkpoints were dropped. The statistics count every span.",
			       found->dropped_slices, found->dropped_checkpoints);
}

void phases_print_table(FILE *out, const phases *found)
{
	const run *files = found->run;
	g_autofree char *title = g_strdup_printf(
		"%s: the spans that had ended %.2f s in (dump %" PRIu64 " of %" PRIu64 ")",
		files->choice.process->label, run_age_seconds(files, &found->dump->meta),
		run_dump_at(files, files->chosen)->number,
		run_dump_at(files, files->dumps->len - 1)->number);
	paragraph_print(out, title);
	paragraph_print_all(out, words_of_run(files), "\n");
	if (found->dump->spans->len > 0)
		print_spans(out, found);
	else
		fputs("\nThere are none. A program marks spans, tasks and checkpoints with dmprof.h(3).\n",
		      out);
	if (found->dump->waits->len > 0)
		print_waits(out, found);
	if (found->checkpoints->len > 0)
		print_checkpoints(out, found);

	g_autofree char *dropped = phases_describe_dropped(found);
	if (dropped) {
		fputc('\n', out);
		paragraph_print(out, dropped);
	}
}

/* jansson's integers are signed. */
static json_t *json_unsigned(uint64_t value)
{
	return value > INT64_MAX ? json_real((double)value) : json_integer((json_int_t)value);
}

static json_t *phase_to_json(const phase *row)
{
	json_t *waits = json_array();
	for (size_t i = 0; i < row->waits->len; i++) {
		const dump_wait *wait = row->waits->pdata[i];
		json_array_append_new(waits, json_pack("{so so sf}", "name", json_text(wait->cause),
						       "count", json_unsigned(wait->count),
						       "total_seconds",
						       seconds_of(wait->waiting_nanoseconds)));
	}
	const dump_span *span = row->span;
	/* clang-format off */
	return json_pack("{so sb so sf sf sf sf sf sf sI so so so}",
		"name", json_text(row->name),
		"task", row->is_task,
		"count", json_unsigned(span->count),
		"total_seconds", seconds_of(span->total_nanoseconds),
		"running_seconds", seconds_of(span->running_nanoseconds),
		"waiting_seconds", seconds_of(span->waiting_nanoseconds),
		"mean_seconds", mean_seconds(span->total_nanoseconds, span->count),
		"p99_seconds", seconds_of(span->p99_nanoseconds),
		"longest_seconds", seconds_of(span->longest_nanoseconds),
		"retained", (json_int_t)span->retained_bytes,
		"peak_heap", span->has_peak_heap ? json_unsigned(span->peak_heap_bytes) : json_null(),
		"peak_rss", span->peak_rss_bytes ? json_unsigned(span->peak_rss_bytes) : json_null(),
		"waits", waits);
	/* clang-format on */
}

static json_t *checkpoint_to_json(const phase_checkpoint *step, bool is_first)
{
	/* clang-format off */
	return json_pack("{so so sf so so so so so}",
		"label", json_text(step->event->label),
		"call", json_unsigned(step->call),
		"seconds", seconds_of(step->event->time_nanoseconds),
		"heap", json_unsigned(step->event->heap_bytes),
		"heap_change", is_first ? json_null() : json_integer(step->heap_change_bytes),
		"rss", json_unsigned(step->event->rss_bytes),
		"rss_change", is_first ? json_null() : json_integer(step->rss_change_bytes),
		"extra", json_unsigned(step->event->extra));
	/* clang-format on */
}

void phases_print_json(FILE *out, const phases *found)
{
	json_t *rows = json_array(), *checkpoints = json_array();
	for (size_t i = 0; i < found->rows->len; i++)
		json_array_append_new(rows, phase_to_json(found->rows->pdata[i]));
	for (size_t i = 0; i < found->checkpoints->len; i++)
		json_array_append_new(checkpoints,
				      checkpoint_to_json(checkpoint_at(found, i), i == 0));
	const dump_meta *meta = &found->dump->meta;
	/* clang-format off */
	json_t *document = json_pack("{so so sf so so s{so so} so so}",
		"dump", json_text(found->dump->path),
		"pid", json_unsigned(found->run->code.pid),
		"seconds", run_age_seconds(found->run, meta),
		"reason", json_text(dump_meta_caption(meta)),
		"process", json_text(found->run->choice.process->label),
		"dropped",
			"spans", json_unsigned(found->dropped_slices),
			"checkpoints", json_unsigned(found->dropped_checkpoints),
		"rows", rows,
		"checkpoints", checkpoints);
	/* clang-format on */
	json_set_ending(document, &found->run->choice.process->status);
	json_object_set_new(document, "warnings", json_paragraphs(words_of_run(found->run)));
	json_print(out, document, 0);
}

void phases_print_json_lines(FILE *out, const phases *found)
{
	for (size_t i = 0; i < found->checkpoints->len; i++) {
		const phase_checkpoint *step = checkpoint_at(found, i);
		json_t *label = json_text(step->event->label);
		fprintf(out, "{\"ev\":\"phase\",\"call\":%" PRIu64 ",\"label\":", step->call);
		json_dumpf(label, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
		json_decref(label);
		fprintf(out, ",\"heap\":%" PRIu64 ",\"rss\":%" PRIu64 ",\"extra\":%" PRIu64 "}\n",
			step->event->heap_bytes, step->event->rss_bytes, step->event->extra);
	}
}
