/* The layouts are those of runtime/symtab.go and runtime/runtime2.go in Go's source. */
#include "capture/go/binary.h"

#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>
#include <sys/stat.h>

#define BUILD_INFO_SECTION ".go.buildinfo"

enum {
	SECTION_LIMIT = 256,
	/* The linker puts the runtime before every package that the runtime does not import. */
	RUNTIME_FUNCTION_LIMIT = 8000,
	MODULE_WORDS = 41,
	/* The 32-bit words of a _func, counted from the last of its entry. */
	FUNCTION_NAME = 1,
	FUNCTION_FILES = 5,
	FUNCTION_LINES,
	FUNCTION_VALUE_COUNT,
	FUNCTION_UNIT,
	/* The places of what is inlined among a function's tables of values, and among its data. */
	INLINE_INDEXES = 2,
	INLINE_TREE = 3,
};

struct go_layout {
	unsigned since; /* The first release that has it. */
	uint32_t magic;
	/*
	 * Words of the moduledata. The first is the tables' header, and the slice at next follows
	 * it.
	 */
	uint8_t next, names, units, files, values, functions, text, bss, function_data;
	/*
	 * 8 where the tables have addresses, and 4 where they have offsets from the text or the
	 * data.
	 */
	uint8_t place_bytes;
	uint8_t function_bytes; /* Of a _func, likewise from the last word of its entry on. */
	uint8_t inlined_bytes, inlined_name; /* An inlinedCall's size, and its word for the name. */
};

static const struct go_layout layouts[] = {
	{ 20, 0xfffffff1, 1, 1, 4, 7, 10, 13, 22, 28, 40, 4, 44, 16, 1 },
	{ 18, 0xfffffff0, 1, 1, 4, 7, 10, 13, 22, 28, 38, 4, 40, 20, 3 },
	{ 16, 0xfffffffa, 1, 1, 4, 7, 10, 13, 22, 28, 0, 8, 40, 20, 3 },
	{ GO_OLDEST_RELEASE, 0xfffffffb, 3, 0, 6, 0, 0, 0, 12, 18, 0, 8, 36, 20, 3 },
};

static bool read_file(int fd, uint64_t offset, void *copy, size_t size_bytes)
{
	return SYSTEM_CALL(SYS_pread64, fd, copy, size_bytes, offset) == (long)size_bytes;
}

/* Returns the address of the section that has the version, or 0. */
static uint64_t find_build_info(int fd, Elf64_Ehdr *header)
{
	Elf64_Shdr names = { 0 }, section = { 0 };
	if (!read_file(fd, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    !read_file(fd, header->e_shoff + header->e_shstrndx * sizeof(names), &names,
		       sizeof(names)))
		return 0;
	char text[1024] = "";
	size_t length = smaller(names.sh_size, sizeof(text));
	const char *name =
		read_file(fd, names.sh_offset, text, length)
			? memmem(text, length, BUILD_INFO_SECTION, sizeof(BUILD_INFO_SECTION))
			: NULL;
	for (size_t i = 0; name && i < smaller(header->e_shnum, SECTION_LIMIT); i++)
		if (read_file(fd, header->e_shoff + i * sizeof(section), &section,
			      sizeof(section)) &&
		    section.sh_name == name - text)
			return section.sh_addr;
	return 0;
}

static bool fetch_from_file(go_pages *pages, uint64_t address, uint8_t page[GO_PAGE_BYTES])
{
	const go_binary *binary = (go_binary *)pages;
	memset(page, 0, GO_PAGE_BYTES);
	for (size_t i = 0; i < binary->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];
		uint64_t start = larger(address, segment->p_vaddr),
			 end = smaller(address + GO_PAGE_BYTES,
				       segment->p_vaddr + segment->p_filesz);
		if (start < end)
			read_file(binary->fd, start - segment->p_vaddr + segment->p_offset,
				  page + (start - address), end - start);
	}
	return true;
}

static void read_segments(go_binary *binary, const Elf64_Ehdr *header)
{
	struct stat file = { 0 };
	SYSTEM_CALL(SYS_fstat, binary->fd, &file);
	binary->segment_count = 0;
	for (size_t i = 0; i < header->e_phnum && binary->segment_count < GO_SEGMENT_LIMIT; i++) {
		Elf64_Phdr *segment = &binary->segments[binary->segment_count];
		if (read_file(binary->fd, header->e_phoff + i * sizeof(*segment), segment,
			      sizeof(*segment)) &&
		    segment->p_type == PT_LOAD && segment->p_filesz <= (uint64_t)file.st_size)
			binary->segment_count++;
	}
}

