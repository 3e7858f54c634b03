#include "heap/image/core.h"

#include "base/error.h"
#include "base/size.h"
#include "capture/glibc/malloc.h"
#include "capture/sys/system.h"
#include "format/attach.h"
#include "heap/image/core_file.h"
#include "heap/image/modules.h"
#include "heap/image/source.h"

typedef struct {
	const core_file *core;
	heap_image *image;
	address_space *space;
	GHashTable *inodes;   /* A made-up one for each path. */
	GHashTable *binaries; /* The paths of the ELF files so far. */
} space_maker;

static bool is_zeros(const uint8_t *page)
{
	return !page[0] && memcmp(page, page + 1, page_size() - 1) == 0;
}

static void add_resident(address_space *space, uint64_t page)
{
	size_t count = space->resident.count;
	if (count && space->resident.items[count - 1].end == page)
		space->resident.items[count - 1].end += page_size();
	else
		space->ran_out |=
			!VECTOR_PUSH(&space->resident, (address_range){ page, page + page_size() });
}

/*
 * A process can ask for all of its mapped files in its core, as a JVM does. They are then read from
 * the disk, so being in the core does not show that a page of a read-only data file was in memory.
 */
static bool is_from_disk(const space_maker *maker, const core_segment *segment,
			 const core_mapped_file *file)
{
	if (!file)
		return false;
	const char *bytes =
		(const char *)g_bytes_get_data(maker->core->bytes, NULL) + segment->offset;
	if (segment->stored_bytes >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0)
		g_hash_table_add(maker->binaries, (char *)file->path);
	return !(segment->flags & PF_W) && !g_hash_table_contains(maker->binaries, file->path) &&
	       !g_str_has_prefix(file->path, "/dev/") &&
	       !g_str_has_suffix(file->path, " (deleted)");
}

/* The kernel leaves holes for untouched pages, and gcore writes zeros. Returns the other bytes. */
static uint64_t add_pages(const space_maker *maker, const core_segment *segment, bool is_content,
			  bool may_be_resident)
{
	const uint8_t *bytes =
		(const uint8_t *)g_bytes_get_data(maker->core->bytes, NULL) + segment->offset;
	image_extent extent = { segment->start, segment->start + segment->stored_bytes, bytes };
	if (segment->stored_bytes)
		g_array_append_val(maker->image->source->extents, extent);
	uint64_t found_bytes = 0;
	for (uint64_t at = 0, zero_count = 0; at < segment->stored_bytes; at += page_size()) {
		if (is_zeros(bytes + at)) {
			off_t next = ++zero_count % 64 == 0
					     ? lseek(maker->core->fd, (off_t)(segment->offset + at),
						     SEEK_DATA)
					     : 0;
			if (next < 0 && errno == ENXIO)
				break;
			if (next > (off_t)(segment->offset + at + page_size()))
				at = page_floor(next - segment->offset) - page_size();
			continue;
		}
		if (is_content)
			image_add_content(maker->image, segment->start + at,
					  segment->start + at + page_size());
		if (!may_be_resident)
			continue;
		add_resident(maker->space, segment->start + at);
		found_bytes += page_size();
	}
	return found_bytes;
}

static void add_mapping(const space_maker *maker, const core_segment *segment,
			const core_mapped_file *file)
{
	const core_file *core = maker->core;
	address_range range = { segment->start, segment->end };
	const char *path = file                                      ? file->path
			   : range_holds(range, core->stack_address) ? "[stack]"
			   : range_holds(range, core->vdso_address)  ? "[vdso]"
								     : "";
	mapping area = { range.start, range.end,
			 .permissions = { segment->flags & PF_R ? 'r' : '-',
					  segment->flags & PF_W ? 'w' : '-',
					  segment->flags & PF_X ? 'x' : '-', 'p' } };
	if (file) {
		area.offset = file->offset + (range.start - file->start);
		area.inode = GPOINTER_TO_SIZE(g_hash_table_lookup(maker->inodes, path))
				     ?: g_hash_table_size(maker->inodes) + 1;
		g_hash_table_insert(maker->inodes, (char *)path, GSIZE_TO_POINTER(area.inode));
	}
	/* The first page of a binary is there only to tell which one it is. */
	bool is_header = file && !area.offset && !(segment->flags & PF_W);
	area.rss_bytes = area.pss_bytes = area.private_bytes =
		add_pages(maker, segment, !is_header && range.start != core->vdso_address,
			  !is_from_disk(maker, segment, file));
	/* gcore calls every mapping readable, also a stack's guard and an arena's reserve. */
	if (!file && !area.rss_bytes && segment->flags == PF_R)
		area.permissions[0] = '-';
	maker->space->rss_bytes += area.rss_bytes;

	g_autofree char *line = g_strdelimit(
		g_strdup_printf("%08" G_GINT64_MODIFIER "x-%08" G_GINT64_MODIFIER
				"x %s %08" G_GINT64_MODIFIER "x 00:00 %" G_GUINT64_FORMAT " %s",
				range.start, range.end, area.permissions, area.offset, area.inode,
				path),
		"\n", '?');
	area.line = address_space_keep_text(maker->space, line, strlen(line));
	area.path = area.line + strlen(line) - strlen(path);
	maker->space->ran_out |= !VECTOR_PUSH(&maker->space->mappings, area);
}

