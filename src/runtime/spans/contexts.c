#include "runtime/spans/contexts.h"

#include "capture/sys/arena.h"
#include "runtime/core/labels.h"
#include "runtime/core/lock.h"
#include "runtime/core/table.h"

#include <string.h>

/* A histogram has 16 bins to each doubling, so a bin's middle is within 3.2% of all in it. */
enum {
	BIN_BITS = 4,
	BINS = 1 << BIN_BITS,
	OCTAVES = 48,
	CAUSE_LIMIT = 64
};

typedef struct cause cause;
struct cause {
	cause *next;
	uint32_t label;
	_Atomic uint64_t count, duration;
};

typedef struct {
	uint32_t parent, label, depth;
	uint32_t next; /* With the same hash. */
	bool is_task;
	cause *_Atomic causes;
	_Atomic uint64_t *_Atomic octaves[OCTAVES];
	/* Far from the fields that every thread reads to find the entry. */
	_Atomic uint64_t duration, waiting, longest, peak_rss_bytes, peak_heap_bytes;
	_Atomic int64_t retained_bytes;
} context_entry;

static struct {
	context_entry **_Atomic entries; /* There are CONTEXT_LIMIT + 2, once there is one. */
	_Atomic uint32_t heads[4096];    /* The chains of a hash table. */
	_Atomic uint32_t last, cause_count;
} contexts;
TABLE_ROOT(contexts);

/* GCC reads an atomic pointer with a plain load when it is indexed, so the load is spelled out. */
static context_entry *entry_of(uint32_t context)
{
	return LOAD(contexts.entries)[context];
}

uint32_t contexts_last(void)
{
	return LOAD(contexts.last);
}

static uint32_t find(_Atomic uint32_t *head, uint32_t parent, uint32_t label, bool is_task)
{
	uint32_t number = LOAD(*head);
	while (number && (entry_of(number)->parent != parent || entry_of(number)->label != label ||
			  entry_of(number)->is_task != is_task))
		number = entry_of(number)->next;
	return number;
}

static uint32_t intern(uint32_t parent, uint32_t label, bool is_task, uint32_t limit)
{
	_Atomic uint32_t *head = &contexts.heads[(parent * 31 + label) % COUNT_OF(contexts.heads)];
	uint32_t found = find(head, parent, label, is_task);
	if (LIKELY(found) || !label || contexts_last() >= limit)
		return found;

	LOCKED(LOCK_LABELS);
	if ((found = find(head, parent, label, is_task)) || contexts_last() >= limit)
		return found;
	context_entry *added = arena_take(sizeof(*added));
	if (!added ||
	    !fill_once((void *_Atomic *)&contexts.entries, (CONTEXT_LIMIT + 2) * sizeof(void *)))
		return 0;
	*added = (context_entry){ parent, label, parent ? entry_of(parent)->depth + 1 : 1,
				  LOAD(*head), .is_task = is_task };
	uint32_t number = contexts_last() + 1;
	LOAD(contexts.entries)[number] = added;
	STORE(contexts.last, number);
	STORE(*head, number);
	return number;
}

uint32_t context_of(uint32_t parent, const char *name, bool is_task)
{
	/* Tasks that each start the next would make a path without end. */
	if (parent && entry_of(parent)->depth >= CONTEXT_DEPTH_LIMIT)
		parent = entry_of(parent)->parent;
	return intern(parent, label_of(name), is_task, CONTEXT_LIMIT)
		       ?: intern(0, label_of("[others]"), false, CONTEXT_LIMIT + 1);
}

size_t context_write_path(uint32_t context, char *path)
{
	size_t path_bytes = 0;
	for (uint32_t at = context; at; at = entry_of(at)->parent)
		path_bytes += strlen(label_text(entry_of(at)->label)) + (at != context);
	for (size_t end = path_bytes; path && context; context = entry_of(context)->parent) {
		const char *name = label_text(entry_of(context)->label);
		for (size_t length = strlen(name); length;)
			path[--end] = name[--length];
		if (end)
			path[--end] = '/';
	}
	return path_bytes;
}

void context_count(uint32_t context, const span_outcome *outcome)
{
	context_entry *entry = entry_of(context);
	uint64_t duration =
		smaller(outcome->duration, (UINT64_C(1) << (OCTAVES + BIN_BITS - 1)) - 1);
	/* Octave 0 holds the values below BINS, and each later one twice the range of the last. */
	unsigned octave = 64 - BIN_BITS - __builtin_clzll(duration | (BINS - 1));
	_Atomic uint64_t *bins = LOAD(entry->octaves[octave])
					 ?: fill_once((void *_Atomic *)&entry->octaves[octave],
						      BINS * sizeof(uint64_t));
	if (!bins)
		return;
	entry->duration += outcome->duration;
	if (outcome->waiting)
		entry->waiting += outcome->waiting;
	if (outcome->retained_bytes)
		entry->retained_bytes += outcome->retained_bytes;
	raise_to(&entry->longest, outcome->duration);
	raise_to(&entry->peak_rss_bytes, outcome->peak_rss_bytes);
	raise_to(&entry->peak_heap_bytes, outcome->peak_heap_bytes);
	bins[(octave ? duration >> (octave - 1) : duration) % BINS]++;
}

