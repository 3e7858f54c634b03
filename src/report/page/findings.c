#include "report/page/findings.h"

#include "analysis/growth.h"
#include "base/duration.h"
#include "base/intern.h"
#include "ledger/holders.h"
#include "report/amount.h"
#include "report/cgroup.h"
#include "report/json.h"
#include "report/trend_text.h"

enum {
	MOST_OF_A_TOPIC = 2,
	LEAST_BYTES = 256 << 10,
	LEAST_BINARY_BYTES = 16 << 20, /* Every program has a few MiB. */
	/* Of the program's memory. */
	NOTABLE_PERCENT = 15,
	NOTABLE_GROWTH_PERCENT = 2,
};

#define PROGRAM_KINDS (KINDS_ALL & ~KINDS(KIND_PROFILER))

static const nesting by_caller = { { DIMENSION_CALLER, DIMENSION_CALLER_SOURCE }, 2 };

typedef struct {
	json_t *list;
	run_profile *profile;
	const run *files;
	memory_ledger *peak;
	size_t peak_index;
	int64_t total_bytes; /* At the peak, without the profiler's memory. */
} findings;

/* The view to open. Whatever is left out is as the page opens. */
typedef struct {
	size_t dump;
	const size_t *base;
	const char *process, *value;
	const char *within_by, *within, *by; /* Only this row of a dimension, split by another. */
	const char *source;
} evidence;

G_GNUC_PRINTF(4, 5)
static void add(findings *found, const char *topic, evidence shown, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	json_array_append_new(
		found->list,
		json_pack("{ss so sI so so ss? ss? so ss? so}", "topic", topic, "text",
			  json_text(text), "moment", (json_int_t)shown.dump, "base",
			  shown.base ? json_integer((json_int_t)*shown.base) : json_null(),
			  "process", json_text(shown.process), "value", shown.value, "withinBy",
			  shown.within_by, "within", json_text(shown.within), "by", shown.by,
			  "source", json_text(shown.source)));
}

/* As in "answer at server.c:41", from intern(). That line has part_bytes of the caller's bytes. */
static const char *name_code(const char *caller, const char *source, double part_bytes,
			     double bytes)
{
	if (!source || source[0] == '[')
		return caller;
	const char *slash = strrchr(source, '/');
	g_autofree char *name =
		g_strdup_printf(part_bytes >= 0.95 * bytes ? "%s at %s" : "%s (most of all at %s)",
				caller, slash ? slash + 1 : source);
	return intern(name);
}

/* These two take a row of by_caller. */
static const char *main_source(const group *row)
{
	return group_row_count(row) ? group_row(row, 0)->name : NULL;
}

static const char *name_row(const group *row)
{
	return name_code(row->name, main_source(row),
			 group_row_count(row) ? (double)group_row(row, 0)->amount : 0,
			 (double)row->amount);
}

static evidence caller_evidence(size_t dump_index, const char *caller, const char *source)
{
	return (evidence){ dump_index, .within_by = "caller", .within = caller,
			   .by = "caller-source", .source = source };
}

static int percent_of_total(const findings *found, int64_t size_bytes)
{
	return (int)MIN(100 * (double)size_bytes / (double)MAX(found->total_bytes, 1) + 0.5, 100);
}

static bool is_notable(const findings *found, int64_t size_bytes, int percent)
{
	return size_bytes >= LEAST_BYTES && percent_of_total(found, size_bytes) >= percent;
}

static bool has_died(const process *one)
{
	return one->status.ending == ENDING_KILLED || one->status.ending == ENDING_SIGNAL;
}

static void add_deaths(findings *found)
{
	const choice *made = &found->files->choice;
	unsigned count = 0;
	for (size_t i = 0; i < made->processes->len && count < MOST_OF_A_TOPIC; i++) {
		const process *one = made->processes->pdata[i];
		if (!has_died(one) || !(made->service || one == made->process))
			continue;
		count++;
		g_autofree char *ending = status_describe(&one->status);
		uint64_t highest_bytes =
			MAX(one->status.highest_rss_bytes, one->highest_footprint_bytes);
		add(found, "died",
		    (evidence){ found->files->dumps->len - 1,
				.process = made->service ? one->label : NULL },
		    "%s %s. Its RSS had reached %s.", one->label, ending,
		    size_format((int64_t)MIN(highest_bytes, INT64_MAX)).text);
	}
	g_autoptr(GPtrArray) paragraphs = cgroup_advice(found->peak);
	for (size_t i = 0; i < paragraphs->len; i++)
		add(found, "limit", (evidence){ found->peak_index, .by = "kind" }, "%s",
		    (char *)paragraphs->pdata[i]);
}

