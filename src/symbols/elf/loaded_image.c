#include "symbols/elf/loaded_image.h"

#include "base/files.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Far more than any library exports. It bounds what a damaged header can make us read. */
#define TABLE_LIMIT_BYTES (64 << 20)
#define SEGMENT_LIMIT 64

typedef struct {
	int memory;
	uint64_t base, bias;
	/* From the dynamic section, as addresses in the process. */
	uint64_t symbols, strings, hash, gnu_hash;
	uint64_t strings_bytes;
	GByteArray *file;
	GArray *sections; /* Of Elf64_Shdr. */
} image;

static bool read_memory(const image *in, uint64_t address, void *into, size_t size_bytes)
{
	return pread(in->memory, into, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

static void read_dynamic(image *in, const Elf64_Phdr *segment)
{
	Elf64_Dyn entry;
	for (uint64_t at = 0;
	     at < segment->p_memsz &&
	     read_memory(in, in->bias + segment->p_vaddr + at, &entry, sizeof(entry)) &&
	     entry.d_tag != DT_NULL;
	     at += sizeof(entry)) {
		/* The loader relocates these entries, unless the section is read-only. */
		uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < in->base ? in->bias : 0);
		if (entry.d_tag == DT_SYMTAB)
			in->symbols = address;
		else if (entry.d_tag == DT_STRTAB)
			in->strings = address;
		else if (entry.d_tag == DT_HASH)
			in->hash = address;
		else if (entry.d_tag == DT_GNU_HASH)
			in->gnu_hash = address;
		else if (entry.d_tag == DT_STRSZ)
			in->strings_bytes = entry.d_un.d_val;
	}
}

/* The last symbol ends the chain of the bucket that starts highest. Returns 0 on failure. */
static uint64_t count_by_gnu_hash(const image *in)
{
	struct {
		uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
	} header;
	if (!read_memory(in, in->gnu_hash, &header, sizeof(header)) ||
	    header.bucket_count > TABLE_LIMIT_BYTES / sizeof(uint32_t))
		return 0;
	uint64_t table = in->gnu_hash + sizeof(header) + header.bloom_words * sizeof(uint64_t);
	size_t table_bytes = header.bucket_count * sizeof(uint32_t);
	g_autofree uint32_t *starts = g_malloc(table_bytes);
	if (!read_memory(in, table, starts, table_bytes))
		return 0;
	uint64_t next = 0;
	for (size_t i = 0; i < header.bucket_count; i++)
		next = MAX(next, starts[i]);
	if (next < header.first_symbol)
		return 0;
	for (uint32_t hash = 0; !(hash & 1); next++)
		if (!read_memory(in,
				 table + table_bytes + (next - header.first_symbol) * sizeof(hash),
				 &hash, sizeof(hash)))
			return 0;
	return next;
}

static uint64_t count_symbols(const image *in)
{
	uint32_t counts[2]; /* Of buckets, and of symbols. */
	if (in->gnu_hash)
		return count_by_gnu_hash(in);
	return read_memory(in, in->hash, counts, sizeof(counts)) ? counts[1] : 0;
}

static void align_file(image *in)
{
	static const uint8_t zeros[8];
	g_byte_array_append(in->file, zeros, -in->file->len % sizeof(zeros));
}

/* header needs no offset. */
static bool copy_section(image *in, uint64_t address, Elf64_Shdr header)
{
	if (header.sh_size == 0 ||
	    header.sh_size > TABLE_LIMIT_BYTES - MIN(in->file->len, TABLE_LIMIT_BYTES))
		return false;
	align_file(in);
	header.sh_offset = in->file->len;
	g_byte_array_set_size(in->file, header.sh_offset + header.sh_size);
	g_array_append_val(in->sections, header);
	return read_memory(in, address, in->file->data + header.sh_offset, header.sh_size);
}

static bool copy_module(image *in)
{
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENT_LIMIT];
	if (!read_memory(in, in->base, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > SEGMENT_LIMIT ||
	    !read_memory(in, in->base + header.e_phoff, segments,
			 header.e_phnum * sizeof(*segments)))
		return false;
	g_byte_array_set_size(in->file, sizeof(header));
	g_array_set_size(in->sections, 1);

	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		if (segment->p_type == PT_LOAD && segment->p_offset == 0)
			in->bias = in->base - segment->p_vaddr;
		else if (segment->p_type == PT_DYNAMIC)
			read_dynamic(in, segment);
		else if (segment->p_type == PT_NOTE &&
			 !copy_section(in, in->bias + segment->p_vaddr,
				       (Elf64_Shdr){ .sh_type = SHT_NOTE,
						     .sh_size = segment->p_filesz,
						     .sh_addralign = segment->p_align }))
			return false;
	}
	Elf64_Shdr strings = { .sh_type = SHT_STRTAB, .sh_size = in->strings_bytes };
	Elf64_Shdr symbols = { .sh_type = SHT_DYNSYM,
			       .sh_size = count_symbols(in) * sizeof(Elf64_Sym),
			       .sh_link = in->sections->len,
			       .sh_entsize = sizeof(Elf64_Sym) };
	if (!copy_section(in, in->strings, strings) || !copy_section(in, in->symbols, symbols))
		return false;

	align_file(in);
	header.e_phoff = header.e_phnum = header.e_shstrndx = 0;
	header.e_shoff = in->file->len;
	header.e_shnum = in->sections->len;
	header.e_shentsize = sizeof(Elf64_Shdr);
	memcpy(in->file->data, &header, sizeof(header));
	g_byte_array_append(in->file, (uint8_t *)in->sections->data,
			    in->sections->len * sizeof(Elf64_Shdr));
	return true;
}

int loaded_image_copy(uint64_t pid, uint64_t base)
{
	/* Unlike process_vm_readv, reading this file leaves copy-on-write pages shared. */
	g_autofree char *path = g_strdup_printf("/proc/%" PRIu64 "/mem", pid);
	g_autoptr(GByteArray) file = g_byte_array_new();
	g_autoptr(GArray) sections = g_array_new(FALSE, TRUE, sizeof(Elf64_Shdr));
	image in = { .memory = file_open_regular(NULL, path),
		     .base = base,
		     .file = file,
		     .sections = sections };
	if (in.memory < 0)
		return -1;
	int fd = copy_module(&in) ? memfd_create("dmprof-symbols", MFD_CLOEXEC) : -1;
	close(in.memory);
	if (fd < 0 || write(fd, file->data, file->len) == (ssize_t)file->len)
		return fd;
	close(fd);
	return -1;
}
