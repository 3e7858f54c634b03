#include "runtime/core/loaded_file.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* glibc's struct dl_find_object and its function, which older headers lack. */
typedef struct {
	uint64_t flags;
	uintptr_t start, end;
	const struct link_map *map;
	const void *frame_index;
	uint64_t reserved[7];
} found_object;

extern int find_object(uintptr_t address, found_object *found) __asm__("_dl_find_object")
	__attribute__((weak));

static bool is_executable(const struct link_map *map)
{
	return !map->l_prev && !map->l_name[0];
}

/* BOLT and patchelf move the table to the file's end, and mostly load it as far from the start. */
static bool are_segments_of(const struct link_map *map, const ElfW(Phdr) * segments, size_t count)
{
	bool has_dynamic = false;
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		if (!system_can_read(segment) || !system_can_read(&segment->p_align))
			return false;
		has_dynamic |= segment->p_type == PT_DYNAMIC &&
			       map->l_addr + segment->p_vaddr == (uintptr_t)map->l_ld;
	}
	return has_dynamic;
}

const ElfW(Phdr) * loaded_file_segments(const loaded_file *file, size_t *count)
{
	/* The loader reports an executable with gaps one segment at a time. */
	if (is_executable(file->map)) {
		*count = getauxval(AT_PHNUM);
		return (const void *)getauxval(AT_PHDR);
	}
	const ElfW(Ehdr) *header = (const void *)file->start;
	const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
	bool is_elf = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
		      (header->e_phoff + header->e_phnum * sizeof(*segments) <= page_size() ||
		       are_segments_of(file->map, segments, header->e_phnum));
	*count = is_elf ? header->e_phnum : 0;
	return segments;
}

/* Describes a file by its program headers, and returns whether it holds the address. */
static bool describe(const struct link_map *map, uintptr_t address, loaded_file *found)
{
	*found = (loaded_file){ map, .start = map->l_addr };
	size_t count;
	const ElfW(Phdr) *segments = loaded_file_segments(found, &count);
	found->start = UINTPTR_MAX;
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		uintptr_t start = map->l_addr + segment->p_vaddr;
		if (segment->p_type == PT_GNU_EH_FRAME)
			found->frame_index = (const void *)start;
		if (segment->p_type != PT_LOAD)
			continue;
		found->start = smaller(found->start, page_floor(start));
		found->end = larger(found->end, start + segment->p_memsz);
	}
	return address >= found->start && address < found->end;
}

/*
 * Returns the library that begins nearest below an address. dl_iterate_phdr would take a lock that
 * a child inherits, held, if another thread forks meanwhile. The loader unlinks an entry before it
 * frees it, so the walk follows a link only from an entry that is still listed.
 */
static const struct link_map *library_below(uintptr_t address)
{
	const struct link_map *nearest = NULL;
	const volatile struct link_map *before = _r_debug.r_map, *map = before->l_next;
	while (map) {
		uintptr_t start = map->l_addr;
		const volatile struct link_map *next = map->l_next;
		atomic_thread_fence(memory_order_acquire);
		if (before->l_next != map || map->l_prev != before) {
			nearest = NULL;
			before = _r_debug.r_map;
			map = before->l_next;
			continue;
		}
		if (start && start <= address && (!nearest || start > nearest->l_addr))
			nearest = (const struct link_map *)map;
		before = map;
		map = next;
	}
	return nearest;
}

static bool find_in_list(uintptr_t address, loaded_file *found)
{
	if (describe(_r_debug.r_map, address, found))
		return true;
	/* Past its dynamic section, the address may be no part of a library that is going away. */
	const struct link_map *map = library_below(address);
	if (map && (address < (uintptr_t)map->l_ld || system_can_read((void *)map->l_addr)) &&
	    describe(map, address, found))
		return true;
	/* That library may lie in a gap of the loader, which the kernel leaves free. */
	const struct link_map *loader = library_below(_r_debug.r_ldbase);
	return loader && loader != map && describe(loader, address, found);
}

bool loaded_file_find(uintptr_t address, loaded_file *found)
{
	if (!find_object)
		return find_in_list(address, found);
	found_object object;
	if (find_object(address, &object) != 0)
		return false;
	*found = (loaded_file){ object.map, object.start, object.end, object.frame_index };
	return true;
}

/* On aarch64, the loader guards the code of a file that asks for BTI, in its first property. */
int loaded_file_code_protection(const loaded_file *file)
{
	int protection = PROT_READ | PROT_EXEC;
#if defined(__aarch64__) && defined(PROT_BTI)
	size_t count;
	const ElfW(Phdr) *segments = loaded_file_segments(file, &count);
	for (size_t i = 0; i < count && getauxval(AT_HWCAP2) & HWCAP2_BTI; i++) {
		const struct {
			ElfW(Nhdr) header;
			uint32_t owner, type, size_bytes, features;
		} *note = (const void *)(file->map->l_addr + segments[i].p_vaddr);
		if (segments[i].p_type == PT_GNU_PROPERTY &&
		    note->type == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
		    note->features & GNU_PROPERTY_AARCH64_FEATURE_1_BTI)
			protection |= PROT_BTI;
	}
#endif
	(void)file;
	return protection;
}
