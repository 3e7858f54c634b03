#include "run/events.h"

#include "base/files.h"
#include "format/format.h"
#include "run/parse/side_file.h"

void events_free(events *log)
{
	g_array_unref(log->checkpoints);
	g_array_unref(log->slices);
	g_string_chunk_free(log->strings);
	g_free(log);
}

static bool read_checkpoint(void *target, cursor *at, GError **error)
{
	events *log = target;
	event_checkpoint checkpoint;
	if (!cursor_read_decimal(at, "a time", &checkpoint.time_nanoseconds, error) ||
	    !cursor_read_decimal(at, "a size", &checkpoint.heap_bytes, error) ||
	    !cursor_read_decimal(at, "a size", &checkpoint.rss_bytes, error) ||
	    !cursor_read_decimal(at, "a number", &checkpoint.extra, error))
		return false;
	checkpoint.label = cursor_read_text(at, log->strings);
	g_array_append_val(log->checkpoints, checkpoint);
	return true;
}

static bool read_slice(void *target, cursor *at, GError **error)
{
	events *log = target;
	event_slice stretch;
	if (!cursor_read_decimal(at, "a thread id", &stretch.thread_id, error) ||
	    !cursor_read_decimal(at, "a time", &stretch.begin_nanoseconds, error) ||
	    !cursor_read_decimal(at, "a time", &stretch.end_nanoseconds, error) ||
	    !cursor_read_decimal(at, "a context", &stretch.context, error))
		return false;
	if (stretch.end_nanoseconds < stretch.begin_nanoseconds)
		return cursor_fail(at, error, "the slice ends before it begins");
	g_array_append_val(log->slices, stretch);
	return true;
}

events *events_parse(cursor at, bool has_ended, GError **error)
{
	static const side_file_reader readers[] = {
		{ "slice", read_slice },
		{ "checkpoint", read_checkpoint },
		{ NULL, NULL },
	};
	const side_file_format format = { FORMAT_EVENTS_HEADER, readers, .has_no_end_line = true,
					  .is_growing = !has_ended };

	g_autoptr(events) log = g_new0(events, 1);
	log->checkpoints = g_array_new(FALSE, FALSE, sizeof(event_checkpoint));
	log->slices = g_array_new(FALSE, FALSE, sizeof(event_slice));
	log->strings = g_string_chunk_new(4096);
	return side_file_parse(&format, log, at, error) ? g_steal_pointer(&log) : NULL;
}

events *events_load(const run *files, GError **error)
{
	g_autofree char *plain = g_strconcat(files->choice.process->prefix, ".events", NULL);
	g_autofree char *path = file_or_gzipped(plain);
	bool has_ended = run_has_ended(files);
	if (!file_exists(path))
		return events_parse(cursor_over_text(path, ""), has_ended, error);
	g_autoptr(GBytes) contents = file_read(path, error);
	return contents ? events_parse(cursor_over(path, contents), has_ended, error) : NULL;
}
