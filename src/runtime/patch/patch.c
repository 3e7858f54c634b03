#include "runtime/patch/patch.h"

#include "runtime/patch/trampoline.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
	TRAMPOLINE_ALIGNMENT = 16,
	PAGEMAP_FILE_BIT = 61,
};

static uint8_t *map_near(uintptr_t code, uintptr_t hint, size_t size_bytes)
{
	long start = SYSTEM_CALL(SYS_mmap, page_floor(hint), size_bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (system_failed(start))
		return NULL;
	if (labs(start - (long)code) < JUMP_REACH_BYTES)
		return (uint8_t *)start;
	SYSTEM_CALL(SYS_munmap, start, size_bytes);
	return NULL;
}

/* Addresses above the code come last, and nearest first, since a heap or a stack may grow there. */
static uint8_t *find_room(uintptr_t code, size_t size_bytes)
{
	uint8_t *room = map_near(code, 0, size_bytes);
	for (int direction = -1; direction <= 1; direction += 2)
		for (long distance = (long)size_bytes; !room && distance < JUMP_REACH_BYTES;
		     distance += distance / 16)
			room = map_near(code, code + direction * distance, size_bytes);
	return room;
}

static bool build_trampolines(patch_set *set, code_writer *out)
{
	for (patch *each = set->patches; each < set->patches + set->count; each++) {
		each->relay.place = NULL;
		if (each->keeps_registers)
			patch_prepare_keeping_registers();
		out->at += -(uintptr_t)out->at % TRAMPOLINE_ALIGNMENT;
		if (!trampoline_build(set, each, out) || out->has_failed)
			return false;
		memcpy(each->jump.before, each->jump.place, each->jump.size_bytes);
		if (each->relay.place)
			memcpy(each->relay.before, each->relay.place, each->relay.size_bytes);
	}
	return true;
}

static void unmap(address_range *code)
{
	address_range old = *code;
	*code = (address_range){ 0 };
	if (old.start < old.end)
		SYSTEM_CALL(SYS_munmap, old.start, old.end - old.start);
}

void patch_release(patch_set *set)
{
	unmap(&set->trampolines);
	for (patch *each = set->patches; each < set->patches + set->count; each++)
		unmap(&each->landing);
}

patch_result patch_prepare(patch_set *set)
{
	size_t size_bytes = page_ceiling(set->count * TRAMPOLINE_LIMIT_BYTES);
	uint8_t *room = find_room((uintptr_t)set->patches[0].entry, size_bytes);
	if (!room)
		return PATCH_NO_ROOM;
	code_writer out = { room, false };
	patch_result result = build_trampolines(set, &out) ? PATCH_DONE : PATCH_UNKNOWN_CODE;
	__builtin___clear_cache((char *)room, (char *)out.at);
	if (!result && SYSTEM_CALL(SYS_mprotect, room, size_bytes, PROT_READ | PROT_EXEC) != 0)
		result = PATCH_FORBIDDEN;
	set->trampolines = (address_range){ (uintptr_t)room, page_ceiling((uintptr_t)out.at) };
	unmap(&(address_range){ set->trampolines.end, (uintptr_t)room + size_bytes });
	if (result)
		patch_release(set);
	return result;
}

/*
 * Replaces bytes if they are as expected: atomically, unless they span two blocks as a relay may.
 */
static bool exchange(uint8_t *place, const uint8_t *from, const uint8_t *to, size_t size_bytes)
{
	uintptr_t block_end = ((uintptr_t)place | (ATOMIC_BLOCK_BYTES - 1)) + 1;
	if ((uintptr_t)place + size_bytes > block_end)
		return memcmp(place, from, size_bytes) == 0 && memcpy(place, to, size_bytes);
	uint8_t *word = (uint8_t *)smaller((uintptr_t)place, block_end - sizeof(uint64_t));
	uint64_t expected, wanted;
	memcpy(&expected, word, sizeof(expected));
	memcpy((char *)&expected + (place - word), from, size_bytes);
	wanted = expected;
	memcpy((char *)&wanted + (place - word), to, size_bytes);
	return __sync_bool_compare_and_swap((uint64_t *)word, expected, wanted);
}

static patch_result write_edit(const code_edit *edit, int protection, bool is_applying)
{
	const uint8_t *from = is_applying ? edit->before : edit->after;
	const uint8_t *to = is_applying ? edit->after : edit->before;
	if (!edit->place || memcmp(edit->place, to, edit->size_bytes) == 0)
		return PATCH_DONE;
	uintptr_t page = page_floor((uintptr_t)edit->place);
	size_t span_bytes = (uintptr_t)edit->place + edit->size_bytes - page;
	if (SYSTEM_CALL(SYS_mprotect, page, span_bytes, protection | PROT_WRITE) != 0)
		return PATCH_FORBIDDEN;
	bool is_written = exchange(edit->place, from, to, edit->size_bytes);
	__builtin___clear_cache((char *)edit->place, (char *)edit->place + edit->size_bytes);
	SYSTEM_CALL(SYS_mprotect, page, span_bytes, protection);
	return is_written ? PATCH_DONE : PATCH_UNKNOWN_CODE;
}

/* FNV-1a by words, with a rotation so that high bits count too. It is never 0. */
static uint64_t hash_page(uintptr_t page)
{
	uint64_t hash = 0;
	for (const uint64_t *word = (const uint64_t *)page; (uintptr_t)word < page + page_size();
	     word++)
		hash = ((hash << 29 | hash >> 35) ^ *word) * UINT64_C(0x100000001b3);
	return hash ?: 1;
}

/*
 * A page that the loader or a debugger has written to, or that is anonymous, must not be dropped.
 */
static void note_file_pages(patch_set *set)
{
	int pagemap = system_open(AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY);
	for (patch *each = set->patches; each < set->patches + set->count; each++) {
		uintptr_t page = page_floor((uintptr_t)each->jump.place);
		uint64_t hash = hash_page(page), flags = 0;
		SYSTEM_CALL(SYS_pread64, pagemap, &flags, sizeof(flags),
			    page / page_size() * sizeof(flags));
		each->page_hash = flags >> PAGEMAP_FILE_BIT & 1 ? hash : 0;
	}
	system_close(pagemap);
}

patch_result patch_apply(patch_set *set)
{
	note_file_pages(set);
	patch_result result = PATCH_DONE;
	for (patch *each = set->patches; !result && each < set->patches + set->count; each++)
		result = write_edit(&each->relay, each->protection, true)
				 ?: write_edit(&each->jump, each->protection, true);
	if (result)
		patch_revert(set);
	return result;
}

void patch_revert(patch_set *set)
{
	if (!set->trampolines.end)
		return;
	for (patch *each = set->patches; each < set->patches + set->count; each++)
		write_edit(&each->jump, each->protection, false);
	for (patch *each = set->patches; each < set->patches + set->count; each++) {
		uintptr_t page = page_floor((uintptr_t)each->jump.place);
		if (each->page_hash && each->page_hash == hash_page(page))
			SYSTEM_CALL(SYS_madvise, page, page_size(), MADV_DONTNEED);
		each->page_hash = 0;
	}
}

bool patch_is_applied(const patch_set *set)
{
	for (const patch *each = set->patches; each < set->patches + set->count; each++)
		if (each->jump.place && system_can_read(each->jump.place) &&
		    memcmp(each->jump.place, each->jump.after, each->jump.size_bytes) == 0)
			return true;
	return false;
}
