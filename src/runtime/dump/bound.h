/*
 * Keeps the runtime's memory within 16 MiB plus a quarter of the program's highest RSS, and keeps
 * it from filling a cgroup. As the room runs out, new stacks are shortened, then blocks are
 * sampled, and at last no new stack is taken. Stacks are whole again when there is room, but
 * sampling stays. Only the thread that dumps may call these.
 */
#pragma once

#include "capture/sys/output.h"
#include "runtime/core/runtime.h"

/* headroom_bytes is what the process's cgroup can still give, or UINT64_MAX. */

/* Sees to it that the program cannot use the headroom up while the helper is busy with a dump. */
void bound_guard_headroom(uint64_t headroom_bytes);

/* Whether to measure the runtime's memory again, and then call bound_review(). */
bool bound_needs_review(uint64_t headroom_bytes);

/* Fits the detail of the recording to the program's RSS, which was just measured. */
void bound_review(uint64_t program_bytes, uint64_t headroom_bytes);

/* Writes the keys of META that say since when detail was given up. Every dump calls it. */
void bound_write_meta(output *out);
