#include "query/series.h"

#include "base/intern.h"
#include "base/record_table.h"
#include "ledger/go_heap.h"
#include "query/leb128.h"

#include <math.h>

typedef struct {
	uint64_t key; /* From run_dump_key. */
	double heap_variance;
} slot;

/* A record in the table of cells has only as many names as the query has levels. */
typedef struct {
	const code_site *caller;
	uint32_t kind;
	uint16_t is_loading, awaits_collection;
	const char *names[NESTING_MOST_LEVELS];
} cell_key;

typedef struct {
	GByteArray *changes; /* Each one's distance is from the slot of the one before. */
	size_t last_slot;
	series_point last;
} cell_log;

struct time_series {
	query asked;
	GArray *slots;
	index_map slots_by_key;
	record_table cells;
	GArray *logs; /* Of cell_log, by cell. */
};

static double age_at(const run *files, size_t index)
{
	return run_age_seconds(files, &run_dump_at(files, index)->meta);
}

/* It shows the blocks that the run's other dumps have as heap-other, as if they were new. */
static bool is_lone_graph(const run *files, size_t index)
{
	const dump_meta *meta = &run_dump_at(files, index)->meta;
	if (!meta->graph || meta->coverage == COVERAGE_EXACT)
		return false;
	for (size_t i = 0; i < files->dumps->len; i++)
		if (!run_dump_at(files, i)->meta.graph)
			return true;
	return false;
}

/* Of a long run, takes the peak, the last dump, and the first of each power of two seconds. */
GArray *series_choose_dumps(const run *files, size_t first)
{
	size_t end = files->dumps->len;
	double span_seconds = age_at(files, end - 1) - age_at(files, first);
	bool is_thinned = end - first > SERIES_DUMP_LIMIT && span_seconds > 0;
	double step_seconds = is_thinned ? exp2(ceil(log2(span_seconds / SERIES_DUMP_LIMIT))) : 0;
	GArray *indexes = g_array_new(FALSE, FALSE, sizeof(size_t));
	for (size_t i = first; i < end; i++)
		if (!run_dump_at(files, i)->damage && !is_lone_graph(files, i) &&
		    (!is_thinned || i == first || i + 1 + run_has_ended(files) >= end ||
		     run_dump_at(files, i) == process_peak(files->choice.process) ||
		     floor(age_at(files, i) / step_seconds) >
			     floor(age_at(files, i - 1) / step_seconds)))
			g_array_append_val(indexes, i);
	return indexes;
}

static void clear_log(void *element)
{
	g_byte_array_unref(((cell_log *)element)->changes);
}

time_series *series_new(const query *asked)
{
	size_t key_bytes =
		offsetof(cell_key, names) + MAX(nesting_depth(&asked->by), 1) * sizeof(char *);
	time_series *sums = g_new(time_series, 1);
	*sums = (time_series){ *asked, g_array_new(FALSE, FALSE, sizeof(slot)),
			       .cells = record_table_new(key_bytes, key_bytes),
			       .logs = g_array_new(FALSE, FALSE, sizeof(cell_log)) };
	sums->asked.has_lasting_names = true;
	g_array_set_clear_func(sums->logs, clear_log);
	return sums;
}

void series_free(time_series *sums)
{
	g_array_unref(sums->slots);
	index_map_clear(&sums->slots_by_key);
	record_table_clear(&sums->cells);
	g_array_unref(sums->logs);
	g_free(sums);
}

const query *series_query(const time_series *sums)
{
	return &sums->asked;
}

/* What a cell holds in the dump that is being added. */
typedef struct {
	series_point point;
	double variance;
} cell_sum;

static cell_sum *sum_for(time_series *sums, GArray *now, const cell_key *key)
{
	uint32_t index = record_table_intern(&sums->cells, key);
	if (index == now->len) {
		g_array_set_size(now, index + 1);
		g_array_append_val(sums->logs, (cell_log){ .changes = g_byte_array_new() });
	}
	return &g_array_index(now, cell_sum, index);
}

/* Returns the variance of the heap's estimates. */
static double add_entries(time_series *sums, GArray *now, const memory_ledger *ledger)
{
	const query *asked = &sums->asked;
	double heap_variance = 0;
	cell_key key = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		int64_t whole = (int64_t)ledger_entry_amount(entry, asked->value);
		ledger_entry kept;
		if (entry->lazy_free_bytes) {
			kept = ledger_entry_less_lazy_free(entry);
			entry = &kept;
		}
		double variance = ledger_entry_variance(entry, asked->value);
		heap_variance += variance;
		if (!query_name_entry(asked, ledger, entry, key.names))
			continue;
		key.caller = query_caller(asked, ledger, entry);
		key.kind = entry->kind;
		key.is_loading =
			entry->kind == KIND_BINARY ||
			profile_is_loading(ledger->profile, ledger_entry_calling_bucket(entry));
		key.awaits_collection = go_heap_awaits_collection(ledger, entry);
		cell_sum *sum = sum_for(sums, now, &key);
		int64_t amount = (int64_t)ledger_entry_amount(entry, asked->value);
		sum->point.of[SERIES_AMOUNT] += amount;
		sum->point.of[SERIES_LAZY_FREE] += whole - amount;
		sum->point.of[SERIES_EXCESS] += (int64_t)entry->resident_bytes - amount;
		sum->variance += variance;
	}
	return heap_variance;
}

