#include "run/process/timeline.h"

#include <math.h>

/* No process makes pages resident faster than this, so a dump is good for a while before it. */
#define FASTEST_BYTES_PER_SECOND 2e9
#define EARLY_DUMP_ERROR 0.05
/* A process that is killed may have lived this long after it last updated its status. */
#define STATUS_LAG_SECONDS 1.5

enum {
	/* A moment between two rounds must be higher than both by this part. */
	NOTABLE_RISE_DIVISOR = 50,
	/*
	 * A run with no rounds is cut into this many stretches, and each keeps its highest moment.
	 */
	STRETCH_COUNT = 500,
};

/* What is known of a member's life, and how far the sweep over time has come in it. */
typedef struct {
	uint32_t member;
	GPtrArray *files;                  /* Of process_dump, in order. */
	double start_seconds, end_seconds; /* It was certainly alive between these. */
	double gone_seconds;               /* From this time on it shared no page. */
	bool is_snapshot;                  /* It counts only where it has a dump. */
	size_t next;                       /* The first of files that is after the present time. */
	const process_dump *present;       /* Its dump in the round at hand, or NULL. */
} lifespan;

typedef struct {
	double round_seconds, clock_seconds;
	lifespan *life;
	const process_dump *file;
} timed_dump;

/* A time that may become a moment: a round, or one dump. It is a range of the timed dumps. */
typedef struct {
	double clock_seconds;
	const timed_dump *first;
	size_t count;
} candidate;

static bool is_usable(const process_dump *file)
{
	return !file->damage && file->meta.format;
}

static void find_members(timeline *line, const GPtrArray *processes)
{
	const char *boot_id = NULL;
	for (size_t i = 0; i < processes->len; i++) {
		process *found = processes->pdata[i];
		bool is_member = false;
		for (size_t k = 0; k < found->dumps->len; k++) {
			const process_dump *file = process_dump_at(found, k);
			if (!is_usable(file))
				continue;
			is_member = true;
			line->has_sharing &= file->meta.has_sharing;
			line->has_clock &= file->meta.clock_seconds > 0;
		}
		if (is_member)
			g_ptr_array_add(line->members, found);
		/* The monotonic clock starts again at each boot. */
		boot_id = boot_id ? boot_id : found->status.boot_id;
		if (found->status.boot_id && !g_str_equal(boot_id, found->status.boot_id))
			line->has_clock = false;
	}
}

static double file_clock(const timeline *line, const lifespan *life, size_t index)
{
	return timeline_clock(line, &((const process_dump *)life->files->pdata[index])->meta);
}

/* Returns when a dump had read which pages are shared. Under load that is long after it began. */
static double read_clock(const timeline *line, const dump_meta *meta)
{
	return timeline_clock(line, meta) + MAX(meta->read_clock_seconds - meta->clock_seconds, 0);
}

static lifespan measure_life(const timeline *line, uint32_t member)
{
	const process *found = line->members->pdata[member];
	const process_status *status = &found->status;
	lifespan life = { .member = member, .files = g_ptr_array_new() };
	for (size_t i = 0; i < found->dumps->len; i++)
		if (is_usable(process_dump_at(found, i)))
			g_ptr_array_add(life.files, (void *)process_dump_at(found, i));

	const dump_meta *first = &((const process_dump *)life.files->pdata[0])->meta;
	life.is_snapshot = g_strcmp0(first->reason, "snapshot") == 0;
	life.start_seconds = timeline_clock(line, first) - first->age_seconds;
	if (line->has_clock && status->start_clock_seconds > 0)
		life.start_seconds = MIN(status->start_clock_seconds, first->clock_seconds);
	life.gone_seconds = life.end_seconds = MAX(life.start_seconds + status->age_seconds,
						   file_clock(line, &life, life.files->len - 1));

	if (life.is_snapshot)
		life.start_seconds = -INFINITY;
	if (life.is_snapshot || status->ending == ENDING_RUNNING)
		life.gone_seconds = life.end_seconds = INFINITY;
	else if (status->lacks_last_dump)
		life.gone_seconds += STATUS_LAG_SECONDS;
	else if (status->ending == ENDING_STOPPED || status->ending == ENDING_UNKNOWN)
		life.gone_seconds = INFINITY;
	return life;
}

static int compare_seconds(double left, double right)
{
	return (left > right) - (left < right);
}

static int compare_starts(const void *a, const void *b)
{
	return compare_seconds(((const lifespan *)a)->start_seconds,
			       ((const lifespan *)b)->start_seconds);
}

static int compare_timed_dumps(const void *a, const void *b)
{
	const timed_dump *left = a, *right = b;
	int order = compare_seconds(left->round_seconds, right->round_seconds);
	return order ? order : compare_seconds(left->clock_seconds, right->clock_seconds);
}

static int compare_candidates(const void *a, const void *b)
{
	return compare_seconds(((const candidate *)a)->clock_seconds,
			       ((const candidate *)b)->clock_seconds);
}

