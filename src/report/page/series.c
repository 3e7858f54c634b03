#include "report/page/series.h"

#include "base/size.h"
#include "ledger/closed_heaps.h"
#include "report/json.h"
#include "report/page/churn.h"
#include "report/page/findings.h"
#include "report/page/sources.h"
#include "report/words.h"
#include "run/events.h"

enum {
	CHECKPOINT_LIMIT = 2000,
	/* Address space that is not resident is worth showing too, but this many times less. */
	VIRTUAL_DISCOUNT = 64,
};

typedef struct {
	page_series *series;
	const page_options *options;
	index_map block_items; /* By bucket and kind, which decide all else about a block. */
	record_table classes;  /* Unlike the series's, it also has those that are half made. */
} reader;

void page_series_free(page_series *series)
{
	record_table_clear(&series->classes);
	record_table_clear(&series->places);
	record_table_clear(&series->items);
	g_array_unref(series->weights);
	change_log_free(series->changes);
	json_decref(series->head);
	g_free(series);
}

static uint32_t intern_item(reader *state, const memory_ledger *ledger, const ledger_entry *entry,
			    const page_class *class)
{
	page_series *series = state->series;
	dimension detail = entry->kind == KIND_STACK ? DIMENSION_THREAD : DIMENSION_MAPPING;
	page_place place = { entry->bucket,
			     ledger_entry_calling_bucket(entry),
			     dimension_value(DIMENSION_HOLDER, series->profile, entry),
			     dimension_value(DIMENSION_TYPE, series->profile, entry),
			     dimension_value(DIMENSION_PATH, series->profile, entry),
			     dimension_value(DIMENSION_MODULE, series->profile, entry),
			     dimension_label(DIMENSION_FUNCTION, ledger, entry),
			     dimension_value(detail, series->profile, entry),
			     entry->details->heap ? entry->details->heap->name : NULL };
	page_item item = { record_table_intern(&series->classes, class),
			   record_table_intern(&series->places, &place) };
	uint32_t index = record_table_intern(&series->items, &item);
	g_array_set_size(series->weights, series->items.all->len);
	return index;
}

static uint32_t find_item(reader *state, const memory_ledger *ledger, const ledger_entry *entry,
			  const page_class *class)
{
	if (!(KINDS_BLOCKS & KINDS(entry->kind)) || entry->details->mapped_path ||
	    entry->details->holder_word || !ledger_entry_has_stack(entry))
		return intern_item(state, ledger, entry, class);
	uint64_t key = (uint64_t)entry->bucket * 2 + (entry->kind == KIND_HEAP_SLACK);
	uint32_t index = index_map_get(&state->block_items, key);
	if (index == INDEX_NONE) {
		index = intern_item(state, ledger, entry, class);
		index_map_set(&state->block_items, key, index);
	}
	return index;
}

/* Adds an entry to its item, and raises the item's weight to its share of this dump's total. */
static void add_entry(page_series *series, uint32_t item, const ledger_entry *entry, extent total)
{
	row_sum part = { (int64_t)entry->resident_bytes,
			 (int64_t)entry->virtual_bytes,
			 (int64_t)entry->blocks,
			 (double)entry->error_bytes * (double)entry->error_bytes,
			 (int64_t)entry->sharing.shared_bytes,
			 (int64_t)entry->sharing.share_bytes };
	row_sum sum = change_log_add(series->changes, item, part);
	double share =
		(double)sum.bytes / (double)MAX(total.resident_bytes, 1) +
		(double)sum.virtual_bytes / (double)MAX(total.virtual_bytes, 1) / VIRTUAL_DISCOUNT;
	double *weight = &g_array_index(series->weights, double, item);
	*weight = MAX(*weight, share);
}

