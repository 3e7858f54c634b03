#include "runtime/unwind/modules.h"

#include "capture/sys/arena.h"
#include "capture/sys/output.h"
#include "format/format.h"
#include "runtime/core/free_filter.h"
#include "runtime/core/loaded_file.h"
#include "runtime/core/lock.h"
#include "runtime/core/range_map.h"
#include "runtime/core/table.h"
#include "runtime/unwind/rules.h"

#include <limits.h>
#include <string.h>

#define ALIAS_STEP (UINT64_C(1) << ADDRESS_BITS)

enum {
	ENCODING_PCREL_SDATA4 = 0x1b
};

static struct {
	module *_Atomic oldest;
	range_map
		generated_code; /* The pages outside any module that a stack has passed through. */
	void (*on_loaded)(const module *added);
	char executable[PATH_MAX];
} modules;
TABLE_ROOT(modules.generated_code);

void modules_watch(void (*on_loaded)(const module *added))
{
	modules.on_loaded = on_loaded;
}

module *modules_oldest(void)
{
	return LOAD(modules.oldest);
}

/* Tools that strip a section leave the headers that pointed to it. */
static bool is_readable(const loaded_file *found, uintptr_t start, size_t size_bytes)
{
	size_t count;
	const ElfW(Phdr) *segments = loaded_file_segments(found, &count);
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		uintptr_t offset = start - found->map->l_addr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
		    offset <= segment->p_filesz && size_bytes <= segment->p_filesz - offset)
			return true;
	}
	return false;
}

static bool has_frame_data(const loaded_file *found)
{
	const struct {
		uint8_t version, data_encoding, count_encoding, table_encoding;
		int32_t data_offset;
	} *index = found->frame_index;
	if (!is_readable(found, (uintptr_t)index, sizeof(*index)) || index->version != 1)
		return false;
	if (index->data_encoding != ENCODING_PCREL_SDATA4)
		return true;
	const uint32_t *first_length =
		(const void *)((const char *)&index->data_offset + index->data_offset);
	return is_readable(found, (uintptr_t)first_length, sizeof(*first_length)) && *first_length;
}

static void read_build_id(module *into, const ElfW(Phdr) * notes)
{
	size_t padding = notes->p_align == 8 ? 7 : 3;
	const char *at = (const char *)into->bias + notes->p_vaddr, *end = at + notes->p_memsz;
	while (at + sizeof(ElfW(Nhdr)) <= end) {
		const ElfW(Nhdr) *note = (const void *)at;
		const char *content = at + ((sizeof(*note) + note->n_namesz + padding) & ~padding);
		if (content + note->n_descsz > end)
			return;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= sizeof(into->build_id)) {
			memcpy(into->build_id, content, note->n_descsz);
			into->build_id_bytes = note->n_descsz;
		}
		at = content + ((note->n_descsz + padding) & ~padding);
	}
}

static void describe(module *into, const loaded_file *found)
{
	into->bias = found->map->l_addr;
	into->start = found->start;
	into->end = found->end;
	size_t count;
	const ElfW(Phdr) *segments = loaded_file_segments(found, &count);
	into->lacks_frame_data = count && !has_frame_data(found);
	for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_NOTE &&
		    is_readable(found, into->bias + segment->p_vaddr, segment->p_memsz)) {
			read_build_id(into, segment);
		} else if (segment->p_type == PT_LOAD) {
			into->start =
				smaller(into->start, page_floor(into->bias + segment->p_vaddr));
			into->end =
				larger(into->end, into->bias + segment->p_vaddr + segment->p_memsz);
		}
	}
}

static void unload(module *gone)
{
	STORE(gone->loaded, NULL);
	unwind_rules_forget(gone->start, gone->end);
	unwind_forget_stacks();
}

static uint64_t alias_after(uint64_t alias)
{
	return smaller(alias ? alias + ALIAS_STEP : FORMAT_UNMAPPABLE_START, ALIAS_NOWHERE);
}

