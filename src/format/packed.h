/*
 * The constants of packed lines, in which a run's files hold their most numerous records. A number
 * is in Base64 VLQ: five bits a digit, lowest first, with the sixth set in all digits but the last.
 */
#pragma once

#include <stdint.h>

#define PACKED_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

/* It comes before a frame that is given by its distance from the last, and not by its slot. */
#define PACKED_NEW_FRAME '='

enum {
	PACKED_DIGIT_BITS = 5,
	PACKED_MORE = 1 << PACKED_DIGIT_BITS,
	/* A frame's slot is its address modulo this prime, and so has at most two digits. */
	PACKED_FRAME_SLOTS = 1021,
	PACKED_SOURCE_SLOTS = 1000,
	PACKED_SHARE_ONE = 1 << 16, /* The share of a page that no other process maps. */
};

/*
 * Returns a process's usual share of some shared bytes. A small row gives its difference from that.
 */
static inline uint64_t packed_usual_pss(uint64_t shared_bytes, uint64_t usual_share)
{
	return (shared_bytes * usual_share + PACKED_SHARE_ONE / 2) / PACKED_SHARE_ONE;
}

/* These map a difference of either sign to a small number, and back: 0, -1, 1, -2 and so on. */
static inline uint64_t packed_from_difference(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t packed_to_difference(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}
