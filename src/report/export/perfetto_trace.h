/* A Perfetto trace of one process, built in memory. Times are nanoseconds since it began. */
#pragma once

#include "report/export/perfetto.pb-c.h"
#include "run/events.h"
#include "run/run.h"

typedef struct {
	GString *bytes;
	int32_t pid;
	uint64_t track_count;
} perfetto_trace;

/* Starts a trace with the packets that describe its clocks and the run's process. */
perfetto_trace *perfetto_trace_new(const run *files);
void perfetto_trace_free(perfetto_trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perfetto_trace, perfetto_trace_free)

/* Appends a packet. The caller sets its payload and time, and the framing is filled in here. */
void perfetto_trace_add(perfetto_trace *trace, Perfetto__Packet packet);

/* Adds a counter track whose unit is bytes, and returns the track's id. */
uint64_t perfetto_trace_counter(perfetto_trace *trace, const char *name);

/* Records the value of a counter track at one time. */
void perfetto_trace_count(perfetto_trace *trace, uint64_t track, uint64_t time, int64_t bytes);

/* Adds slices on their threads' tracks, and checkpoints on the process's. It sorts the slices. */
void perfetto_trace_add_events(perfetto_trace *trace, events *log, const name_table *names);