/* Gives each entry its number in classes, to which each policy in turn adds its component. */
static bool classify(memory_ledger *ledger, const GPtrArray *policies, record_table *classes,
		     uint32_t *numbers, GError **error)
{
	for (size_t k = 0; k < policies->len; k++) {
		if (!profile_classify(ledger, policies->pdata[k], FEED_LEDGER, error))
			return false;
		for (size_t i = 0; i < ledger->entries->len; i++) {
			const ledger_entry *entry = ledger_entry_at(ledger, i);
			page_class class =
				k ? g_array_index(classes->all, page_class, numbers[i])
				  : (page_class){ entry->kind, .process = entry->details->process };
			class.components[k] = dimension_label(DIMENSION_COMPONENT, ledger, entry);
			numbers[i] = record_table_intern(classes, &class);
		}
	}
	return true;
}

static bool add_entries(reader *state, memory_ledger *ledger, GError **error)
{
	g_autofree uint32_t *numbers = g_new0(uint32_t, ledger->entries->len);
	if (!classify(ledger, state->options->policies, &state->classes, numbers, error))
		return false;
	extent total = ledger_sum(ledger, KINDS_PROGRAM);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		const page_class *class =
			&g_array_index(state->classes.all, page_class, numbers[i]);
		if (entry->kind != KIND_PROFILER)
			add_entry(state->series, find_item(state, ledger, entry, class), entry,
				  total);
	}
	change_log_end_dump(state->series->changes);
	return true;
}

/* The runtime also calls a dump "peak" when a later one goes on to top it. */
static const char *caption_of(const dump_meta *meta)
{
	return g_strcmp0(meta->reason, "peak") == 0 ? "high point" : dump_meta_caption(meta);
}

static json_t *describe_dump(const memory_ledger *ledger, uint64_t number)
{
	const dump_meta *meta = &ledger->dump->meta;
	json_t *overhead = json_object();
	for (value_id value = 0; value_counts_pages(value); value++)
		json_object_set_new(
			overhead, value_name(value),
			json_integer(ledger_amount(ledger, value, KINDS(KIND_PROFILER))));
	return json_pack("{sI sf so sI sb sb so so}", "number", (json_int_t)MIN(number, INT64_MAX),
			 "seconds", run_age_seconds(profile_run(ledger->profile), meta), "reason",
			 json_text(caption_of(meta)), "swap",
			 (json_int_t)MIN(meta->swap_bytes, INT64_MAX), "isEstimated",
			 meta->coverage == COVERAGE_SAMPLED, "hasTrouble", meta->trouble != NULL,
			 "overhead", overhead, "caveats",
			 json_paragraphs(words_of_findings(
				 findings_collect(ledger, NULL, FINDINGS_OF_COVERAGE))));
}

/* The timeline would otherwise seem to have its peak in the wrong place. */
static json_t *explain_peak(const run *files)
{
	uint64_t last_bytes = process_dump_footprint(run_dump_at(files, files->dumps->len - 1));
	uint64_t peak_bytes = process_dump_footprint(process_peak(files->choice.process));
	size_text last = size_format((int64_t)last_bytes);
	if (files->choice.service || last_bytes <= peak_bytes ||
	    g_str_equal(last.text, size_format((int64_t)peak_bytes).text))
		return json_array();
	return json_pack("[s++]", "The last dump holds ", last.text,
			 ", which is above the peak, but with less of it in use.");
}

static void describe_peak(json_t *head, const memory_ledger *ledger, size_t index)
{
	const dump_meta *meta = &ledger->dump->meta;
	json_object_set_new(head, "peak", json_integer((json_int_t)index));
	json_object_set_new(head, "peakNotes", explain_peak(profile_run(ledger->profile)));
	json_object_set_new(head, "command",
			    json_text(meta->command_line ? meta->command_line : ""));
	json_object_set_new(head, "hasSharing", json_boolean(meta->has_sharing && !meta->core));
	json_object_set_new(head, "isCore", json_boolean(meta->core));
	json_object_set_new(head, "hasResidency", json_boolean(dump_has_residency(meta)));
}

