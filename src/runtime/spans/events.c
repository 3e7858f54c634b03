#include "runtime/spans/events.h"

#include "capture/sys/arena.h"
#include "runtime/core/footprint.h"
#include "runtime/core/labels.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/table.h"
#include "runtime/track/heap_counters.h"

#include <string.h>

typedef struct {
	uint64_t begin, end;
	pid_t tid;
	_Atomic uint32_t context; /* 0 until the rest is there. */
} slice;

/* The longest line of a checkpoint has every byte of its label escaped. */
enum {
	LINE_BYTES = 4 * LABEL_BYTES_LIMIT + 128
};

/* They are taken at the first checkpoint, so that they do not stay after a detach. */
typedef struct {
	char lines[64 * 1024]; /* The checkpoints that wait to be written, as text. */
	char copy[64 * 1024];  /* Is written in their place, so that none waits for the disk. */
} line_buffers;

static struct {
	slice *_Atomic slices;
	line_buffers *_Atomic buffers;
	struct {
		_Atomic uint64_t slice_count, checkpoint_count, dropped_checkpoints;
		size_t slices_written;
		_Atomic size_t line_bytes;
	} per_process;
} events;
TABLE_ROOT(events.slices);
TABLE_ROOT(events.buffers);
TABLE_ROOT(events.per_process);

void events_add_slice(pid_t tid, uint64_t begin, uint64_t end, uint32_t context)
{
	if (!process_writes_dumps())
		return;
	uint64_t index = events.per_process.slice_count++;
	if (index >= SLICE_LIMIT)
		return;
	slice *kept = LOAD(events.slices)
			      ?: fill_once((void *_Atomic *)&events.slices,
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
	line_buffers *buffers = LOAD(events.buffers);
	if (sizeof(buffers->lines) - events.per_process.line_bytes < LINE_BYTES)
		return false;
	static char kept[LABEL_BYTES_LIMIT + sizeof("...")];
	size_t kept_bytes = label_kept_bytes(label);
	memcpy(kept, label, kept_bytes);
	memcpy(kept + kept_bytes, label[kept_bytes] ? "..." : "\0\0\0", sizeof("..."));

	output out = { buffers->lines, sizeof(buffers->lines), events.per_process.line_bytes,
		       .fd = -1 };
	output_format(&out, "checkpoint %lu %lu %lu %lu", process_age(),
		      heap_counters_sum().live_bytes, resident_bytes_now(), extra);
	output_text_line(&out, " ", kept);
	if (!atomic_exchange(&events.per_process.line_bytes, out.length))
		requests_wake();
	return true;
}

void events_add_checkpoint(const char *label, uint64_t extra)
{
	if (!process_writes_dumps() || !process_is_ours())
		return;
	bool has_room = events.per_process.checkpoint_count++ < CHECKPOINT_LIMIT &&
			(LOAD(events.buffers) ||
			 fill_once((void *_Atomic *)&events.buffers, sizeof(line_buffers)));
	while (has_room && !add_checkpoint(label, extra))
		has_room = request_send(&(request){ .type = REQUEST_EVENTS }) == 0;
	events.per_process.dropped_checkpoints += !has_room;
}

bool events_have_checkpoints(void)
{
	return events.per_process.line_bytes;
}

static bool next_slice_is_ready(uint32_t last_context)
{
	uint32_t context = LOAD(events.slices) && events.per_process.slices_written < SLICE_LIMIT
				   ? LOAD(events.slices[events.per_process.slices_written].context)
				   : 0;
	return context && context <= last_context;
}

bool events_are_waiting(uint32_t last_context)
{
	return events_have_checkpoints() || next_slice_is_ready(last_context);
}

static size_t take_lines(line_buffers *buffers)
{
	LOCKED(LOCK_EVENTS);
	memcpy(buffers->copy, buffers->lines, events.per_process.line_bytes);
	return atomic_exchange(&events.per_process.line_bytes, 0);
}

void events_write(output *out, uint32_t last_context)
{
	line_buffers *buffers = LOAD(events.buffers);
	if (buffers)
		output_bytes(out, buffers->copy, take_lines(buffers));
	for (; next_slice_is_ready(last_context); events.per_process.slices_written++) {
		const slice *kept = &events.slices[events.per_process.slices_written];
		output_format(out, "slice %d %lu %lu %u\n", kept->tid, kept->begin, kept->end,
			      LOAD(kept->context));
	}
}

void events_write_dropped(output *out)
{
	if (events.per_process.slice_count > SLICE_LIMIT)
		output_format(out, "DroppedSlices: %lu\n",
			      events.per_process.slice_count - SLICE_LIMIT);
	if (events.per_process.dropped_checkpoints)
		output_format(out, "DroppedCheckpoints: %lu\n",
			      LOAD(events.per_process.dropped_checkpoints));
}

void events_after_fork(void)
{
	if (events.slices)
		arena_release(events.slices, page_ceiling(SLICE_LIMIT * sizeof(slice)));
	RESET(events.per_process);
}
