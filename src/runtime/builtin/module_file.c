#include "runtime/builtin/module_file.h"

#include <string.h>

enum {
	COMPARED_BYTES = 64,
	SECTION_NAME_LIMIT = 16,
};

static size_t read_at(const module_file *file, void *into, size_t size_bytes, uint64_t offset)
{
	long length = SYSTEM_CALL(SYS_pread64, file->fd, into, size_bytes, offset);
	return length < 0 ? 0 : length;
}

static bool read_section(const module_file *file, size_t index, ElfW(Shdr) * section)
{
	*section = (ElfW(Shdr)){ 0 };
	return index < file->header.e_shnum &&
	       read_at(file, section, sizeof(*section),
		       file->header.e_shoff + index * sizeof(*section)) == sizeof(*section);
}

bool module_file_open(module_file *file, const loaded_file *loaded)
{
	const char *path = loaded->map->l_name;
	file->fd = system_open(AT_FDCWD, path[0] ? path : "/proc/thread-self/exe",
			       O_RDONLY | O_NONBLOCK | O_NOCTTY);
	file->bias = loaded->map->l_addr;
	file->segments = loaded_file_segments(loaded, &file->segment_count);
	size_t table_bytes = smaller(file->segment_count * sizeof(ElfW(Phdr)), FILE_WINDOW_BYTES);
	if (!read_at(file, &file->header, sizeof(file->header), 0) ||
	    read_at(file, file->window, table_bytes, file->header.e_phoff) != table_bytes ||
	    memcmp(file->window, file->segments, table_bytes) != 0)
		return false;
	file->symbols.sh_type = SHT_NULL;
	ElfW(Shdr) section;
	for (size_t i = 0; file->symbols.sh_type != SHT_SYMTAB && read_section(file, i, &section);
	     i++)
		if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
			file->symbols = section;
	return file->symbols.sh_type && read_section(file, file->symbols.sh_link, &file->names);
}

void module_file_close(module_file *file)
{
	system_close(file->fd);
}

/* Names mostly lie in their symbols' order, so the window moves on only when two names do. */
static bool read_name(module_file *file, uint64_t offset, char *name)
{
	bool follows_last = offset - file->last_name < FILE_WINDOW_BYTES / 4;
	file->last_name = offset;
	if (offset < file->window_start ||
	    offset + SYMBOL_NAME_LIMIT > file->window_start + file->window_bytes) {
		if (!follows_last)
			return memchr(name, 0,
				      read_at(file, name, SYMBOL_NAME_LIMIT,
					      file->names.sh_offset + offset));
		file->window_start = offset;
		file->window_bytes = read_at(file, file->window, FILE_WINDOW_BYTES,
					     file->names.sh_offset + offset);
	}
	size_t at = offset - file->window_start;
	return memccpy(name, file->window + at, 0,
		       smaller(SYMBOL_NAME_LIMIT, file->window_bytes - at));
}

void module_file_visit(module_file *file, symbol_visitor *visit, void *data)
{
	file->window_bytes = 0;
	for (uint64_t done = 0; done < file->symbols.sh_size; done += sizeof(file->batch)) {
		size_t count = read_at(file, file->batch,
				       smaller(sizeof(file->batch), file->symbols.sh_size - done),
				       file->symbols.sh_offset + done) /
			       sizeof(ElfW(Sym));
		if (!count)
			return;
		char name[SYMBOL_NAME_LIMIT];
		for (const ElfW(Sym) *symbol = file->batch; symbol < file->batch + count; symbol++)
			if (symbol->st_shndx != SHN_UNDEF &&
			    (symbol->st_name || ELF64_ST_TYPE(symbol->st_info) == STT_FILE) &&
			    read_name(file, symbol->st_name, name))
				visit(name, symbol, data);
	}
}

bool module_file_has_name(module_file *file, bool (*test)(const char *name, size_t length))
{
	for (uint64_t done = 0; done < file->names.sh_size;) {
		size_t length = read_at(file, file->window,
					smaller(FILE_WINDOW_BYTES, file->names.sh_size - done),
					file->names.sh_offset + done);
		const char *name = file->window, *limit = name + length;
		for (const char *end; (end = memchr(name, 0, limit - name)); name = end + 1)
			if (test(name, end - name))
				return true;
		done += (size_t)(name - file->window) ?: FILE_WINDOW_BYTES;
	}
	return false;
}

bool module_file_has_call(module_file *file, bool (*test)(uintptr_t from, uintptr_t to, void *data),
			  void *data)
{
	const size_t step_bytes = FILE_WINDOW_BYTES - sizeof(uint64_t);
	for (size_t i = 0; i < file->segment_count; i++) {
		const ElfW(Phdr) *segment = &file->segments[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		for (uint64_t done = 0; done < segment->p_filesz; done += step_bytes) {
			size_t length = read_at(file, file->window, FILE_WINDOW_BYTES,
						segment->p_offset + done);
			length = smaller(length, smaller(step_bytes, segment->p_filesz - done));
			for (size_t at = 0; at < length; at += 1 << INSTRUCTION_ALIGNMENT_BITS) {
				uintptr_t from = file->bias + segment->p_vaddr + done + at;
				uintptr_t to =
					direct_call_target((uint8_t *)file->window + at, from);
				if (to && test(from, to, data))
					return true;
			}
		}
	}
	return false;
}

static bool find_section(const module_file *file, const char *wanted, ElfW(Shdr) * section)
{
	ElfW(Shdr) names;
	char name[SECTION_NAME_LIMIT + 1] = "";
	if (!read_section(file, file->header.e_shstrndx, &names))
		return false;
	for (size_t i = 1; read_section(file, i, section); i++)
		if (read_at(file, name, SECTION_NAME_LIMIT, names.sh_offset + section->sh_name) &&
		    strcmp(name, wanted) == 0)
			return true;
	return false;
}

bool module_file_holds(module_file *file, const char *section, const void *bytes, size_t size_bytes)
{
	ElfW(Shdr) found;
	if (!section[0] || !find_section(file, section, &found))
		return false;
	for (uint64_t done = 0; done < found.sh_size; done += FILE_WINDOW_BYTES - size_bytes) {
		size_t length = read_at(file, file->window,
					smaller(FILE_WINDOW_BYTES, found.sh_size - done),
					found.sh_offset + done);
		if (!length || memmem(file->window, length, bytes, size_bytes))
			return length;
	}
	return false;
}

bool module_file_has_code(const module_file *file, const uint8_t *entry, size_t size_bytes)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const ElfW(Phdr) *segment = &file->segments[i];
		uint64_t within = (uintptr_t)entry - file->bias - segment->p_vaddr;
		if (segment->p_type != PT_LOAD || within >= segment->p_filesz)
			continue;
		uint8_t code[COMPARED_BYTES];
		size_t length = smaller(size_bytes, sizeof(code));
		return segment->p_flags == (PF_R | PF_X) && size_bytes &&
		       size_bytes <= segment->p_filesz - within &&
		       read_at(file, code, length, segment->p_offset + within) == length &&
		       memcmp(code, entry, length) == 0;
	}
	return false;
}