/* Sets the version, and returns its release. */
static unsigned read_version(go_binary *binary, uint64_t build_info)
{
	enum {
		FLAGS = 15,
		HAS_TEXT = 2,
		POINTER = 16,
		LENGTH = 32
	};
	go_pages *file = &binary->file;
	bool has_text = go_number(file, build_info + FLAGS, 1) & HAS_TEXT;
	uint64_t string = has_text ? 0 : go_word(file, build_info + POINTER);
	size_t length = go_number(file, has_text ? build_info + LENGTH : string + 8, 1);
	go_string(file, has_text ? build_info + LENGTH + 1 : go_word(file, string), binary->version,
		  smaller(length + 1, sizeof(binary->version)));
	/* Experiments follow, as in "go1.22.3 X:boringcrypto". */
	binary->version[strcspn(binary->version, " ")] = '\0';
	if (strncmp(binary->version, "go1.", strlen("go1.")) != 0)
		return 0;
	const char *digits = binary->version + strlen("go1.");
	return (unsigned)text_read_number(&digits, 10);
}

static bool read_module(go_binary *binary, uint64_t address)
{
	enum {
		HEADER_LIMIT_BYTES = 256
	};
	const struct go_layout *layout = binary->layout;
	uint64_t words[MODULE_WORDS];
	go_read(&binary->file, address, words, 8 * (layout->next + (size_t)3));
	if (words[layout->next] - words[0] - 1 >= HEADER_LIMIT_BYTES ||
	    words[layout->next + 1] != words[layout->next + 2] ||
	    go_number(&binary->file, words[0], 4) != layout->magic)
		return false;
	go_read(&binary->file, address, words, sizeof(words));
	binary->instruction_bytes = go_number(&binary->file, words[0] + 6, 1);
	binary->function_count = go_number(&binary->file, words[0] + 8, 4);
	binary->names = words[layout->names];
	binary->units = words[layout->units];
	binary->files = words[layout->files];
	binary->values = words[layout->values];
	binary->functions = words[layout->functions];
	binary->entries = words[layout->functions ?: layout->next];
	binary->text = layout->place_bytes == 4 ? words[layout->text] : 0;
	binary->function_data = layout->place_bytes == 4 ? words[layout->function_data] : 0;
	memcpy(binary->variables, &words[layout->bss], sizeof(binary->variables));
	return true;
}

static bool find_module(go_binary *binary, unsigned release)
{
	for (binary->layout = layouts; binary->layout->since > release;)
		binary->layout++;
	for (size_t i = binary->segment_count; i-- > 0;) {
		const Elf64_Phdr *segment = &binary->segments[i];
		for (uint64_t at = 0; segment->p_flags & PF_W && at < segment->p_filesz; at += 8)
			if (read_module(binary, segment->p_vaddr / 8 * 8 + at))
				return true;
	}
	return false;
}

bool go_binary_open(go_binary *binary, int fd)
{
	Elf64_Ehdr header = { 0 };
	uint64_t build_info = find_build_info(fd, &header);
	if (!build_info)
		return false;
	binary->fd = fd;
	binary->machine = header.e_machine;
	binary->file.fetch = fetch_from_file;
	go_pages_forget(&binary->file);
	read_segments(binary, &header);
	unsigned release = read_version(binary, build_info);
	bool is_known = release >= GO_OLDEST_RELEASE && release <= GO_NEWEST_RELEASE;
	binary->release = is_known && find_module(binary, release) ? release : 0;
	return true;
}

static uint64_t field(go_binary *binary, uint64_t record, uint64_t index)
{
	return go_number(&binary->file, record + 4 * index, 4);
}

static uint64_t place_at(go_binary *binary, uint64_t list, uint64_t index)
{
	size_t size_bytes = binary->layout->place_bytes;
	return go_number(&binary->file, list + size_bytes * index, size_bytes);
}

static uint64_t entry_of(go_binary *binary, uint64_t index)
{
	return binary->text + place_at(binary, binary->entries, 2 * index);
}

