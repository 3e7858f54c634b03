#include "runtime/dump/reaped.h"

#include "runtime/core/process.h"

#include <sys/wait.h>

enum {
	RING_LENGTH = 32
};

_Static_assert(2 * RING_LENGTH * (sizeof("Reaped: 4194303 65535 67108863\n") - 1) <=
		       REAPED_TEXT_BYTES,
	       "the lines must fit in the .status file");

/* One word, so that a dump never reads half of it. */
typedef union {
	struct {
		uint64_t pid : 22, wait_status : 16, age_seconds : 26;
	};
	uint64_t bits;
} child_ending;

static struct {
	/* Deaths by a signal have a ring of their own, so that exits do not push them out. */
	struct {
		_Atomic uint64_t endings[RING_LENGTH];
		_Atomic uint32_t count;
	} rings[2];
	atomic_bool has_news;
} reaped;

void reaped_note(pid_t child, int wait_status)
{
	child_ending ending = { { child, wait_status, process_age() / SECOND + 1 } };
	__auto_type ring = &reaped.rings[WIFSIGNALED(wait_status)];
	ring->endings[ring->count++ % RING_LENGTH] = ending.bits;
	reaped.has_news = true;
}

bool reaped_has_news(void)
{
	return reaped.has_news;
}

void reaped_write(output *out)
{
	reaped.has_news = false;
	for (size_t ring = 0; ring < COUNT_OF(reaped.rings); ring++) {
		for (size_t i = 0; i < RING_LENGTH; i++) {
			child_ending ending = { .bits = reaped.rings[ring].endings[i] };
			if (ending.pid)
				output_format(out, "Reaped: %u %u %u\n", (unsigned)ending.pid,
					      (unsigned)ending.wait_status,
					      (unsigned)ending.age_seconds);
		}
	}
}

void reaped_forget(void)
{
	RESET(reaped);
}