static GArray *list_dumps(const timeline *line, const GArray *lives)
{
	GArray *dumps = g_array_new(FALSE, FALSE, sizeof(timed_dump));
	for (size_t i = 0; i < lives->len; i++) {
		lifespan *life = &g_array_index(lives, lifespan, i);
		for (size_t k = 0; k < life->files->len; k++) {
			const process_dump *file = life->files->pdata[k];
			timed_dump timed = { file->meta.round_seconds, file_clock(line, life, k),
					     life, file };
			g_array_append_val(dumps, timed);
		}
	}
	g_array_sort(dumps, compare_timed_dumps);
	return dumps;
}

/* A round's time is that of its middle dump. */
static GArray *list_candidates(const GArray *dumps)
{
	GArray *candidates = g_array_new(FALSE, FALSE, sizeof(candidate));
	for (size_t i = 0, count; i < dumps->len; i += count) {
		const timed_dump *first = &g_array_index(dumps, timed_dump, i);
		for (count = 1; first->round_seconds > 0 && i + count < dumps->len &&
				first[count].round_seconds == first->round_seconds;)
			count++;
		candidate added = { first[(count - 1) / 2].clock_seconds, first, count };
		g_array_append_val(candidates, added);
	}
	g_array_sort(candidates, compare_candidates);
	return candidates;
}

static uint64_t size_of(const timeline *line, const process_dump *file)
{
	value_id value = line->has_sharing ? VALUE_PROPORTIONAL : VALUE_RESIDENT;
	return file ? dump_meta_footprint(&file->meta, value) : 0;
}

/* Returns the dump that stands for a living process at a moment, or NULL if it has none yet. */
static const process_dump *choose_dump(const timeline *line, lifespan *life, moment *when)
{
	if (life->present || life->is_snapshot)
		return life->present;
	while (life->next < life->files->len &&
	       file_clock(line, life, life->next) <= when->clock_seconds)
		life->next++;
	const process_dump *before = life->next > 0 ? life->files->pdata[life->next - 1] : NULL;
	if (life->next == life->files->len)
		return before;

	const process_dump *after = life->files->pdata[life->next];
	uint64_t before_bytes = size_of(line, before), after_bytes = size_of(line, after);
	double wait_seconds = file_clock(line, life, life->next) - when->clock_seconds;
	if (wait_seconds * FASTEST_BYTES_PER_SECOND <= EARLY_DUMP_ERROR * (double)after_bytes)
		return after;
	timeline_add(&when->doubt_bytes,
		     MAX(before_bytes, after_bytes) - MIN(before_bytes, after_bytes));
	return after_bytes < before_bytes ? after : before;
}

static uint64_t share_of(const timeline *line, const process_dump *file)
{
	uint64_t whole_bytes = size_of(line, file);
	return whole_bytes - MIN(dump_meta_footprint(&file->meta, VALUE_PRIVATE), whole_bytes);
}

/*
 * A dump that began before a process did, or was still being read when that process ended, may
 * count in full the pages that the two share at this moment. So such a process gives up its share,
 * but by no more than those dumps hold. lives has the lifespan of each part.
 */
static void remove_overlap(const timeline *line, moment *when, const GPtrArray *lives)
{
	double earliest = INFINITY, latest = -INFINITY, last_start = -INFINITY,
	       first_gone = INFINITY;
	for (size_t i = 0; i < lives->len; i++) {
		const lifespan *life = lives->pdata[i];
		const dump_meta *meta = &moment_part_at(when, i)->file->meta;
		earliest = MIN(earliest, timeline_clock(line, meta));
		latest = MAX(latest, read_clock(line, meta));
		last_start = MAX(last_start, life->start_seconds);
		first_gone = MIN(first_gone, life->gone_seconds);
	}
	uint64_t stale_bytes = 0;
	for (size_t i = 0; i < lives->len; i++) {
		const process_dump *file = moment_part_at(when, i)->file;
		if (timeline_clock(line, &file->meta) < last_start ||
		    read_clock(line, &file->meta) > first_gone)
			timeline_add(&stale_bytes, size_of(line, file));
	}
	for (size_t i = 0; i < lives->len; i++) {
		const lifespan *life = lives->pdata[i];
		moment_part *part = &g_array_index(when->parts, moment_part, i);
		if (life->start_seconds > earliest || life->gone_seconds < latest)
			part->overlap_bytes = MIN(share_of(line, part->file), stale_bytes);
		stale_bytes -= part->overlap_bytes;
		timeline_add(&when->doubt_bytes, part->overlap_bytes);
	}
}