static void add_outside(time_series *sums, GArray *now, const char *name, uint64_t size_bytes)
{
	cell_sum *sum =
		sum_for(sums, now, &(cell_key){ .kind = KIND_COUNT, .names = { intern(name) } });
	sum->point.of[SERIES_AMOUNT] += (int64_t)size_bytes;
	sum->point.of[SERIES_EXCESS] -= (int64_t)size_bytes;
}

static void add_all_outside(time_series *sums, GArray *now, const dump *loaded)
{
	add_outside(sums, now, SERIES_PAGE_TABLES, loaded->meta.page_table_bytes);
	if (loaded->meta.socket_bytes > 0)
		add_outside(sums, now, SERIES_SOCKET_BUFFERS, loaded->meta.socket_bytes);
	for (size_t i = 0; i < loaded->open_files->len; i++) {
		const dump_open_file *file = &g_array_index(loaded->open_files, dump_open_file, i);
		/* Files that differ only in a number are one leak. */
		g_autoptr(GString) name = g_string_new("[open ");
		for (const char *at = file->name; *at; at++)
			if (!g_ascii_isdigit(*at) || !g_ascii_isdigit(at[1]))
				g_string_append_c(name, g_ascii_isdigit(*at) ? '*' : *at);
		add_outside(sums, now, g_string_append_c(name, ']')->str, file->size_bytes);
	}
}

static void log_point(cell_log *log, size_t number, const series_point *point)
{
	if (leb128_append_change(log->changes, number - log->last_slot, log->last.of, point->of,
				 SERIES_COLUMNS))
		*log = (cell_log){ log->changes, number, *point };
}

static void add_slot(time_series *sums, slot added)
{
	index_map_set(&sums->slots_by_key, added.key, sums->slots->len);
	g_array_append_val(sums->slots, added);
}

void series_add(time_series *sums, const memory_ledger *ledger)
{
	g_autoptr(GArray) now =
		g_array_set_size(g_array_new(FALSE, TRUE, sizeof(cell_sum)), sums->logs->len);
	double heap_variance = add_entries(sums, now, ledger);
	if (value_counts_pages(sums->asked.value) && !query_is_filtered(&sums->asked, ledger))
		add_all_outside(sums, now, ledger->dump);
	for (size_t i = 0; i < now->len; i++) {
		cell_sum *sum = &g_array_index(now, cell_sum, i);
		if (sum->variance > 0)
			sum->point.of[SERIES_ERROR] =
				llround(MIN(sqrt(sum->variance), DUMP_SUM_LIMIT));
		log_point(&g_array_index(sums->logs, cell_log, i), sums->slots->len, &sum->point);
	}
	add_slot(sums, (slot){ run_dump_key(profile_run(ledger->profile), ledger->dump_index),
			       heap_variance });
}

uint32_t series_find(const time_series *sums, const run *files, size_t index)
{
	return index_map_get(&sums->slots_by_key, run_dump_key(files, index));
}

size_t series_slot_count(const time_series *sums)
{
	return sums->slots->len;
}

void series_trim(time_series *sums, const run *files, const GArray *indexes)
{
	if (sums->slots->len <= 2 * indexes->len)
		return;
	g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (size_t i = 0; i < indexes->len; i++) {
		uint32_t number = series_find(sums, files, g_array_index(indexes, size_t, i));
		if (number != INDEX_NONE)
			g_array_append_val(kept, number);
	}
	g_autofree series_point *points = g_new(series_point, sums->slots->len);
	for (size_t i = 0; i < sums->logs->len; i++) {
		series_read_cell(sums, i, points);
		cell_log *log = &g_array_index(sums->logs, cell_log, i);
		*log = (cell_log){ .changes = g_byte_array_set_size(log->changes, 0) };
		for (size_t k = 0; k < kept->len; k++)
			log_point(log, k, &points[g_array_index(kept, uint32_t, k)]);
	}
	g_autoptr(GArray) old = sums->slots;
	sums->slots = g_array_new(FALSE, FALSE, sizeof(slot));
	index_map_clear(&sums->slots_by_key);
	sums->slots_by_key = (index_map){ 0 };
	for (size_t k = 0; k < kept->len; k++)
		add_slot(sums, g_array_index(old, slot, g_array_index(kept, uint32_t, k)));
}

size_t series_cell_count(const time_series *sums)
{
	return sums->logs->len;
}

series_cell series_cell_at(const time_series *sums, size_t index)
{
	GArray *all = sums->cells.all;
	const cell_key *key = (const cell_key *)(all->data + index * g_array_get_element_size(all));
	return (series_cell){ key->names, key->caller, (memory_kind)key->kind, key->is_loading,
			      key->awaits_collection };
}

void series_read_cell(const time_series *sums, size_t index, series_point *points)
{
	const GByteArray *changes = g_array_index(sums->logs, cell_log, index).changes;
	series_point point = { 0 };
	size_t filled = 0;
	for (const uint8_t *at = changes->data;
	     changes->len && at < changes->data + changes->len;) {
		uint64_t head = leb128_read(&at);
		for (size_t end = filled + (head >> SERIES_COLUMNS); filled < end;)
			points[filled++] = point;
		leb128_apply_change(&at, head, point.of, SERIES_COLUMNS);
	}
	while (filled < sums->slots->len)
		points[filled++] = point;
}

double series_heap_variance(const time_series *sums, uint32_t number)
{
	return g_array_index(sums->slots, slot, number).heap_variance;
}