static void add_quiet_ending(findings *found)
{
	const process *one = found->files->choice.process;
	if (has_died(one) || one->status.ending == ENDING_UNKNOWN || found->files->choice.service)
		return;
	size_t last = found->files->dumps->len - 1;
	const dump_meta *meta = &run_dump_at(found->files, last)->meta;
	g_autofree char *ending = status_describe(&one->status);
	int64_t last_bytes = (int64_t)dump_meta_footprint(meta, VALUE_RESIDENT);
	int64_t peak_bytes = (int64_t)process_dump_footprint(process_peak(one));
	bool is_above_peak = last_bytes > peak_bytes && !g_str_equal(size_format(last_bytes).text,
								     size_format(peak_bytes).text);
	add(found, "ended", (evidence){ .dump = last }, "%s %s. Its last dump, %s in, holds %s%s.",
	    one->label, ending, duration_format(run_age_seconds(found->files, meta)).text,
	    size_format(last_bytes).text,
	    is_above_peak ? ", which is above the peak, but with less of it in use" : "");
}

static size_t index_at(const run *files, double seconds)
{
	size_t index = 0;
	while (index + 1 < files->dumps->len &&
	       run_age_seconds(files, &run_dump_at(files, index)->meta) < seconds)
		index++;
	return index;
}

static void add_rise(findings *found, const growth *trends, const growth_row *row)
{
	const growth_row *line = row->rows->len ? row->rows->pdata[0] : NULL;
	const char *source = line ? line->name : NULL;
	const char *name = name_code(row->name, source, line ? line->trend.gained_bytes : 0,
				     row->trend.gained_bytes);
	size_t first = 0, highest = 0;
	for (size_t i = 0; i < trends->times.count; i++)
		highest = row->bytes[i] >= row->bytes[highest] ? i : highest;
	evidence shown = caller_evidence(index_at(found->files, trends->times.seconds[highest]),
					 row->name, source);
	shown.base = &first;
	size_text gain = size_format(amount_round(row->trend.gained_bytes));
	if (row->trend.verdict == TREND_GROWING)
		add(found, "grows", shown, "%s keeps growing, at %s. It has gained %s, mostly %s.",
		    name, trend_text_rate(row->trend, VALUE_RESIDENT).text, gain.text,
		    kind_name(row->kind));
	else
		add(found, "rises", shown,
		    "%s gained %s and was still rising, but too briefly or unevenly to call it a leak.",
		    name, gain.text);
}

/* Returns NULL if the run shows no trends. The result's last ledger has no entries. */
static growth *read_growth(run_profile *profile)
{
	size_t chosen = profile_run(profile)->chosen;
	profile_choose(profile, 0);
	growth *trends = growth_read(profile, &by_caller, NULL, NULL, NULL);
	profile_choose(profile, chosen);
	if (trends)
		ledger_clear(trends->last);
	return trends;
}

static void add_growth(findings *found, const growth *trends)
{
	unsigned count = 0;
	for (size_t i = 0; trends && i < trends->total->rows->len && count < MOST_OF_A_TOPIC; i++) {
		const growth_row *row = trends->total->rows->pdata[i];
		int percent = row->trend.verdict == TREND_GROWING ? NOTABLE_GROWTH_PERCENT
								  : NOTABLE_PERCENT;
		if (trend_is_rising(row->trend) &&
		    is_notable(found, amount_round(row->trend.gained_bytes), percent)) {
			add_rise(found, trends, row);
			count++;
		}
	}
}

static void add_lost_in_members(findings *found)
{
	const GPtrArray *members = found->files->choice.processes;
	unsigned count = 0;
	for (size_t i = 0; i < members->len && count < MOST_OF_A_TOPIC; i++) {
		const process *one = members->pdata[i];
		const process_dump *scan = choice_last_scan(one);
		if (!scan || !scan->meta.lost_bytes)
			continue;
		count++;
		add(found, "lost", (evidence){ .process = one->label },
		    "%s has lost %s, to which nothing points any more.", one->label,
		    size_format((int64_t)MIN(scan->meta.lost_bytes, INT64_MAX)).text);
	}
}

