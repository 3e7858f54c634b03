#include "heap/image/core_file.h"

#include "base/error.h"
#include "base/files.h"
#include "base/size.h"
#include "capture/proc/proc_stat.h"
#include "capture/sys/system.h"
#include "heap/image/range_list.h"

#include <sys/procfs.h>
#include <sys/stat.h>

/* Above this are only the kernel's own pages, such as [vsyscall]. */
#define HIGHEST_ADDRESS (UINT64_C(1) << 56)

typedef struct {
	core_file *core;
	heap_image *image;
	core_facts *facts;
	const uint8_t *bytes;
	size_t size_bytes;
	uint64_t page_bytes;
} core_reader;

static G_GNUC_PRINTF(3, 4) bool fail(GError **error, const char *path, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", path, cause);
	return false;
}

/* Returns how a file is packed and how to unpack it, or NULL. */
static const char *describe_packing(const uint8_t *bytes, size_t size_bytes)
{
	static const struct {
		const char *start, *description;
	} packings[] = {
		{ "\x28\xb5\x2f\xfd",
		  "it is compressed with zstd; unpack it with zstd -d, or with coredumpctl dump" },
		{ "\x04\x22\x4d\x18",
		  "it is compressed with lz4; unpack it with lz4 -d, or with coredumpctl dump" },
		{ "\xfd"
		  "7zXZ",
		  "it is compressed with xz; unpack it with xz -d, or with coredumpctl dump" },
		{ "\x1f\x8b", "it is compressed with gzip; unpack it with gzip -d" },
		{ "BZh", "it is compressed with bzip2; unpack it with bzip2 -d" },
		{ "ProblemType: ",
		  "it is a report of Apport's; take the core out with apport-unpack" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(packings); i++)
		if (size_bytes >= strlen(packings[i].start) &&
		    memcmp(bytes, packings[i].start, strlen(packings[i].start)) == 0)
			return packings[i].description;
	return NULL;
}

bool core_file_is_likely(const char *path)
{
	uint8_t start[EI_NIDENT + 2] = { 0 };
	int fd = file_open_regular(NULL, path);
	bool is_read = fd >= 0 && read(fd, start, sizeof(start)) > 0;
	system_close(fd);
	g_autofree char *name = g_path_get_basename(path);
	/*
	 * The type may be in either order of bytes. Dumps and other profilers' files are gzipped
	 * too.
	 */
	return is_read && (memcmp(start, ELFMAG, SELFMAG) == 0
				   ? start[EI_NIDENT] + start[EI_NIDENT + 1] == ET_CORE
				   : describe_packing(start, sizeof(start)) &&
					     (start[0] != 0x1f || g_str_has_prefix(name, "core") ||
					      g_str_has_suffix(name, ".core.gz")));
}

static bool read_at(const core_reader *reader, uint64_t offset, void *copy, size_t size_bytes)
{
	if (offset > reader->size_bytes || size_bytes > reader->size_bytes - offset)
		return false;
	memcpy(copy, reader->bytes + offset, size_bytes);
	return true;
}

static const char *machine_name(unsigned machine)
{
	return machine == EM_X86_64    ? "x86-64"
	       : machine == EM_AARCH64 ? "aarch64"
				       : "another processor";
}

static bool read_header(const core_reader *reader, const char *path, Elf64_Ehdr *header,
			GError **error)
{
	const char *packing = describe_packing(reader->bytes, reader->size_bytes);
	if (packing)
		return fail(error, path, "%s", packing);
	if (!reader->size_bytes)
		return fail(error, path,
			    "it is empty; the process may have had a `ulimit -c` of 0");
	if (!read_at(reader, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return fail(error, path, "it is not a core file");
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return fail(error, path,
			    "it is of a 32-bit or big-endian process, which dmprof cannot read");
	if (header->e_type != ET_CORE)
		return fail(error, path, "it is a binary, and not a core file");
	if (header->e_machine != ELF_MACHINE)
		return fail(
			error, path,
			"it is a core of %s, and this dmprof reads those of %s; read it on such a machine",
			machine_name(header->e_machine), machine_name(ELF_MACHINE));
	return true;
}

/* NT_FILE is a count, a page size, three words for each mapping, and then their paths. */
static void read_files(core_reader *reader, const uint8_t *value, size_t size_bytes)
{
	uint64_t head[2], entry[3];
	if (size_bytes < sizeof(head))
		return;
	memcpy(head, value, sizeof(head));
	if (head[0] > (size_bytes - sizeof(head)) / sizeof(entry))
		return;
	const char *path = (const char *)value + sizeof(head) + head[0] * sizeof(entry),
		   *end = (const char *)value + size_bytes, *path_end;
	for (size_t i = 0; i < head[0] && (path_end = memchr(path, '\0', end - path));
	     i++, path = path_end + 1) {
		memcpy(entry, value + sizeof(head) + i * sizeof(entry), sizeof(entry));
		core_mapped_file file = { entry[0], entry[1], entry[2] * head[1], path };
		g_array_append_val(reader->core->files, file);
	}
}

static void read_auxiliary_vector(core_reader *reader, const uint8_t *value, size_t size_bytes)
{
	for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= size_bytes; at += sizeof(Elf64_auxv_t)) {
		Elf64_auxv_t item;
		memcpy(&item, value + at, sizeof(item));
		uint64_t *field = item.a_type == AT_EXECFN         ? &reader->core->stack_address
				  : item.a_type == AT_SYSINFO_EHDR ? &reader->core->vdso_address
				  : item.a_type == AT_RANDOM       ? &reader->core->random_address
				  : item.a_type == AT_PAGESZ       ? &reader->page_bytes
								   : NULL;
		if (field)
			*field = item.a_un.a_val;
	}
}

static void read_process(core_reader *reader, const uint8_t *value)
{
	struct elf_prpsinfo process;
	memcpy(&process, value, sizeof(process));
	reader->image->pid = MAX(process.pr_pid, 0);
	reader->image->is_forked = process.pr_flag & PROCESS_HAS_ONLY_FORKED;
	reader->facts->parent_pid = MAX(process.pr_ppid, 0);
	memcpy(reader->facts->name, process.pr_fname, sizeof(process.pr_fname));
	memcpy(reader->facts->command_line, process.pr_psargs, sizeof(process.pr_psargs));
	g_strchomp(reader->facts->command_line);
}

static void read_thread(core_reader *reader, const uint8_t *value)
{
	struct elf_prstatus status;
	memcpy(&status, value, sizeof(status));
	image_thread thread = { .tid = status.pr_pid, .register_count = TRACED_WORDS };
	thread.registers = g_new0(uint64_t, thread.register_count);
	memcpy(thread.registers, status.pr_reg, TRACED_GENERAL_WORDS * sizeof(uint64_t));
	thread.sp = thread.registers[TRACED_SP];
	thread.pc = thread.registers[TRACED_PC];
	thread.thread_pointer = thread.registers[TRACED_THREAD_POINTER];
	g_array_append_val(reader->image->threads, thread);
}

/* A thread's other notes follow its NT_PRSTATUS. */
static void read_note(core_reader *reader, uint32_t type, const uint8_t *value, size_t size_bytes)
{
	GArray *threads = reader->image->threads;
	image_thread *thread =
		threads->len ? &g_array_index(threads, image_thread, threads->len - 1) : NULL;
	if (type == NT_FILE && !reader->core->files->len) {
		read_files(reader, value, size_bytes);
	} else if (type == NT_AUXV) {
		read_auxiliary_vector(reader, value, size_bytes);
	} else if (type == NT_PRPSINFO && size_bytes >= sizeof(struct elf_prpsinfo)) {
		read_process(reader, value);
	} else if (type == NT_PRSTATUS && size_bytes >= sizeof(struct elf_prstatus)) {
		read_thread(reader, value);
	} else if (type == NT_ARM_TLS && thread && size_bytes >= sizeof(uint64_t)) {
		memcpy(&thread->thread_pointer, value, sizeof(uint64_t));
	} else if ((type == NT_PRFPREG || type == VECTOR_REGISTER_SET) && thread) {
		size_t count = smaller(size_bytes, VECTOR_REGISTER_BYTES) / sizeof(uint64_t);
		thread->register_count = TRACED_WORDS + count;
		thread->registers = g_renew(uint64_t, thread->registers, thread->register_count);
		memcpy(thread->registers + TRACED_WORDS, value, count * sizeof(uint64_t));
	}
}

static void read_notes(core_reader *reader, uint64_t at, uint64_t end)
{
	for (Elf64_Nhdr note;
	     at + sizeof(note) <= end && read_at(reader, at, &note, sizeof(note));) {
		uint64_t value = at + sizeof(note) + ((uint64_t)note.n_namesz + 3) / 4 * 4;
		if (value + note.n_descsz > end)
			return;
		read_note(reader, note.n_type, reader->bytes + value, note.n_descsz);
		at = value + ((uint64_t)note.n_descsz + 3) / 4 * 4;
	}
}

/* Drops the items that are not whole pages, or that overlap an earlier one. */
static void keep_sound_ranges(GArray *ranges)
{
	range_list_sort(ranges);
	size_t item_bytes = g_array_get_element_size(ranges), kept = 0;
	uint64_t last_end = page_size();
	for (size_t i = 0; i < ranges->len; i++) {
		address_range range;
		memcpy(&range, ranges->data + i * item_bytes, sizeof(range));
		if (range.start < last_end || range.end <= range.start ||
		    range.end > HIGHEST_ADDRESS || (range.start | range.end) % page_size())
			continue;
		memmove(ranges->data + kept++ * item_bytes, ranges->data + i * item_bytes,
			item_bytes);
		last_end = range.end;
	}
	g_array_set_size(ranges, kept);
}

static bool read_segments(core_reader *reader, const Elf64_Ehdr *header, const char *path,
			  GError **error)
{
	core_file *core = reader->core;
	Elf64_Shdr first_section = { .sh_info = header->e_phnum };
	if (header->e_phnum == PN_XNUM &&
	    !read_at(reader, header->e_shoff, &first_section, sizeof(first_section)))
		return fail(error, path, "it is cut short, and lacks the count of its segments");
	uint64_t stored_bytes = 0;
	for (size_t i = 0; i < first_section.sh_info; i++) {
		Elf64_Phdr part;
		if (!read_at(reader, header->e_phoff + i * sizeof(part), &part, sizeof(part)))
			return fail(error, path, "it is cut short, inside its list of segments");
		uint64_t offset = smaller(part.p_offset, reader->size_bytes),
			 size_bytes = smaller(part.p_filesz, reader->size_bytes - offset);
		if (part.p_type != PT_LOAD && part.p_type != PT_NOTE)
			continue;
		core->missing_bytes += smaller(part.p_filesz - size_bytes, UINT64_C(1) << 40);
		stored_bytes += size_bytes;
		if (stored_bytes > reader->size_bytes)
			return fail(error, path, "it is damaged: its segments overlap");
		core_segment segment = { part.p_vaddr, part.p_vaddr + part.p_memsz, offset,
					 page_floor(smaller(size_bytes, part.p_memsz)),
					 part.p_flags };
		if (part.p_type == PT_LOAD)
			g_array_append_val(core->segments, segment);
		else
			read_notes(reader, offset, offset + size_bytes);
	}
	return true;
}

bool core_file_open(core_file *core, const char *path, heap_image *image, core_facts *facts,
		    GError **error)
{
	*core = (core_file){ .fd = file_open_regular(NULL, path),
			     .segments = g_array_new(FALSE, FALSE, sizeof(core_segment)),
			     .files = g_array_new(FALSE, FALSE, sizeof(core_mapped_file)) };
	struct stat status;
	if (core->fd < 0 || fstat(core->fd, &status) != 0)
		return fail(error, path, "%s", file_strerror(errno));
	*facts = (core_facts){ .unix_milliseconds = status.st_mtim.tv_sec * UINT64_C(1000) +
						    status.st_mtim.tv_nsec / 1000000 };
	g_autoptr(GError) failure = NULL;
	g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(core->fd, FALSE, &failure);
	if (!mapped)
		return fail(error, path, "%s", failure->message);
	core->bytes = g_mapped_file_get_bytes(mapped);

	core_reader reader = { core, image, facts, .page_bytes = page_size() };
	reader.bytes = g_bytes_get_data(core->bytes, &reader.size_bytes);
	Elf64_Ehdr header = { 0 };
	if (!read_header(&reader, path, &header, error) ||
	    !read_segments(&reader, &header, path, error))
		return false;
	if (!image->threads->len || !core->files->len)
		return core->missing_bytes
			       ? fail(error, path,
				      "it is cut short by %s, and the list of its threads and files was in that part",
				      size_format((int64_t)core->missing_bytes).text)
			       : fail(error, path,
				      "it has no list of threads and files, as a core of a Linux process would");
	if (reader.page_bytes != page_size())
		return fail(error, path,
			    "its process had pages of %" G_GUINT64_FORMAT
			    " bytes, and this machine has %zu; read it on such a machine",
			    reader.page_bytes, page_size());
	keep_sound_ranges(core->segments);
	keep_sound_ranges(core->files);
	return true;
}

void core_file_clear(core_file *core)
{
	if (!core->segments)
		return;
	system_close(core->fd);
	g_bytes_unref(core->bytes);
	g_array_unref(core->segments);
	g_array_unref(core->files);
}