/* Makes the moment of a candidate, and drops from started the processes that are gone by then. */
static moment make_moment(const timeline *line, const candidate *time, GPtrArray *started)
{
	moment when = { time->clock_seconds, time->first->round_seconds > 0,
			.parts = g_array_new(FALSE, FALSE, sizeof(moment_part)) };
	for (size_t i = 0; i < time->count; i++)
		time->first[i].life->present = time->first[i].file;
	g_autoptr(GPtrArray) lives = g_ptr_array_new();
	for (size_t i = started->len; i-- > 0;) {
		lifespan *life = started->pdata[i];
		if (life->gone_seconds < when.clock_seconds) {
			g_ptr_array_remove_index_fast(started, i);
			continue;
		}
		bool is_alive = life->present || when.clock_seconds <= life->end_seconds;
		moment_part part = { life->member,
				     .file = is_alive ? choose_dump(line, life, &when) : NULL };
		if (part.file) {
			g_array_append_val(when.parts, part);
			g_ptr_array_add(lives, life);
		}
	}
	for (size_t i = 0; i < time->count; i++)
		time->first[i].life->present = NULL;

	if (line->has_sharing)
		remove_overlap(line, &when, lives);
	for (size_t i = 0; i < when.parts->len; i++) {
		const moment_part *part = moment_part_at(&when, i);
		timeline_add(&when.total_bytes, size_of(line, part->file) - part->overlap_bytes);
	}
	return when;
}

static void moment_clear(void *element)
{
	moment *when = element;
	g_clear_pointer(&when->parts, g_array_unref);
}

/*
 * Adds a moment that is no round to the timeline if it is well above floor_bytes, and empties it.
 */
static void settle(timeline *line, moment *highest, uint64_t floor_bytes)
{
	if (highest->parts &&
	    highest->total_bytes >= floor_bytes + floor_bytes / NOTABLE_RISE_DIVISOR)
		g_array_append_val(line->moments, *highest);
	else
		moment_clear(highest);
	*highest = (moment){ 0 };
}

static void sweep(timeline *line, const GArray *lives, const GArray *candidates, bool has_rounds)
{
	const candidate *times = (const candidate *)candidates->data;
	double stretch_seconds =
		(times[candidates->len - 1].clock_seconds - times[0].clock_seconds) / STRETCH_COUNT;
	double stretch_end = -INFINITY;
	g_autoptr(GPtrArray) started = g_ptr_array_new();
	moment highest = { 0 };
	uint64_t round_bytes = 0;
	for (size_t i = 0, next = 0; i < candidates->len; i++) {
		for (; next < lives->len &&
		       g_array_index(lives, lifespan, next).start_seconds <= times[i].clock_seconds;
		     next++)
			g_ptr_array_add(started, &g_array_index(lives, lifespan, next));
		if (!has_rounds && times[i].clock_seconds > stretch_end) {
			settle(line, &highest, 0);
			stretch_end = times[i].clock_seconds + stretch_seconds;
		}
		moment when = make_moment(line, &times[i], started);
		if (when.parts->len > 0 && when.is_round) {
			settle(line, &highest, MAX(round_bytes, when.total_bytes));
			round_bytes = when.total_bytes;
			g_array_append_val(line->moments, when);
		} else if (when.parts->len > 0 && when.total_bytes >= highest.total_bytes) {
			moment_clear(&highest);
			highest = when;
		} else {
			moment_clear(&when);
		}
	}
	settle(line, &highest, round_bytes);
}

static void lifespan_clear(void *element)
{
	g_ptr_array_unref(((lifespan *)element)->files);
}

timeline *timeline_new(const GPtrArray *processes)
{
	timeline *line = g_new(timeline, 1);
	*line = (timeline){ g_ptr_array_new(), g_array_new(FALSE, FALSE, sizeof(moment)), true,
			    true, INFINITY };
	g_array_set_clear_func(line->moments, moment_clear);
	find_members(line, processes);
	if (line->members->len == 0)
		return line;

	g_autoptr(GArray) lives = g_array_new(FALSE, FALSE, sizeof(lifespan));
	g_array_set_clear_func(lives, lifespan_clear);
	for (uint32_t i = 0; i < line->members->len; i++) {
		lifespan life = measure_life(line, i);
		g_array_append_val(lives, life);
		line->start_seconds =
			MIN(line->start_seconds,
			    life.is_snapshot ? file_clock(line, &life, 0) : life.start_seconds);
	}
	g_array_sort(lives, compare_starts);
	g_autoptr(GArray) dumps = list_dumps(line, lives);
	g_autoptr(GArray) candidates = list_candidates(dumps);
	sweep(line, lives, candidates,
	      g_array_index(dumps, timed_dump, dumps->len - 1).round_seconds > 0);
	return line;
}

void timeline_free(timeline *line)
{
	g_ptr_array_unref(line->members);
	g_array_unref(line->moments);
	g_free(line);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t timeline_moment_key(const timeline *line, size_t index)
{
	const moment *when = timeline_moment(line, index);
	/* A sum, because the parts come in no fixed order. */
	uint64_t key = 0;
	for (size_t i = 0; i < when->parts->len; i++) {
		const moment_part *part = moment_part_at(when, i);
		uint64_t hash = mix(0, (uintptr_t)line->members->pdata[part->member]);
		key += mix(mix(hash, part->file->number), part->overlap_bytes);
	}
	return key;
}
