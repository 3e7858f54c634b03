#include "runtime/events.h"

#include "runtime/api.h"
#include "runtime/descriptors.h"
#include "runtime/helper.h"
#include "runtime/labels.h"
#include "runtime/lock.h"

#include <string.h>

typedef struct {
	uint64_t begin, end;
	pid_t tid;
	_Atomic uint32_t context; /* 0 until the rest is there. */
} slice;

static slice *_Atomic slices;
static _Atomic uint64_t slice_count;
static size_t slices_written;

/* Checkpoints wait as text. The longest line has every byte of its label escaped. */
enum {
	LINE_BYTES = 4 * LABEL_BYTES_LIMIT + 128
};
static char lines[64 * 1024];
static _Atomic size_t line_bytes;
static _Atomic uint64_t checkpoint_count, dropped_checkpoints;

void events_add_slice(pid_t tid, uint64_t begin, uint64_t end, uint32_t context)
{
	if (!process_writes_dumps())
		return;
	uint64_t index = slice_count++;
	if (index >= SLICE_LIMIT)
		return;
	slice *kept = LOAD(slices)
			      ?: fill_once((void *_Atomic *)&slices,
					   page_ceiling(SLICE_LIMIT * sizeof(slice)));
	if (!kept)
		return;
	kept[index].begin = smaller(begin, end);
	kept[index].end = end;
	kept[index].tid = tid;
	STORE(kept[index].context, context);
}

static bool add_checkpoint(const char *label, uint64_t extra)
{
	LOCKED(LOCK_EVENTS);
	if (sizeof(lines) - line_bytes < LINE_BYTES)
		return false;
	static char kept[LABEL_BYTES_LIMIT + sizeof("...")];
	size_t kept_bytes = label_kept_bytes(label);
	memcpy(kept, label, kept_bytes);
	memcpy(kept + kept_bytes, label[kept_bytes] ? "..." : "\0\0\0", sizeof("..."));

	output out = { lines, sizeof(lines), line_bytes, .fd = -1 };
	output_format(&out, "checkpoint %u %u %u %u %t\n", process_age(),
		      balance_counts().live_bytes, resident_bytes_now(), extra, kept);
	if (!atomic_exchange(&line_bytes, out.length))
		helper_wake();
	return true;
}

void dmprof_checkpoint(const char *label, uint64_t extra)
{
	API_ENTERED(state);
	if (!state || !process_writes_dumps() || !process_is_ours())
		return;
	bool has_room = checkpoint_count++ < CHECKPOINT_LIMIT;
	while (has_room && !add_checkpoint(label ? label : "", extra))
		has_room = helper_request(&(request){ .type = REQUEST_EVENTS }) == 0;
	dropped_checkpoints += !has_room;
}

bool events_have_checkpoints(void)
{
	return line_bytes;
}

static bool next_slice_is_ready(uint32_t last_context)
{
	uint32_t context = LOAD(slices) && slices_written < SLICE_LIMIT
				   ? LOAD(slices[slices_written].context)
				   : 0;
	return context && context <= last_context;
}

bool events_are_waiting(uint32_t last_context)
{
	return events_have_checkpoints() || next_slice_is_ready(last_context);
}

static size_t take_lines(char *copy)
{
	LOCKED(LOCK_EVENTS);
	memcpy(copy, lines, line_bytes);
	return atomic_exchange(&line_bytes, 0);
}

void events_write(output *out, uint32_t last_context)
{
	/* So that no checkpoint waits for the disk. */
	static char copy[sizeof(lines)];
	output_bytes(out, copy, take_lines(copy));
	for (; next_slice_is_ready(last_context); slices_written++) {
		const slice *kept = &slices[slices_written];
		output_format(out, "slice %d %u %u %d\n", kept->tid, kept->begin, kept->end,
			      LOAD(kept->context));
	}
}

void events_write_dropped(output *out)
{
	if (slice_count > SLICE_LIMIT)
		output_format(out, "DroppedSlices: %u\n", slice_count - SLICE_LIMIT);
	if (dropped_checkpoints)
		output_format(out, "DroppedCheckpoints: %u\n", LOAD(dropped_checkpoints));
}

void events_after_fork(void)
{
	if (slices)
		arena_release(slices, page_ceiling(SLICE_LIMIT * sizeof(slice)));
	slices_written = 0;
	slice_count = line_bytes = checkpoint_count = dropped_checkpoints = 0;
}
