#include "runtime/patch/x86_decoder.h"

#include <string.h>

#ifdef __x86_64__

/*
 * What follows each opcode, in rows of 16:
 *   .  nothing                    m  a ModRM operand
 *   b  a byte                     B  a ModRM operand and a byte
 *   z  2 or 4 bytes               Z  a ModRM operand and 2 or 4 bytes
 *   w  2 bytes                    v  2, 4 or 8 bytes
 *   j  a distance of 1 byte       J  a distance of 4 bytes
 *   t  as B for test, else as m   T  as Z for test, else as m
 *   p  it is a prefix             x  it is refused
 */
/* clang-format off */
static const uint8_t operands[] =
	"mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
	"xxxxxxxxxxxxxxxx" "................" "xxxmppppzZbBxxxx" "jjjjjjjjjjjjjjjj"
	"BZxBmmmmmmmmmmmx" "..........xx...." "xxxx....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZx.xxxbxx" "mmmmxxxxmmmmmmmm" "xxxxxxxxJJxjxxxx" "pxpp..tT......mm"
	/* After 0f. */
	"mmmmx.xxxxx.xmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.xxxxxxxxxxxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.xxxxmmmm"
	"JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";
/* clang-format on */

enum {
	REX_WIDE = 8,
	ESCAPE = 0x0f,
	VEX_SHORT = 0xc5,
	VEX_LONG = 0xc4,
	EVEX = 0x62,
	MOVE_OR_XBEGIN = 0xc7,
};

/* Reads an opcode, and returns its letter in the table above. */
static int read_opcode(const uint8_t **cursor, x86_instruction *found)
{
	const uint8_t *at = *cursor;
	int map = 0, lead_bytes = 0;
	if (at[0] == ESCAPE) {
		map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
		lead_bytes = map == 1 ? 1 : 2;
	} else if (at[0] == VEX_SHORT) {
		map = 1, lead_bytes = 2;
	} else if (at[0] == VEX_LONG) {
		map = at[1] & 0x1f, lead_bytes = 3;
	} else if (at[0] == EVEX) {
		map = at[1] & 7, lead_bytes = 4;
	}
	uint8_t last = at[lead_bytes];
	*cursor = at + lead_bytes + 1;
	found->opcode = lead_bytes > 1 ? X86_OTHER : lead_bytes * X86_ESCAPED + last;
	if (!lead_bytes)
		return operands[last];
	int kind = map == 1 ? operands[X86_ESCAPED + last] : map == 2 ? 'm' : map == 3 ? 'B' : 'x';
	return kind == 'J' && lead_bytes > 1 ? 'x' : kind;
}

/* Returns the length of a ModRM operand. */
static size_t operand_bytes(const uint8_t *modrm)
{
	int mode = modrm[0] >> 6;
	bool has_index = mode != 3 && (modrm[0] & 7) == 4;
	bool has_no_base = mode == 0 && (modrm[has_index] & 7) == 5;
	return 1 + has_index + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static size_t immediate_bytes(int kind, const x86_instruction *found)
{
	if ((kind == 't' || kind == 'T') && (found->modrm >> 3 & 7) > 1)
		return 0;
	if (kind == 'v' && found->rex & REX_WIDE)
		return 8;
	if (strchr("zZvTJ", kind))
		return found->is_16_bit ? 2 : 4;
	return kind == 'w' ? 2 : strchr("bBjt", kind) ? 1 : 0;
}

bool x86_decode(const uint8_t *code, const uint8_t *limit, x86_instruction *found)
{
	uint8_t bytes[3 * X86_LONGEST_BYTES] = { 0 };
	size_t known_bytes = limit - code < X86_LONGEST_BYTES ? limit - code : X86_LONGEST_BYTES;
	memcpy(bytes, code, known_bytes);
	*found = (x86_instruction){ .start = code };
	const uint8_t *at = bytes;
	/* A linker pads a call with the prefix for 32-bit addresses, on which it has no effect. */
	bool has_short_address = false;
	for (; operands[*at] == 'p'; at++) {
		found->is_16_bit |= *at == 0x66;
		has_short_address |= *at == 0x67;
	}
	if (*at >> 4 == 4)
		found->rex = *at++;
	found->is_16_bit &= !(found->rex & REX_WIDE);

	int kind = read_opcode(&at, found);
	found->is_branch = kind == 'j' || kind == 'J';
	if (found->is_branch)
		found->distance_at = at - bytes;
	if (strchr("mBZtT", kind)) {
		found->modrm = *at;
		if ((*at & 0xc7) == 5)
			found->distance_at = at + 1 - bytes;
		at += operand_bytes(at);
	}
	size_t size_bytes = at - bytes + immediate_bytes(kind, found);
	if (kind == 'x' || kind == 'p' || size_bytes > known_bytes ||
	    (found->is_branch ? found->is_16_bit : has_short_address && found->distance_at) ||
	    (found->opcode == MOVE_OR_XBEGIN && found->modrm >> 3 & 7))
		return false;
	found->end = code + size_bytes;
	int32_t distance;
	memcpy(&distance, bytes + found->distance_at, sizeof(distance));
	if (found->distance_at)
		found->target = found->end + (kind == 'j' ? (int8_t)distance : distance);
	return true;
}

#endif