static bool read_dumps(reader *state, GError **error)
{
	page_series *series = state->series;
	const run *files = profile_run(series->profile);
	const process_dump *peak = process_peak(files->choice.process);
	for (size_t i = 0; i < files->dumps->len; i++) {
		if (i + 1 < files->dumps->len)
			run_expect_dump(files, i + 1);
		g_autoptr(memory_ledger) ledger = profile_ledger(
			series->profile, i, profile_value(series->profile), NULL, error);
		if (!ledger || !add_entries(state, ledger, error))
			return false;
		json_array_append_new(json_object_get(series->head, "dumps"),
				      describe_dump(ledger, run_dump_at(files, i)->number));
		if (run_dump_at(files, i) == peak)
			describe_peak(series->head, ledger, i);
		if (state->options->progress)
			state->options->progress("reading dumps", i + 1, files->dumps->len);
	}
	return true;
}

/* Of too many, those that are kept are spread evenly. */
static bool read_checkpoints(json_t *head, const run *files, GError **error)
{
	g_autoptr(events) log = files->choice.service ? NULL : events_load(files, error);
	if (!log && !files->choice.service)
		return false;
	json_t *list = json_array();
	size_t count = log ? log->checkpoints->len : 0, kept = MIN(count, CHECKPOINT_LIMIT);
	for (size_t i = 0; i < kept; i++) {
		const event_checkpoint *point =
			&g_array_index(log->checkpoints, event_checkpoint, i * count / kept);
		json_array_append_new(list, json_pack("{sf so sf}", "seconds",
						      (double)point->time_nanoseconds / 1e9,
						      "label", json_text(point->label), "rss",
						      (double)point->rss_bytes));
	}
	json_object_set_new(head, "checkpoints", list);
	json_object_set_new(head, "checkpointCount", json_integer((json_int_t)count));
	return true;
}

static uint64_t find_limit(const choice *made)
{
	uint64_t limit_bytes = process_peak(made->process)->meta.cgroup.limit_bytes;
	for (size_t i = 0; i < made->processes->len; i++) {
		const process *one = made->processes->pdata[i];
		if (made->service || one == made->process)
			limit_bytes = MAX(limit_bytes, one->status.cgroup_limit_bytes);
	}
	return limit_bytes;
}

page_series *page_series_read(run_profile *profile, const page_options *options,
			      const GPtrArray *answer, GError **error)
{
	json_t *churn = page_churn(profile);
	const run *files = profile_run(profile);
	g_autoptr(page_series) series = g_new(page_series, 1);
	*series = (page_series){
		.profile = profile,
		.policy_count = options->policies->len,
		.classes = RECORD_TABLE_OF(page_class),
		.places = RECORD_TABLE_OF(page_place),
		.items = RECORD_TABLE_OF(page_item),
		.weights = g_array_new(FALSE, TRUE, sizeof(double)),
		.changes = change_log_new(),
		.head = json_pack("{so ss sf sI so s[]}", "label",
				  json_text(files->choice.process->label), "usualValue",
				  value_name(profile_value(profile)), "limit",
				  (double)find_limit(&files->choice), "chosen",
				  (json_int_t)files->chosen, "churn", churn, "dumps"),
	};
	/* Before the series has grown, since these take much memory too. */
	unsigned peak = 0;
	g_ptr_array_find(files->dumps, process_peak(files->choice.process), &peak);
	page_set_findings(series->head, profile, peak, answer);
	reader state = { series, options, .classes = RECORD_TABLE_OF(page_class) };
	bool is_read = read_dumps(&state, error) && read_checkpoints(series->head, files, error);
	index_map_clear(&state.block_items);
	record_table_clear(&state.classes);
	if (is_read)
		json_object_set_new(series->head, "sources",
				    options->shows_source ? page_sources(series, options->sysroot)
							  : json_object());
	return is_read ? g_steal_pointer(&series) : NULL;
}
