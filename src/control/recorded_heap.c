#include "control/recorded_heap.h"

#include "base/error.h"
#include "capture/sys/system.h"
#include "control/ctl_client.h"
#include "control/recorded_files.h"
#include "control/recording.h"
#include "control/snapshot.h"
#include "control/snapshot_dump.h"
#include "control/snapshot_series.h"
#include "format/shadow_layout.h"

#include <sys/mman.h>

bool recorded_heap_find(pid_t pid, recorded_heap *found)
{
	g_autofree char *answer =
		ctl_find_server(&pid) ? ctl_send(pid, CONTROL_SHADOW, NULL) : NULL;
	uint64_t fields[5] = { 0 };
	char *at = answer;
	for (size_t i = 0; answer && i < G_N_ELEMENTS(fields); i++)
		fields[i] = g_ascii_strtoull(at, &at, 16);
	*found = (recorded_heap){ pid, fields[1], (unsigned)fields[2], fields[3],
				  .is_exact = fields[4] };
	return fields[0] == SHADOW_VERSION && (!fields[1] || (fields[2] >= 2 && fields[2] < 16));
}

static void write_keys(output *out, const heap_survey *survey)
{
	heap_survey_write_meta(out, survey);
	if (heap_survey_trouble(survey))
		output_text_line(out, "Trouble: ", heap_survey_trouble(survey));
}

/* Returns what a function writes, or NULL with an error. */
static char *text_of(void (*write_part)(output *, const heap_survey *), const heap_survey *survey,
		     GError **error)
{
	char buffer[16384], *text = NULL;
	output out = { buffer, sizeof(buffer), .fd = memfd_create("text", MFD_CLOEXEC) };
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", out.fd);
	write_part(&out, survey);
	if (output_flush(&out))
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "the heap graph cannot be written: %s", g_strerror(out.error));
	else
		g_file_get_contents(path, &text, NULL, error);
	system_close(out.fd);
	return text;
}

static heap_survey *survey_process(const recorded_heap *process, const char *path,
				   uint64_t max_pause, const char *folder, GError **error)
{
	g_autofree char *allocator = NULL;
	g_autoptr(GArray) skipped =
		recorded_files_read_ranges(path, process->is_exact, &allocator, error);
	heap_hints hints = { allocator,         process->branches, process->shift,
			     process->is_exact, skipped,           process->takes_samples };
	return skipped ? snapshot_survey_process(process->pid, &hints, max_pause, folder, error)
		       : NULL;
}

static char *write_graph(const heap_survey *survey, const char *path, const char *folder,
			 GError **error)
{
	g_autofree char *keys = text_of(write_keys, survey, error),
			*section = keys ? text_of(heap_survey_write_graph, survey, error) : NULL;
	return section ? recorded_files_write(path, keys, section, folder, error) : NULL;
}

char *recorded_heap_snapshot(const recorded_heap *process, uint64_t max_pause, const char *folder,
			     GError **error)
{
	g_autofree char *path = !folder || recording_make_folder(folder, error)
					? ctl_send(process->pid, CONTROL_DUMP, error)
					: NULL;
	g_autoptr(heap_survey) survey =
		path ? survey_process(process, path, max_pause, folder, error) : NULL;
	if (survey && heap_survey_trouble(survey))
		g_warning("process %d: %s", process->pid, heap_survey_trouble(survey));
	return survey ? write_graph(survey, path, folder, error) : NULL;
}

void recorded_heap_improve_scan(pid_t pid, const char *path)
{
	recorded_heap process;
	if (!recorded_heap_find(pid, &process) || !process.is_exact || !process.has_interpreter)
		return;
	g_autoptr(GError) error = NULL;
	g_autofree char *folder = g_path_get_dirname(path);
	g_autoptr(heap_survey) survey =
		survey_process(&process, path, SNAPSHOT_DEFAULT_MAX_PAUSE, folder, &error);
	bool is_whole = survey && heap_survey_knows_lost(survey);
	if (is_whole)
		g_free(write_graph(survey, path, NULL, &error));
	if (error || !is_whole)
		g_warning("the scan names only the interpreter's own variables; for Python's, try dmprof snapshot --heap %d (%s)",
			  process.pid, error ? error->message : heap_survey_trouble(survey) ?: "its heap was not read whole");
}
