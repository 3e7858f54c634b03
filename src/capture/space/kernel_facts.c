#include "capture/space/kernel_facts.h"

#include "capture/proc/lines.h"
#include "capture/proc/proc_stat.h"

/* A process that sets its title pads it with zero bytes or spaces. */
static void read_title(kernel_facts *facts, const address_space_target *target)
{
	char *title = facts->title;
	size_t length = lines_read_start(target->proc, target->thread, "cmdline", title,
					 sizeof(facts->title));
	while (length && (!title[length - 1] || title[length - 1] == ' '))
		title[--length] = '\0';
	for (size_t i = 0; i < length; i++)
		if (!title[i])
			title[i] = ' ';
}

void kernel_facts_read(kernel_facts *facts, address_space *space)
{
	read_title(facts, &space->target);
	facts->page_table_bytes =
		proc_status_bytes(space->target.proc, space->target.thread, "VmPTE:");
	facts->mapped_again_bytes = address_space_mapped_again_bytes(space);
	open_files_read(&facts->files, space);
}