/* A dump takes the path from the kernel's list; this is for a library that is gone by then. */
static module *keep(const module *described, const char *name)
{
	static char folder[PATH_MAX];
	if (!name[0] && !modules.executable[0])
		SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", modules.executable,
			    sizeof(modules.executable) - 1);
	bool is_relative = name[0] != '/' && strchr(name, '/') &&
			   SYSTEM_CALL(SYS_getcwd, folder, sizeof(folder)) > 0;
	const char *before = is_relative ? folder : name[0] ? "" : modules.executable;
	size_t path_bytes = strlen(before) + is_relative + strlen(name);
	module *kept = arena_take_lasting(sizeof(module) + path_bytes + 1);
	if (!kept)
		return NULL;
	*kept = *described;
	output out = { .buffer = kept->path, .capacity = path_bytes, .fd = -1 };
	output_format(&out, "%s%s%s", before, is_relative ? "/" : "", name);
	kept->name = kept->path + path_bytes - strlen(name);
	return kept;
}

static bool is_same_file(const module *known, const module *described, const char *name)
{
	return known->start == described->start && known->end == described->end &&
	       strcmp(known->name, name) == 0 &&
	       memcmp(known->build_id, described->build_id, sizeof(known->build_id)) == 0;
}

static module *add_module(const loaded_file *found)
{
	LOCKED(LOCK_MODULES);
	const char *name = found->map->l_name;
	module described = { 0 }, *same = NULL;
	describe(&described, found);
	const range_entry *generated = range_map_after(&modules.generated_code, described.start);
	if (generated && generated->start < described.end)
		described.alias = alias_after(0);

	module *_Atomic *link = &modules.oldest;
	for (module *known; (known = LOAD(*link)); link = &known->newer) {
		if (known->end <= described.start || described.end <= known->start)
			continue;
		if (is_same_file(known, &described, name))
			same = known;
		else if (LOAD(known->loaded))
			unload(known);
		described.alias = larger(described.alias, alias_after(known->alias));
	}
	module *added = same ? same : keep(&described, name);
	if (!added)
		return NULL;
	free_filter_pin((uintptr_t)found->map);
	STORE(added->loaded, found->map);
	if (!same)
		STORE(*link, added);
	if (modules.on_loaded)
		modules.on_loaded(added);
	return added;
}

static uint64_t add_generated_code(uintptr_t pc)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		if (!known->alias && pc >= known->start && pc < known->end)
			return ALIAS_NOWHERE;
	LOCKED(LOCK_MODULES);
	range_map_set(&modules.generated_code, page_floor(pc), page_floor(pc) + page_size(), 0);
	return 0;
}

code_place modules_locate(uintptr_t pc)
{
	loaded_file found;
	if (!loaded_file_find(pc - 1, &found))
		return (code_place){ add_generated_code(pc - 1), NULL };

	const struct link_map *map = found.map;
	module *known = modules_oldest();
	/* The name matters where the loader's calls to free pass us by. */
	while (known && (LOAD(known->loaded) != map || known->bias != map->l_addr ||
			 strcmp(known->name, map->l_name) != 0))
		known = LOAD(known->newer);
	known = known ? known : add_module(&found);
	if (!known)
		return (code_place){ ALIAS_NOWHERE, NULL };
	return (code_place){ known->alias, known->lacks_frame_data ? NULL : found.frame_index };
}

void modules_note_free(const void *block)
{
	for (module *known = modules_oldest(); known; known = LOAD(known->newer)) {
		if (block && LOAD(known->loaded) == block) {
			LOCKED(LOCK_MODULES);
			unload(known);
		}
	}
}

static bool is_still_loaded(const module *known)
{
	loaded_file found;
	module described = { 0 };
	if (!loaded_file_find(known->start, &found) || found.map != LOAD(known->loaded))
		return false;
	describe(&described, &found);
	return is_same_file(known, &described, found.map->l_name);
}

void modules_recheck(void)
{
	LOCKED(LOCK_MODULES);
	for (module *known = modules_oldest(); known; known = LOAD(known->newer))
		if (LOAD(known->loaded) && !is_still_loaded(known))
			unload(known);
	for (const range_entry *code; (code = range_map_after(&unwind_rules.registered, 0));) {
		unwind_rules_forget(code->start, code->end);
		range_map_remove(&unwind_rules.registered, code->start, code->end);
	}
	unwind_forget_stacks();
}