static void add_lost(findings *found)
{
	unsigned index;
	if (!g_ptr_array_find(found->files->dumps, choice_last_scan(found->files->choice.process),
			      &index))
		return;
	g_autoptr(memory_ledger) scanned = profile_ledger(found->profile, index, NULL, NULL);
	if (!scanned)
		return;
	g_autoptr(memory_ledger) lost = holders_lost_ledger(found->profile, scanned->dump);
	g_autoptr(group) sums = group_ledger(lost, &by_caller);
	if (!group_row_count(sums)) {
		add(found, "held", (evidence){ index, .by = "holder" },
		    "The last scan found no lost block.");
		return;
	}
	const group *most = group_row(sums, 0);
	add(found, "lost",
	    (evidence){ index, .within_by = "holder", .within = HOLDER_LOST, .by = "caller",
			.source = main_source(most) },
	    "%s is lost: nothing points to it any more. %s allocated %s of that.",
	    size_format(sums->amount).text, name_row(most), size_format(most->amount).text);
}

static void add_fragmentation(findings *found)
{
	g_autoptr(group) slack =
		group_ledger_kinds(found->peak, &by_caller, KINDS(KIND_HEAP_SLACK));
	if (is_notable(found, slack->amount, NOTABLE_PERCENT))
		add(found, "fragmented",
		    (evidence){ found->peak_index, .within_by = "kind", .within = "heap-slack",
				.by = "caller", .source = main_source(group_row(slack, 0)) },
		    "%s (%d%%) is the unused rest of pages that live blocks pin. Those of %s pin %s.",
		    size_format(slack->amount).text, percent_of_total(found, slack->amount),
		    name_row(group_row(slack, 0)), size_format(group_row(slack, 0)->amount).text);
	int64_t free_bytes = ledger_amount(found->peak, KINDS(KIND_HEAP_FREE));
	if (is_notable(found, free_bytes, NOTABLE_PERCENT))
		add(found, "kept", (evidence){ found->peak_index, .by = "kind" },
		    "%s (%d%%) is free pages that the allocator keeps, and is no leak.",
		    size_format(free_bytes).text, percent_of_total(found, free_bytes));
}

static group *group_private(const findings *found, size_t index)
{
	g_autoptr(memory_ledger) ledger = profile_ledger(found->profile, index, NULL, NULL);
	if (!ledger || !ledger->dump->meta.has_sharing)
		return NULL;
	ledger->value = VALUE_PRIVATE;
	return group_ledger_kinds(ledger, &by_caller, PROGRAM_KINDS & ~KINDS(KIND_BINARY));
}

/* Finds two dumps between which only writing can have made pages private, and no process's exit. */
static bool find_forked_span(const findings *found, size_t *first, size_t *last)
{
	const service *all = found->files->choice.service;
	*first = *last = found->peak_index;
	if (!all) {
		*first = 0;
		*last = found->files->dumps->len - 1;
		return found->files->choice.process->status.is_forked;
	}
	unsigned count = timeline_moment(all->line, *last)->parts->len;
	while (*first > 0 && timeline_moment(all->line, *first - 1)->parts->len == count)
		--*first;
	return count > 1;
}

static void add_unsharing(findings *found)
{
	size_t first, last;
	if (!find_forked_span(found, &first, &last) || first == last)
		return;
	g_autoptr(group) change = group_private(found, last), before = group_private(found, first);
	if (!change || !before)
		return;
	group_subtract(change, before);
	const group *most = NULL;
	int64_t most_bytes = 0;
	for (size_t i = 0; i < group_row_count(change); i++) {
		const group *row = group_row(change, i);
		int64_t unshared_bytes = row->amount - MAX(row->resident_bytes, 0);
		if (unshared_bytes > most_bytes) {
			most = row;
			most_bytes = unshared_bytes;
		}
	}
	if (!most || !is_notable(found, most_bytes, NOTABLE_PERCENT / 2))
		return;
	evidence shown = caller_evidence(last, most->name, main_source(most));
	shown.base = &first;
	shown.value = "private";
	add(found, "un-shared", shown,
	    "%s from %s was shared after fork, and has become private, as pages do when a process writes to them or the others end.",
	    size_format(most_bytes).text, name_row(most));
}