static cause *find_cause(context_entry *entry, uint32_t label, size_t *count)
{
	cause *found = LOAD(entry->causes);
	for (*count = 0; found && found->label != label; found = found->next)
		++*count;
	return found;
}

static cause *add_cause(context_entry *entry, uint32_t label)
{
	LOCKED(LOCK_LABELS);
	size_t count;
	cause *found = find_cause(entry, label, &count);
	if (found || !(found = arena_take(sizeof(*found))))
		return found;
	*found = (cause){ .next = LOAD(entry->causes), .label = label };
	STORE(entry->causes, found);
	return found;
}

void context_count_wait(uint32_t context, uint32_t cause_label, uint64_t duration)
{
	size_t count;
	cause *found = find_cause(entry_of(context), cause_label, &count);
	if (!found) {
		bool has_room = count < CAUSE_LIMIT && contexts.cause_count < CONTEXT_LIMIT;
		contexts.cause_count += has_room;
		found = add_cause(entry_of(context), has_room ? cause_label : label_of("[others]"));
	}
	if (found) {
		found->count++;
		found->duration += duration;
	}
}

void contexts_reset(void)
{
	for (uint32_t number = 1; number <= contexts_last(); number++) {
		context_entry *entry = entry_of(number);
		entry->duration = entry->waiting = entry->longest = entry->peak_rss_bytes = 0;
		entry->peak_heap_bytes = 0;
		entry->retained_bytes = 0;
		for (size_t octave = 0; octave < OCTAVES; octave++)
			for (size_t bin = 0; LOAD(entry->octaves[octave]) && bin < BINS; bin++)
				STORE(entry->octaves[octave][bin], 0);
		for (cause *wait = LOAD(entry->causes); wait; wait = wait->next)
			wait->count = wait->duration = 0;
	}
}

void contexts_write_names(output *out, uint32_t first, uint32_t last)
{
	for (uint32_t number = first; number <= last; number++)
		output_format(out, "context %u %u %s %u\n", number, entry_of(number)->parent,
			      entry_of(number)->is_task ? "task" : "span", entry_of(number)->label);
}

/* Counts up to rank durations, shortest first, and sets *duration to that of the last. */
static uint64_t count_up_to(context_entry *entry, uint64_t rank, uint64_t *duration)
{
	uint64_t count = 0;
	for (size_t octave = 0; octave < OCTAVES; octave++) {
		_Atomic uint64_t *bins = LOAD(entry->octaves[octave]);
		for (uint64_t bin = 0; bins && bin < BINS && count < rank; bin++) {
			count += LOAD(bins[bin]);
			*duration = octave ? ((BINS + bin) * 2 + 1) << (octave - 1) >> 1 : bin;
		}
	}
	return count;
}

static void write_spans(output *out, uint32_t number)
{
	context_entry *entry = entry_of(number);
	uint64_t percentile = 0, count = count_up_to(entry, UINT64_MAX, &percentile);
	if (!count)
		return;
	uint64_t rank = count - count / 100, longest = entry->longest;
	count_up_to(entry, rank, &percentile);
	uint64_t duration = entry->duration, waiting = smaller(entry->waiting, duration);
	output_format(out, "%u %lu %lu %lu %lu %lu %lu %ld %lu %lu\n", number, count, duration,
		      duration - waiting, waiting,
		      rank == count ? longest : smaller(percentile, longest), longest,
		      LOAD(entry->retained_bytes), LOAD(entry->peak_rss_bytes),
		      LOAD(entry->peak_heap_bytes));
}

static void write_wait(output *out, uint32_t number, const cause *wait)
{
	if (!wait->count)
		return;
	output_format(out, "%u %lu %lu", number, LOAD(wait->count), LOAD(wait->duration));
	output_text_line(out, " ", label_text(wait->label));
}

void contexts_write_statistics(output *out, uint32_t last)
{
	if (!last)
		return;
	output_format(out, "SPANS:\n");
	for (uint32_t number = 1; number <= last; number++)
		write_spans(out, number);
	output_format(out, "WAITS:\n");
	for (uint32_t number = 1; number <= last; number++)
		for (cause *wait = LOAD(entry_of(number)->causes); wait; wait = wait->next)
			write_wait(out, number, wait);
}
