#include "control/snapshot_core.h"

#include "control/recording.h"
#include "control/snapshot_dump.h"
#include "heap/image/core_file.h"
#include "heap/image/modules.h"
#include "heap/image/source.h"

bool core_is_file(const char *path)
{
	return core_file_is_likely(path);
}

/* The program is the first module. */
static void read_go_heap(go_heap *go, const heap_image *image)
{
	const image_module *program = image->modules->len ? image->modules->pdata[0] : NULL;
	const elf_file *file = program ? image_module_file(program) : NULL;
	go_heap_read_saved(go, image->source->space, &image->source->saved, file ? file->fd : -1,
			   program ? program->start : 0);
}

char *snapshot_core(const char *core, const char *sysroot, const char *folder, bool takes_samples,
		    GError **error)
{
	static address_space space;
	core_facts found;
	heap_image *image = core_image_open(core, sysroot, folder, &space, &found, error);
	if (!image)
		return NULL;
	static go_heap go;
	read_go_heap(&go, image);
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
		       ? snapshot_write(&(snapshot){ &space, &facts, heap, core, found.name, &go },
					folder, error)
		       : NULL;
}