static const char *describe_course(const growth *trends, const char *name)
{
	for (size_t i = 0; trends && i < trends->total->rows->len; i++) {
		const growth_row *row = trends->total->rows->pdata[i];
		if (row->name == name && row->trend.verdict == TREND_LEVELS_OFF)
			return " It rose and then stopped, as a cache does.";
		if (row->name == name && row->trend.verdict == TREND_SAWTOOTH)
			return " It gives back what it takes, again and again.";
	}
	return "";
}

/* A function that only calls a library, as a compiler's main does, says little by its own name. */
static void add_spread(findings *found, const char *caller)
{
	g_autoptr(group) owned = group_ledger_kinds(
		found->peak, &(nesting){ { DIMENSION_CALLER, DIMENSION_FUNCTION }, 2 },
		KINDS_BLOCKS | KINDS(KIND_MMAP));
	const group *row = group_row(owned, 0);
	if (row->name != caller || group_row_count(row) < 3 ||
	    group_row(row, 0)->amount > row->amount / 2)
		return;
	const group *first = group_row(row, 0), *second = group_row(row, 1);
	add(found, "through",
	    (evidence){ found->peak_index, .within_by = "caller", .within = caller,
			.by = "function" },
	    "That was allocated by %zu library functions, most of all %s (%s) and %s (%s).",
	    (size_t)group_row_count(row), first->name, size_format(first->amount).text,
	    second->name, size_format(second->amount).text);
}

static void add_binaries(findings *found)
{
	g_autoptr(group) binaries = group_ledger_kinds(
		found->peak, &(nesting){ { DIMENSION_MODULE }, 1 }, KINDS(KIND_BINARY));
	if (binaries->amount >= LEAST_BINARY_BYTES &&
	    is_notable(found, binaries->amount, 2 * NOTABLE_PERCENT))
		add(found, "code",
		    (evidence){ found->peak_index, .within_by = "kind", .within = "binary",
				.by = "module" },
		    "%s (%d%%) is the code and data of binaries, most of all %s (%s).",
		    size_format(binaries->amount).text, percent_of_total(found, binaries->amount),
		    group_row(binaries, 0)->name, size_format(group_row(binaries, 0)->amount).text);
}

static void add_largest(findings *found, const growth *trends)
{
	g_autoptr(group) owned =
		group_ledger_kinds(found->peak, &by_caller, KINDS_BLOCKS | KINDS(KIND_MMAP));
	const group *most = group_row_count(owned) ? group_row(owned, 0) : NULL;
	if (most && percent_of_total(found, most->amount) >= NOTABLE_PERCENT) {
		add(found, "largest",
		    caller_evidence(found->peak_index, most->name, main_source(most)),
		    "%s holds %s at the peak (%d%%).%s", name_row(most),
		    size_format(most->amount).text, percent_of_total(found, most->amount),
		    describe_course(trends, most->name));
		add_spread(found, most->name);
		add_binaries(found);
		return;
	}
	g_autoptr(group) components = group_ledger_kinds(
		found->peak, &(nesting){ { DIMENSION_COMPONENT, DIMENSION_KIND }, 2 },
		PROGRAM_KINDS);
	if (!group_row_count(components))
		return;
	most = group_row(components, 0);
	add(found, "largest",
	    (evidence){ found->peak_index, .within_by = "component", .within = most->name,
			.by = "kind" },
	    "%s holds %s at the peak (%d%%), of which %s is %s. No one function allocated as much as %d%%.",
	    most->name, size_format(most->amount).text, percent_of_total(found, most->amount),
	    size_format(group_row(most, 0)->amount).text, group_row(most, 0)->name,
	    NOTABLE_PERCENT);
}

json_t *page_findings(run_profile *profile, const policy *rules)
{
	const run *files = profile_run(profile);
	unsigned peak_index = 0;
	g_ptr_array_find(files->dumps, process_peak(files->choice.process), &peak_index);
	g_autoptr(growth) trends = read_growth(profile);
	g_autoptr(memory_ledger) peak = profile_ledger(profile, peak_index, rules, NULL);
	if (!peak)
		return json_array();
	findings found = { json_array(), profile,    files,
			   peak,         peak_index, ledger_amount(peak, PROGRAM_KINDS) };
	add_deaths(&found);
	add_growth(&found, trends);
	(files->choice.service ? add_lost_in_members : add_lost)(&found);
	add_unsharing(&found);
	add_fragmentation(&found);
	add_largest(&found, trends);
	add_quiet_ending(&found);
	return found.list;
}