static uint64_t record_of(go_binary *binary, uint64_t index)
{
	return binary->functions + place_at(binary, binary->entries, 2 * index + 1) +
	       binary->layout->place_bytes - 4;
}

address_range go_binary_find(go_binary *binary, const char *name)
{
	for (uint64_t i = 0; i < smaller(binary->function_count, RUNTIME_FUNCTION_LIMIT); i++) {
		char found[64];
		go_string(&binary->file,
			  binary->names + field(binary, record_of(binary, i), FUNCTION_NAME), found,
			  smaller(strlen(name) + 2, sizeof(found)));
		if (strcmp(found, name) == 0)
			return (address_range){ entry_of(binary, i), entry_of(binary, i + 1) };
	}
	return (address_range){ 0 };
}

static uint32_t read_varint(go_binary *binary, uint64_t *at)
{
	uint32_t value = 0, byte = 0x80;
	for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = (uint32_t)go_number(&binary->file, (*at)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* Returns what a table of values has for an offset in its function's code, or UINT32_MAX. */
static uint32_t value_at(go_binary *binary, uint64_t table, uint64_t offset)
{
	uint32_t value = UINT32_MAX;
	for (uint64_t at = binary->values + table, end = 0; table;) {
		uint32_t step = read_varint(binary, &at);
		if (!step && end)
			break;
		value += step & 1 ? ~(step >> 1) : step >> 1;
		uint64_t length = read_varint(binary, &at) * binary->instruction_bytes;
		if (!length && !step)
			break;
		if (offset < (end += length))
			return value;
	}
	return UINT32_MAX;
}

/* Returns the address of the inlinedCall for an offset in a function's code, or 0. */
static uint64_t find_inlined(go_binary *binary, uint64_t record, uint64_t offset)
{
	const struct go_layout *layout = binary->layout;
	uint64_t tables = record + layout->function_bytes,
		 value_count = field(binary, record, FUNCTION_VALUE_COUNT);
	if (value_count <= INLINE_INDEXES || go_number(&binary->file, tables - 1, 1) <= INLINE_TREE)
		return 0;
	uint64_t data = (tables + 4 * value_count + layout->place_bytes - 1) &
			-(uint64_t)layout->place_bytes;
	uint64_t tree = place_at(binary, data, INLINE_TREE),
		 index = value_at(binary, field(binary, tables, INLINE_INDEXES), offset);
	return tree == (layout->place_bytes == 4 ? UINT32_MAX : 0) || index == UINT32_MAX
		       ? 0
		       : binary->function_data + tree + index * layout->inlined_bytes;
}

bool go_binary_describe(go_binary *binary, uint64_t address, go_frame *frame)
{
	if (!binary->release || address < entry_of(binary, 0) ||
	    address >= entry_of(binary, binary->function_count))
		return false;
	uint64_t index = 0;
	for (uint64_t end = binary->function_count; index + 1 < end;) {
		uint64_t middle = (index + end) / 2;
		*(entry_of(binary, middle) <= address ? &index : &end) = middle;
	}
	uint64_t entry = entry_of(binary, index), record = record_of(binary, index);
	uint64_t inlined = find_inlined(binary, record, address - entry);
	/* An inlinedCall has the function's name, and then the place of the call. */
	uint64_t name_field = binary->layout->inlined_name;
	go_string(&binary->file,
		  binary->names + (inlined ? field(binary, inlined, name_field)
					   : field(binary, record, FUNCTION_NAME)),
		  frame->function, sizeof(frame->function));
	frame->inlined_at = inlined ? entry + field(binary, inlined, name_field + 1) : 0;

	uint32_t file = value_at(binary, field(binary, record, FUNCTION_FILES), address - entry);
	uint32_t line = value_at(binary, field(binary, record, FUNCTION_LINES), address - entry);
	/* At first, all functions shared one list of files. */
	uint64_t unit = binary->layout->files ? field(binary, record, FUNCTION_UNIT) : 0;
	frame->source[0] = '\0';
	if (file != UINT32_MAX)
		go_string(&binary->file, binary->files + field(binary, binary->units, unit + file),
			  frame->source, sizeof(frame->source));
	frame->line = line == UINT32_MAX ? 0 : line;
	return frame->function[0];
}
