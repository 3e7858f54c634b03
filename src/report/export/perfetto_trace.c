#include "report/export/perfetto_trace.h"

#include "base/protobuf.h"
#include "report/export/data.h"

enum {
	SEQUENCE = 1,
	SEQUENCE_STATE_CLEARED = 1,
	PROCESS_TRACK = 1,
	/* Heap profiles are read on the first of these clocks, and all else on the second. */
	CLOCK_ID_COARSE = 4,
	CLOCK_ID_BOOT = 6,
};

void perfetto_trace_add(perfetto_trace *trace, Perfetto__Packet packet)
{
	packet.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&perfetto__packet__descriptor);
	packet.trusted_packet_sequence_id = SEQUENCE;
	Perfetto__Trace piece = PERFETTO__TRACE__INIT;
	piece.n_packet = 1;
	piece.packet = &(Perfetto__Packet *){ &packet };
	protobuf_append(trace->bytes, &piece.base);
}

static uint64_t add_track(perfetto_trace *trace, Perfetto__Track track)
{
	track.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&perfetto__track__descriptor);
	track.uuid = ++trace->track_count;
	perfetto_trace_add(trace, (Perfetto__Packet){ .track_descriptor = &track });
	return track.uuid;
}

static void add_event(perfetto_trace *trace, uint64_t track, uint64_t time,
		      Perfetto__TrackEvent__Type type, const char *name)
{
	g_autofree char *text = name ? export_text(name) : NULL;
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	event.type = type;
	event.track_uuid = track;
	event.name = text;
	perfetto_trace_add(trace, (Perfetto__Packet){ .timestamp = time, .track_event = &event });
}

perfetto_trace *perfetto_trace_new(const run *files)
{
	perfetto_trace *trace = g_new0(perfetto_trace, 1);
	trace->bytes = g_string_new(NULL);
	/* To Perfetto, 0 is the kernel's idle task. */
	trace->pid = (int32_t)CLAMP(files->code.pid, 1, INT32_MAX);

	Perfetto__Clock coarse = PERFETTO__CLOCK__INIT, boot = PERFETTO__CLOCK__INIT;
	coarse.clock_id = CLOCK_ID_COARSE;
	boot.clock_id = CLOCK_ID_BOOT;
	Perfetto__ClockSnapshot clocks = PERFETTO__CLOCK_SNAPSHOT__INIT;
	clocks.n_clocks = 2;
	clocks.clocks = (Perfetto__Clock *[]){ &coarse, &boot };
	perfetto_trace_add(trace, (Perfetto__Packet){ .clock_snapshot = &clocks,
						      .has_sequence_flags = true,
						      .sequence_flags = SEQUENCE_STATE_CLEARED });

	g_autofree char *name = export_text(files->choice.process->name);
	Perfetto__Process program = PERFETTO__PROCESS__INIT;
	program.pid = trace->pid;
	program.process_name = name;
	add_track(trace, (Perfetto__Track){ .process = &program });
	return trace;
}

void perfetto_trace_free(perfetto_trace *trace)
{
	g_string_free(trace->bytes, TRUE);
	g_free(trace);
}

uint64_t perfetto_trace_counter(perfetto_trace *trace, const char *name)
{
	g_autofree char *text = export_text(name);
	Perfetto__Counter counter = PERFETTO__COUNTER__INIT;
	counter.unit = PERFETTO__COUNTER__UNIT__BYTES;
	return add_track(trace, (Perfetto__Track){ .name = text,
						   .has_parent_uuid = true,
						   .parent_uuid = PROCESS_TRACK,
						   .counter = &counter });
}

void perfetto_trace_count(perfetto_trace *trace, uint64_t track, uint64_t time, int64_t bytes)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	event.type = PERFETTO__TRACK_EVENT__TYPE__COUNTER;
	event.track_uuid = track;
	event.has_counter_value = true;
	event.counter_value = bytes;
	perfetto_trace_add(trace, (Perfetto__Packet){ .timestamp = time, .track_event = &event });
}

/* By thread, and each before those inside it. A parent's context is numbered before its child's. */
static int compare_slices(const void *first, const void *second)
{
	const event_slice *a = first, *b = second;
	if (a->thread_id != b->thread_id)
		return a->thread_id < b->thread_id ? -1 : 1;
	if (a->begin_nanoseconds != b->begin_nanoseconds)
		return a->begin_nanoseconds < b->begin_nanoseconds ? -1 : 1;
	if (a->end_nanoseconds != b->end_nanoseconds)
		return a->end_nanoseconds > b->end_nanoseconds ? -1 : 1;
	return (a->context > b->context) - (a->context < b->context);
}

/* ends holds the end of each open slice, the innermost last. */
static void end_slices(perfetto_trace *trace, uint64_t track, GArray *ends, uint64_t until)
{
	while (ends->len > 0 && g_array_index(ends, uint64_t, ends->len - 1) <= until) {
		add_event(trace, track, g_array_index(ends, uint64_t, ends->len - 1),
			  PERFETTO__TRACK_EVENT__TYPE__END, NULL);
		g_array_set_size(ends, ends->len - 1);
	}
}

void perfetto_trace_add_events(perfetto_trace *trace, events *log, const name_table *names)
{
	for (size_t i = 0; i < log->checkpoints->len; i++) {
		const event_checkpoint *mark =
			&g_array_index(log->checkpoints, event_checkpoint, i);
		add_event(trace, PROCESS_TRACK, mark->time_nanoseconds,
			  PERFETTO__TRACK_EVENT__TYPE__INSTANT, mark->label);
	}

	g_array_sort(log->slices, compare_slices);
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	uint64_t track = 0;
	for (size_t i = 0; i < log->slices->len; i++) {
		const event_slice *one = &g_array_index(log->slices, event_slice, i);
		if (i == 0 || one->thread_id != one[-1].thread_id) {
			end_slices(trace, track, ends, UINT64_MAX);
			Perfetto__Thread thread = PERFETTO__THREAD__INIT;
			thread.pid = trace->pid;
			thread.tid = (int32_t)one->thread_id;
			track = add_track(trace, (Perfetto__Track){ .thread = &thread });
		}
		end_slices(trace, track, ends, one->begin_nanoseconds);
		const named_context *context = names_context(names, one->context);
		add_event(trace, track, one->begin_nanoseconds, PERFETTO__TRACK_EVENT__TYPE__BEGIN,
			  context && context->label ? context->label : "");
		/* A track's slices must nest. */
		uint64_t limit =
			ends->len ? g_array_index(ends, uint64_t, ends->len - 1) : UINT64_MAX;
		g_array_append_vals(ends, &(uint64_t){ MIN(one->end_nanoseconds, limit) }, 1);
	}
	end_slices(trace, track, ends, UINT64_MAX);
}
