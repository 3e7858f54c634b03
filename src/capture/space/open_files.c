#include "capture/space/open_files.h"

#include "capture/proc/lines.h"
#include "capture/proc/listing.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"
#include "format/attach.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define DELETED " (deleted)"

enum {
	GROUP_LIMIT = 32
};

typedef struct {
	open_files *found;
	address_space *space;
	bool has_read_mounts;
} search;

/* A line of mountinfo is ID PARENT MAJOR:MINOR, and after " - " comes the type. */
static void read_mount(const char *line, size_t length, void *data)
{
	open_files *found = data;
	const char *at = memchr(line, ':', length);
	if (at++ && strstr(line, " - tmpfs ") &&
	    !VECTOR_PUSH(&found->tmpfs_devices, makedev(0, text_read_number(&at, 10))))
		found->tmpfs_devices.count = 0;
}

/* statfs would answer too, but for a FUSE file it asks a server, which may be this very process. */
static bool is_on_tmpfs(search *work, uint64_t device)
{
	const address_space_target *target = &work->space->target;
	if (!work->has_read_mounts)
		lines_read(target->proc, target->thread, "mountinfo", read_mount, work->found);
	work->has_read_mounts = true;
	for (size_t i = 0; i < work->found->tmpfs_devices.count; i++)
		if (work->found->tmpfs_devices.items[i] == device)
			return true;
	return false;
}

/* `dmprof attach` passes these in, and they may still be open during its first dump. */
static bool is_profilers(const char *name)
{
	return strcmp(name, "/memfd:" ATTACH_LIBRARY_NAME DELETED) == 0 ||
	       strcmp(name, "/memfd:" ATTACH_LIBGCC_NAME DELETED) == 0;
}

static void read_descriptor(int folder, const char *number, void *data)
{
	search *work = data;
	address_space_step(work->space);
	struct statx file = { 0 };
	if (SYSTEM_CALL(SYS_statx, folder, number, AT_STATX_DONT_SYNC,
			STATX_TYPE | STATX_INO | STATX_BLOCKS, &file) != 0)
		return;
	if (S_ISSOCK(file.stx_mode))
		work->space->ran_out |= !VECTOR_PUSH(&work->found->sockets.inodes, file.stx_ino);
	if (!S_ISREG(file.stx_mode) || !file.stx_blocks || file.stx_dev_major)
		return;
	char name[256] = { 0 };
	SYSTEM_CALL(SYS_readlinkat, folder, number, name, sizeof(name) - 1);
	if (is_profilers(name))
		return;
	open_file added = { makedev(0, file.stx_dev_minor), file.stx_ino, file.stx_blocks * 512,
			    .count = 1 };
	if (strncmp(name, "/memfd:", strlen("/memfd:")) != 0 && !is_on_tmpfs(work, added.device))
		return;
	added.name = address_space_keep_text(work->space, name,
					     (strstr(name, DELETED) ?: strchr(name, '\0')) - name);
	work->space->ran_out |= !VECTOR_PUSH(&work->found->groups, added);
}

static bool precedes_by_file(const void *a, const void *b)
{
	const open_file *first = a, *second = b;
	return first->device != second->device ? first->device < second->device
					       : first->inode < second->inode;
}

static bool is_larger(const void *a, const void *b)
{
	return ((const open_file *)a)->size_bytes > ((const open_file *)b)->size_bytes;
}

static void subtract_mapping(open_files *found, const mapping *area)
{
	open_file wanted = { .device = area->device, .inode = area->inode },
		  *files = found->groups.items;
	size_t low = 0;
	for (size_t high = found->groups.count; low < high;) {
		size_t middle = (low + high) / 2;
		if (precedes_by_file(&files[middle], &wanted))
			low = middle + 1;
		else
			high = middle;
	}
	if (low < found->groups.count && !precedes_by_file(&wanted, &files[low]))
		files[low].size_bytes -= smaller(files[low].size_bytes, area->end - area->start);
}

/* Merges the files, which are sorted by size, into at most GROUP_LIMIT groups. */
static void merge_by_name(open_files *found, address_space *space)
{
	open_file *files = found->groups.items;
	uint32_t others = address_space_keep_text(space, "[others]", strlen("[others]"));
	size_t kept = 0;
	for (size_t i = 0; i < found->groups.count && files[i].size_bytes; i++) {
		open_file file = files[i];
		size_t group = 0;
		while (group < kept && strcmp(address_space_text(space, files[group].name),
					      address_space_text(space, file.name)) != 0)
			group++;
		found->size_bytes += file.size_bytes;
		if (group == kept && kept < GROUP_LIMIT) {
			files[kept++] = file;
			continue;
		}
		if (group == GROUP_LIMIT)
			files[--group].name = others;
		files[group].size_bytes += file.size_bytes;
		files[group].count++;
	}
	found->groups.count = kept;
}

void open_files_read(open_files *found, address_space *space)
{
	found->groups.count = found->tmpfs_devices.count = found->size_bytes = 0;
	found->sockets.inodes.count = 0;
	char path[64];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%s/fd", space->target.process);
	listing_read(space->target.proc, output_string(&out), read_descriptor,
		     &(search){ found, space, false });
	socket_buffers_read(&found->sockets, space);

	VECTOR_SORT(&found->groups, precedes_by_file);
	/* Several descriptors may be open on one file. */
	for (size_t i = 1; i < found->groups.count; i++)
		if (!precedes_by_file(&found->groups.items[i - 1], &found->groups.items[i]))
			found->groups.items[i].size_bytes = 0;
	for (size_t i = 0; i < space->mappings.count; i++)
		subtract_mapping(found, &space->mappings.items[i]);
	VECTOR_SORT(&found->groups, is_larger);
	merge_by_name(found, space);
	VECTOR_SORT(&found->groups, is_larger);
}
