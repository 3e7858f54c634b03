/* What a scan finds: how much of each bucket's live memory each holder keeps reachable. */
#pragma once

#include <stdint.h>

typedef enum {
	HOLDER_LOST,     /* detail is the leading block's bucket, or 0 for a pool's block. */
	HOLDER_VARIABLE, /* detail is an address in a module's data. */
	HOLDER_MAPPING,  /* detail is the bucket of the call that mapped it. */
	HOLDER_STACK,    /* detail is an index into the paused threads. Registers count too. */
	HOLDER_THREAD_LOCAL,
	HOLDER_ANONYMOUS,  /* A mapping that passed no hook. */
	HOLDER_UNRECORDED, /* A heap block that was not recorded. */
	HOLDER_EPOLL,
	HOLDER_ALLOCATOR,   /* The allocator made the block for itself. */
	HOLDER_BEFORE_FORK, /* It may have been held by a thread that a fork left behind. */
	HOLDER_INTERPRETER, /* Its object may have gone with the heap, at shutdown. */
	HOLDER_TYPE_COUNT,
} holder_type;

typedef struct {
	uint64_t type : 8, detail : 56;
} block_holder;

typedef struct {
	block_holder holder;
	uint64_t bucket, size_bytes, blocks;
} holder_row;
