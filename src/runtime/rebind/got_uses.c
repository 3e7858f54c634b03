#include "runtime/rebind/got_uses.h"

#include <string.h>

enum {
	HEAD_BYTES = 1024, /* So much of a binary's start has its headers and its build id. */
	CHUNK_BYTES = 32 * 1024,
	LEAD_BYTES = 3,   /* Before the distance come a REX prefix, an opcode and a ModRM byte. */
	REACH_BYTES = 24, /* A comparison follows the load of its operand this closely. */

	OPCODE_COMPARE = 0x39,
	OPCODE_COMPARE_REVERSED = 0x3b,
	OPCODE_LOAD = 0x8b,
	OPCODE_BRANCH = 0xff,
	MODRM_CALL = 0x15,
	MODRM_JUMP = 0x25,
};

typedef struct {
	address_range slots;
	got_use_visitor *visit;
	void *data;
} use_search;

static bool is_wide(const uint8_t *instruction)
{
	return (instruction[0] & 0xf8) == 0x48;
}

static bool is_comparison(const uint8_t *instruction)
{
	return is_wide(instruction) &&
	       (instruction[1] == OPCODE_COMPARE || instruction[1] == OPCODE_COMPARE_REVERSED);
}

static int first_register(const uint8_t *instruction)
{
	return (instruction[0] & 4) << 1 | (instruction[2] >> 3 & 7);
}

/* Returns -1 if the operand is in memory. */
static int second_register(const uint8_t *instruction)
{
	return instruction[2] >> 6 == 3 ? (instruction[0] & 1) << 3 | (instruction[2] & 7) : -1;
}

static bool is_compared_next(const uint8_t *code, int loaded)
{
	for (const uint8_t *at = code; at + LEAD_BYTES <= code + REACH_BYTES; at++) {
		if (is_comparison(at) &&
		    (first_register(at) == loaded || second_register(at) == loaded))
			return true;
		if (is_wide(at) && at[1] == OPCODE_LOAD && first_register(at) == loaded)
			break;
	}
	return false;
}

/* The bytes before and after the code can be read too. */
static void search_code(const use_search *search, const uint8_t *code, size_t size_bytes,
			uintptr_t address)
{
	for (size_t i = 0; i < size_bytes; i++) {
		int32_t distance;
		memcpy(&distance, code + i, sizeof(distance));
		uintptr_t slot = address + i + sizeof(distance) + distance;
		const uint8_t *lead = code + i - LEAD_BYTES;
		if (!range_holds(search->slots, slot) || slot % sizeof(slot) ||
		    (lead[2] & 0xc7) != 5)
			continue;
		bool is_call = lead[1] == OPCODE_BRANCH &&
			       (lead[2] == MODRM_CALL || lead[2] == MODRM_JUMP);
		if (is_call || is_comparison(lead) ||
		    (is_wide(lead) && lead[1] == OPCODE_LOAD &&
		     is_compared_next(code + i + sizeof(distance), first_register(lead))))
			search->visit(&(got_use){ slot, address + i, is_call }, search->data);
	}
}

static bool search_segment(const use_search *search, int fd, const ElfW(Phdr) * segment,
			   uintptr_t start)
{
	uint8_t buffer[LEAD_BYTES + CHUNK_BYTES + sizeof(int32_t) + REACH_BYTES] = { 0 };
	for (size_t at = LEAD_BYTES; at < segment->p_filesz; at += CHUNK_BYTES) {
		size_t size_bytes = smaller(CHUNK_BYTES, segment->p_filesz - at);
		if (SYSTEM_CALL(SYS_pread64, fd, buffer, sizeof(buffer),
				segment->p_offset + at - LEAD_BYTES) <
		    (long)(LEAD_BYTES + size_bytes))
			return false;
		search_code(search, buffer + LEAD_BYTES, size_bytes, start + at);
	}
	return true;
}

static bool is_loaded_from(int fd, uintptr_t start)
{
	char head[HEAD_BYTES];
	return SYSTEM_CALL(SYS_pread64, fd, head, sizeof(head), 0) == sizeof(head) &&
	       ((const ElfW(Ehdr) *)start)->e_machine == EM_X86_64 &&
	       memcmp(head, (const void *)start, sizeof(head)) == 0;
}

bool got_uses_find(const struct dl_phdr_info *file, address_range slots, got_use_visitor *visit,
		   void *data)
{
	use_search search = { slots, visit, data };
	int fd = system_open(AT_FDCWD,
			     file->dlpi_name[0] ? file->dlpi_name : "/proc/thread-self/exe",
			     O_RDONLY | O_NONBLOCK);
	bool is_read = false;
	for (const ElfW(Phdr) *segment = file->dlpi_phdr;
	     segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
		uintptr_t start = file->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && !segment->p_offset)
			is_read = is_loaded_from(fd, start);
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && is_read)
			is_read = search_segment(&search, fd, segment, start);
	}
	system_close(fd);
	return is_read;
}
