#include "capture/go/variables.h"

#include "capture/sys/system.h"

enum {
	FUNCTION_LIMIT_BYTES = 8192,
	/* The test of the switch comes this shortly before the store to the rate. */
	SWITCH_DISTANCE_BYTES = 48,
};

/* These instructions of x86-64 have a 32-bit distance from their end, and perhaps a constant. */
typedef struct {
	uint32_t mask, start;
	uint8_t start_bytes, size_bytes;
} x86_access;

static const x86_access word_loads[] = { { 0xc7fffb, 0x058b48, 3, 7 },
					 { 0xffffff, 0x3d8348, 3, 8 } },
			word_stores[] = { { 0xc7fffb, 0x058948, 3, 7 },
					  { 0xffffff, 0x05c748, 3, 11 } },
			byte_loads[] = { { 0xc7ffff, 0x05b60f, 3, 7 }, { 0xffff, 0x3d80, 2, 7 } };

/* Returns the address that one of two forms of instruction would use at an address, or 0. */
static uint64_t x86_target(go_binary *binary, uint64_t at, const x86_access forms[2])
{
	for (const x86_access *form = forms; form < forms + 2; form++)
		if ((go_number(&binary->file, at, 4) & form->mask) == form->start)
			return at + form->size_bytes +
			       (uint64_t)(int32_t)go_number(&binary->file, at + form->start_bytes,
							    4);
	return 0;
}

/* An ADRP gives the page, and the load has the offset, unless an ADD comes between them. */
static uint64_t aarch64_loaded(go_binary *binary, uint64_t at)
{
	uint32_t code[3];
	go_read(&binary->file, at, code, sizeof(code));
	if (at % 4 || (code[0] & 0x9f000000) != 0x90000000)
		return 0;
	uint64_t pages = (code[0] >> 3 & 0x1ffffc) | (code[0] >> 29 & 3);
	uint64_t address = (at & ~UINT64_C(0xfff)) + (((pages ^ 0x100000) - 0x100000) << 12);
	bool adds = (code[1] & 0xffc00000) == 0x91000000;
	uint32_t load = code[1 + adds];
	return (load & 0xffc00000) != 0xf9400000 ? 0
						 : address + (adds ? code[1] >> 10 & 0xfff : 0) +
							   (uint64_t)(load >> 10 & 0xfff) * 8;
}

static bool is_variable(const go_binary *binary, uint64_t address)
{
	for (size_t i = 0; i < binary->segment_count; i++)
		if (binary->segments[i].p_flags & PF_W &&
		    address - binary->segments[i].p_vaddr < binary->segments[i].p_memsz)
			return true;
	return false;
}

static address_range find_code(go_binary *binary, const char *name)
{
	address_range code = go_binary_find(binary, name);
	return (address_range){ code.start, smaller(code.end, code.start + FUNCTION_LIMIT_BYTES) };
}

/* Returns the next variable of one word that some code loads, and moves past that; or returns 0. */
static uint64_t next_loaded(go_binary *binary, address_range *code)
{
	while (code->start < code->end) {
		uint64_t at = code->start++;
		uint64_t address = binary->machine == EM_X86_64 ? x86_target(binary, at, word_loads)
				   : binary->machine == EM_AARCH64 ? aarch64_loaded(binary, at)
								   : 0;
		if (address % 8 == 0 && is_variable(binary, address))
			return address;
	}
	return 0;
}

uint64_t go_find_sampling_rate(go_binary *binary)
{
	address_range own = find_code(binary, "runtime.nextSample");
	if (own.start)
		return next_loaded(binary, &own);
	/* That function is inlined into these two, and the rate is all that they share. */
	address_range first = find_code(binary, "runtime.allocmcache"),
		      second = find_code(binary, "runtime.profilealloc");
	for (uint64_t address; (address = next_loaded(binary, &first));) {
		address_range rest = second;
		for (uint64_t other; (other = next_loaded(binary, &rest));)
			if (other == address)
				return address;
	}
	return 0;
}

bool go_reads_its_profile(go_binary *binary)
{
	return go_binary_find(binary, "runtime.memProfileInternal").start ||
	       go_binary_find(binary, "runtime.MemProfile").start;
}

uint64_t go_find_sampling_switch(go_binary *binary)
{
	static const char *const users[] = { "runtime.schedinit", "runtime.init" };
	uint64_t rate = binary->machine == EM_X86_64 ? go_find_sampling_rate(binary) : 0;
	for (size_t i = 0; rate && i < COUNT_OF(users); i++) {
		address_range code = find_code(binary, users[i]);
		uint64_t tested = 0, tested_at = 0;
		for (uint64_t at = code.start; at < code.end; at++) {
			uint64_t address = x86_target(binary, at, byte_loads);
			if (is_variable(binary, address)) {
				tested = address;
				tested_at = at;
			}
			if (x86_target(binary, at, word_stores) == rate &&
			    at - tested_at < SWITCH_DISTANCE_BYTES)
				return go_number(&binary->file, tested, 1) == 1 ? tested : 0;
		}
	}
	return 0;
}
