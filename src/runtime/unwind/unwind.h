/*
 * Walks the calling thread's stack, and finds it in the stack tree. A thread remembers its last
 * stack, and steps only until it meets a frame of that one whose callers are all still in place.
 * In this folder, fp is the frame pointer register.
 */
#pragma once

#include "format/address_range.h"
#include "runtime/unwind/rules.h"

/*
 * A deeper stack keeps its innermost frames, under an outermost frame named [cut]. Such stacks
 * share no nodes, so the more nodes they have taken, the fewer frames they keep.
 */
enum {
	STACK_DEPTH_LIMIT = 512
};

/* A frame of the remembered stack. */
typedef struct {
	uintptr_t sp, pc;
	uint64_t key; /* The hash of the stack from the outermost frame to this one. */
	/*
	 * Whether the step from this frame, or from one that called it, depends on this frame's fp.
	 */
	bool needs_fp;
	bool callers_need_fp; /* Whether needs_fp is set in any frame further out. */
	uint32_t node;
	uintptr_t fp;
	/*
	 * Where the callee saved this frame's fp, if that matters; otherwise it points to fp above.
	 */
	const uintptr_t *fp_slot;
#if !ARCH_PUSHES_RETURN_ADDRESS
	const uintptr_t *pc_slot; /* Where the callee saved its return address. */
#endif
} known_frame;

/* A frame that the current walk has stepped through. */
typedef struct {
	uintptr_t sp, pc, fp;
	unwind_rule rule;
} fresh_frame;

/* One thread's remembered stack, and its room to walk in. Reset it before its first use. */
typedef struct {
	known_frame *innermost;
	known_frame *interned;  /* The frames up to this one have had their node looked up. */
	uint32_t uncached_node; /* The node of the last stack, if that could not be remembered. */
	uintptr_t deep_sp;   /* Where the stack was last found too deep, once they are cut short. */
	address_range stack; /* The thread's own stack; empty if it is not known. */
	/* The outermost frame is at 1. known[0].node is the root of all the thread's stacks. */
	known_frame known[STACK_DEPTH_LIMIT + 1];
	fresh_frame fresh[STACK_DEPTH_LIMIT + 1];
} thread_unwinder;

typedef struct {
	_Atomic uint32_t
		cut_nodes; /* Roughly how many nodes the stacks that were cut have added. */
	_Atomic uint64_t stacks_checked, stacks_differing; /* Counted by unwind_check(). */
} unwinding_state;

extern INTERNAL unwinding_state unwinding;

/* Returns how many frames a stack that is cut keeps now. */
size_t unwind_cut_depth(void);

/* Forgets the remembered stack, and hangs later stacks under root. All keys are new afterwards. */
void unwinder_reset(thread_unwinder *unwinder, uint32_t root);

/*
 * Walks the stack whose innermost frame is caller, and returns its key: a 64-bit hash of all its
 * frames. A caller that has seen the key before can skip unwind_node(), which costs as much again.
 */
uint64_t unwind_key(thread_unwinder *unwinder, const call_site *caller);

/* Returns the stack tree's node for the stack that unwind_key() walked last. */
uint32_t unwind_node(thread_unwinder *unwinder);

/* With a thread's name and [cut]. */
enum {
	STACK_ADDRESS_LIMIT = STACK_DEPTH_LIMIT + 2
};

/*
 * Lists the last stack's frames as the tree would hold them, innermost first, and returns how many.
 * depths gets each one's place in the remembered stack, where the outermost is 1; or 0 if it has
 * none. Unless least_depth is 0, the frames outside that one are left out.
 */
size_t unwind_addresses(const thread_unwinder *unwinder, size_t least_depth,
			uint64_t addresses[STACK_ADDRESS_LIMIT],
			uint16_t depths[STACK_ADDRESS_LIMIT]);

/* Returns the hash of the last stack up to such a depth, or 0 if it has no frame there. */
static inline uint64_t unwind_key_up_to(const thread_unwinder *unwinder, size_t depth)
{
	const known_frame *frame = &unwinder->known[depth];
	return unwinder->uncached_node || frame > unwinder->innermost ? 0 : frame->key;
}

/* Returns what is now in the place of a remembered frame's return address. */
static ALWAYS_INLINE uintptr_t known_frame_pc_now(const known_frame *frame)
{
#if ARCH_PUSHES_RETURN_ADDRESS
	return ((const uintptr_t *)frame->sp)[-1];
#else
	return return_address_strip(*frame->pc_slot);
#endif
}

/*
 * Returns the hash of the remembered stack up to a depth, if those frames are above sp in the
 * thread's own stack, and their return addresses are in place; otherwise 0. Unlike a walk, this
 * does not show that the frames are live.
 */
static ALWAYS_INLINE uint64_t unwind_key_in_place(const thread_unwinder *unwinder, size_t depth,
						  uintptr_t sp)
{
	const known_frame *last = &unwinder->known[depth];
	if (!depth || last > unwinder->innermost || last->sp <= sp ||
	    unwinder->known[1].sp > unwinder->stack.end)
		return 0;
	uintptr_t changes = 0;
	for (const known_frame *frame = last; frame > unwinder->known; frame--)
		changes |= known_frame_pc_now(frame) ^ frame->pc;
	return changes ? 0 : last->key;
}

/*
 * Steps outwards from caller, for a few frames, while they are in the code of through. Returns the
 * stack pointer of the first that is in the code of until, or 0. It remembers nothing.
 */
uintptr_t unwind_skip(const thread_unwinder *unwinder, const call_site *caller,
		      address_range through, address_range until);

/* Hashes two words into one. */
static inline uint64_t key_mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) *
				    (b ^ UINT64_C(0xbf58476d1ce4e5b9));
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Makes every later walk read its rules anew. Old ones are unsafe if unloading goes unnoticed. */
void unwind_without_caches(void);

/* Returns the stack's node by libgcc's unwinder, which is slow but knows every sort of frame. */
uint32_t unwind_by_libgcc(thread_unwinder *unwinder, const call_site *caller);

/* Walks the stack again through libgcc, and counts whether the result differs from node. */
void unwind_check(thread_unwinder *unwinder, const call_site *caller, uint32_t node);

/* Returns the node for the first count fresh frames, innermost first, without remembering them. */
uint32_t unwind_intern_fresh(thread_unwinder *unwinder, size_t count);
