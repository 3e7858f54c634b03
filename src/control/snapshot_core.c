#include "control/snapshot_core.h"

#include "control/recording.h"
#include "control/snapshot_dump.h"
#include "heap/image/core_file.h"

bool core_is_file(const char *path)
{
	return core_file_is_likely(path);
}

char *snapshot_core(const char *core, const char *sysroot, const char *folder, bool takes_samples,
		    GError **error)
{
	static address_space space;
	core_facts found;
	heap_image *image = core_image_open(core, sysroot, folder, &space, &found, error);
	if (!image)
		return NULL;
	static kernel_facts kernel;
	g_strlcpy(kernel.title, found.command_line, sizeof(kernel.title));
	dump_facts facts = {
		.unix_milliseconds = found.unix_milliseconds,
		.clock = found.unix_milliseconds * 1000000,
		.run_id = found.identity,
		.pid = image->pid,
		.parent_pid = found.parent_pid,
		.kernel = &kernel,
		.reason = "snapshot",
		.command_line = found.command_line,
		.allocator = snapshot_allocator(&space),
		.coverage = "none",
	};
	g_autoptr(heap_survey) heap = heap_survey_make(
		image,
		&(heap_hints){ .allocator = facts.allocator, .takes_samples = takes_samples }, core,
		error);
	if (heap)
		snapshot_warn(heap, &space, core);
	return heap && recording_make_folder(folder, error)
		       ? snapshot_write(&(snapshot){ &space, &facts, heap, core, found.name },
					folder, error)
		       : NULL;
}