/* gcore has no segment for a mapping that the process did not write, so its header must tell. */
static bool is_code(const space_maker *maker, const core_mapped_file *file, uint64_t header_address)
{
	const image_extent *first = range_list_find(maker->image->source->extents, header_address);
	Elf64_Ehdr header;
	if (!first || first->start != header_address || memcmp(first->bytes, ELFMAG, SELFMAG) != 0)
		return false;
	memcpy(&header, first->bytes, sizeof(header));
	for (uint64_t i = 0, at = header.e_phoff;
	     i < header.e_phnum && at <= page_size() - sizeof(Elf64_Phdr);
	     i++, at += sizeof(Elf64_Phdr)) {
		Elf64_Phdr segment;
		memcpy(&segment, first->bytes + at, sizeof(segment));
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    page_floor(segment.p_offset) == file->offset)
			return true;
	}
	return false;
}

static void add_mappings(const space_maker *maker)
{
	const GArray *segments = maker->core->segments, *files = maker->core->files;
	uint64_t header_address = 0, last_end = 0;
	for (size_t i = 0, next_file = 0; i <= segments->len; i++) {
		const core_segment *segment =
			i < segments->len ? &g_array_index(segments, core_segment, i) : NULL;
		for (; next_file < files->len; next_file++) {
			const core_mapped_file *file =
				&g_array_index(files, core_mapped_file, next_file);
			if (segment && file->end > segment->start)
				break;
			header_address = file->offset ? header_address : file->start;
			core_segment unwritten = {
				larger(file->start, last_end), file->end,
				.flags = PF_R | (is_code(maker, file, header_address) ? PF_X : 0)
			};
			if (unwritten.start < unwritten.end)
				add_mapping(maker, &unwritten, file);
		}
		if (segment) {
			add_mapping(maker, segment, range_list_find(files, segment->start));
			last_end = segment->end;
		}
	}
}

static void empty_space(address_space *space)
{
	space->target = (address_space_target){ .proc = -1, .pagemap = -1 };
	address_space_empty(space);
}

static void note_missing_binaries(heap_image *image)
{
	const char *first = NULL;
	size_t count = 0;
	for (size_t i = 0; i < image->modules->len; i++) {
		const image_module *module = image->modules->pdata[i];
		/* An attach leaves dmprof's library behind, which holds nothing. */
		if (strstr(module->path, ATTACH_LIBRARY_NAME))
			continue;
		first = first ?: module->problem;
		count += module->problem != NULL;
	}
	if (count)
		image_add_trouble(
			image,
			"%zu of its %u binaries cannot be used (%s), so types and variables may lack names; give --sysroot a copy of the files that it ran with",
			count, image->modules->len, first);
}

/* No vector register outlives a call to libc, so those could only hide what is lost. */
static void drop_vector_registers(heap_image *image)
{
	for (size_t i = 0; i < image->threads->len; i++) {
		image_thread *thread = &g_array_index(image->threads, image_thread, i);
		const image_region *code = image_region_at(image, thread->pc);
		if (code && path_is_libc(code->path))
			thread->register_count = TRACED_WORDS;
	}
}

/* The kernel gives each program random bytes, which its forked children share. */
static uint64_t identify(heap_image *image, const core_file *core)
{
	uint64_t words[3] = { image->pid };
	image_read(image, core->random_address, &words[1], 2 * sizeof(uint64_t));
	g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256,
							      (const guchar *)words, sizeof(words));
	digest[16] = '\0';
	return g_ascii_strtoull(digest, NULL, 16);
}

heap_image *core_image_open(const char *path, const char *sysroot, const char *folder,
			    address_space *space, core_facts *facts, GError **error)
{
	g_autoptr(heap_image) image = image_new(space, folder);
	image->is_core = true;
	image->source->root = g_strdup(sysroot);
	g_auto(core_file) core = { 0 };
	if (!core_file_open(&core, path, image, facts, error))
		return NULL;
	image->source->core = g_bytes_ref(core.bytes);
	for (size_t i = 0; i < image->threads->len; i++)
		g_strlcpy(g_array_index(image->threads, image_thread, i).name, facts->name,
			  sizeof(((image_thread *)NULL)->name));

	empty_space(space);
	g_autoptr(GHashTable) inodes = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) binaries = g_hash_table_new(g_str_hash, g_str_equal);
	add_mappings(&(space_maker){ &core, image, space, inodes, binaries });
	if (space->ran_out) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", path, g_strerror(ENOMEM));
		return NULL;
	}
	image_finish(image);
	drop_vector_registers(image);
	facts->identity = identify(image, &core);
	image->is_partial = core.missing_bytes;
	if (core.missing_bytes)
		image_add_trouble(
			image, "the core is cut short by %s, as by `ulimit -c` or a full disk",
			size_format((int64_t)smaller(core.missing_bytes, INT64_MAX)).text);
	note_missing_binaries(image);
	return g_steal_pointer(&image);
}
