#include "runtime/track/built_in_checks.h"

#include "runtime/core/diagnostics.h"
#include "runtime/core/process.h"
#include "runtime/track/blocks.h"

#include <string.h>

/*
 * Some faults are no evidence: a signal handler or a new-handler may call the allocator, and some
 * blocks are older than the patches. A malloc of no known family is patched only after the
 * libraries' constructors, so it has more of those.
 */
enum {
	ALLOWED_FAULTS = 32,
	ALLOWED_OLDER_BLOCKS = 1024,
	BLOCKS_FOR_A_FAULT = 20000,
	/* For an allocator's own records, and a huge page or two. */
	ALLOWED_FREE_BYTES = 6 << 20,
};

static void withdraw(built_in *one, const char *cause)
{
	if (!built_in_is_hooked(one))
		return;
	one->cause = cause;
	one->state = BUILT_IN_WITHDRAWN;
	/* Its blocks may lie anywhere, even among the executable's variables. */
	if (one->is_malloc || one->family == FAMILY_COUNT) {
		diagnostics_warn("the hooks on the program's own malloc miss blocks, so only its "
				 "mappings are recorded",
				 NULL, 0);
		recorder_disable();
	}
}

static void count_fault(built_in *one, _Atomic unsigned *faults, unsigned allowed,
			const char *cause)
{
	unsigned count = ++*faults;
	if (count % ALLOWED_FAULTS == 0 &&
	    count >= allowed + heap_counters_sum().total_blocks / BLOCKS_FOR_A_FAULT)
		withdraw(one, cause);
}

bool built_in_checks_note_call(built_in *one)
{
	built_in_state state = BUILT_IN_PATCHED;
	return atomic_compare_exchange_strong(&one->state, &state, BUILT_IN_CALLED) ||
	       state == BUILT_IN_CALLED;
}

static bool is_recorded(void *block)
{
	ENTERED(state);
	live_block found;
	return state && shadow_find((uintptr_t)block, &found);
}

void built_in_checks_note_block(built_in *one, void *block)
{
	if (is_recorded(block))
		count_fault(one, &one->missed_frees, ALLOWED_FAULTS,
			    "some of its frees pass the hooks by, as when they are inlined");
}

void built_in_checks_note_free(built_in *one, bool was_recorded)
{
	if (was_recorded)
		STORE(one->has_freed, true);
	else if (built_in_is_hooked(one) && recorder_is_exact() && !this_thread.busy)
		count_fault(one, &one->unknown_frees,
			    one->family == FAMILY_COUNT ? ALLOWED_OLDER_BLOCKS : ALLOWED_FAULTS,
			    "some of its allocations pass the hooks by, as when they are inlined");
}

void built_in_checks_note_bypass(built_in *one)
{
	static const char cause[] = "link-time optimization has inlined it into its callers";
	/* Other threads may have been inside an entry when `attach` patched it. */
	if (process.is_attached)
		count_fault(one, &one->unknown_frees, 4 * ALLOWED_FAULTS, cause);
	else if (!this_thread.busy)
		withdraw(one, cause);
}

void built_in_checks_note_operation(built_in *one, const char *name)
{
	const char *last = name && strncmp(name, "arena.", 6) == 0 ? strrchr(name, '.') : "";
	if (strcmp(last, ".reset") == 0 || strcmp(last, ".destroy") == 0)
		withdraw(one, "the program discards whole arenas, whose blocks pass no free");
}

static bool is_doubtful(const built_in *one)
{
	return LOAD(one->state) == BUILT_IN_CALLED && !one->is_trusted;
}

bool built_in_checks_judge_free_pages(const address_space *space)
{
	if (!built_ins.count || !recorder_is_exact())
		return false;
	uint64_t free_bytes = 0;
	for (const piece *part = space->pieces.items;
	     part < space->pieces.items + space->pieces.count; part++)
		free_bytes += part->is_built_in ? part->resident_bytes - part->taken_resident : 0;
	heap_counts ever = heap_counters_sum();
	/* A block may be rounded up to twice its size, and have a header. */
	if (free_bytes <= ALLOWED_FREE_BYTES + 2 * ever.total_bytes + 64 * ever.total_blocks)
		return false;
	bool has_withdrawn = false;
	FOR_EACH_BUILT_IN (each) {
		if (is_doubtful(each)) {
			withdraw(
				each,
				"it has filled more memory than it was asked for through the hooks");
			has_withdrawn = true;
		}
	}
	return has_withdrawn;
}

const char *built_in_checks_find_scan_obstacle(void)
{
	FOR_EACH_BUILT_IN (each)
		if (is_doubtful(each) && !LOAD(each->has_freed))
			return "the free of a built-in allocator was never called, so it may have been inlined";
	return NULL;
}
