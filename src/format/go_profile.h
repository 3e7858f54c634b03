/* What a dump says of a Go program's own heap profile. dmprof-dump(5) has the format. */
#pragma once

#include <stdint.h>

/*
 * The buckets of Go's stacks are numbered from here, and their frames are return addresses plus
 * this.
 */
#define GO_FIRST_BUCKET (UINT64_C(1) << 30)
#define GO_FRAME_OFFSET UINT64_C(0x7ffe000000000000)

/* The resident share of some objects is counted in these parts. */
#define GO_SHARE_ONE 10000

typedef enum {
	GO_PROFILE_NONE,     /* It is no Go program. */
	GO_PROFILE_READ,     /* It was read. */
	GO_PROFILE_EARLY,    /* Likewise, before the collector had finished one: it has garbage. */
	GO_PROFILE_UNLINKED, /* The linker turned sampling off. */
	GO_PROFILE_OFF,      /* The program or its environment did. */
	/* The version of Go is not known, or the file's tables were not found. */
	GO_PROFILE_UNKNOWN,
	GO_PROFILE_UNREADABLE, /* The runtime's records were not found in memory. */
	GO_PROFILE_STATE_COUNT
} go_profile_state;

static inline const char *go_profile_state_name(go_profile_state state)
{
	static const char *const names[GO_PROFILE_STATE_COUNT] = {
		"none", "read", "early", "unlinked", "off", "unknown", "unreadable",
	};
	return names[state];
}

/* Counts of the objects that were sampled at one stack. */
typedef struct {
	uint64_t published;       /* Live in the profile as Go would write it now. */
	uint64_t swept, survived; /* All that a collection has judged, and those that it left. */
	uint64_t unswept;         /* Allocated since. */
} go_counts;
