#include "runtime/unwind.h"

#include "capture/dump_text.h"
#include "runtime/modules.h"
#include "runtime/next.h"
#include "runtime/settings.h"
#include "runtime/stack_tree.h"

/* What a frame with no unwind data is taken to be, if it looks so: one that keeps a frame pointer.
 */
#define GUESSED_RULE (RULE_FROM_RBP | 2 << RULE_BASE_SHIFT | 2 << RULE_RBP_SHIFT)

#ifdef __x86_64__
static bool uses_rules = true;
#else
static bool uses_rules = false;
#endif

void unwind_only_by_libgcc(void)
{
	uses_rules = false;
}

void unwinder_reset(unwinder *walker, uint32_t root)
{
	walker->depth = 0;
	walker->known[0] = (known_frame){ .sp = UINTPTR_MAX, .node = root };
}

static ALWAYS_INLINE uint32_t intern(uint32_t parent, const fresh_frame *frame)
{
	if (LIKELY(!(frame->rule & (RULE_OWN | RULE_ALIASED))))
		return node_child(parent, frame->pc);
	if (frame->rule & RULE_OWN)
		return parent;
	return node_child(parent, frame->pc + modules_locate(frame->pc).alias);
}

uint32_t unwind_intern_fresh(unwinder *walker, size_t count)
{
	uint32_t node = walker->known[0].node;
	if (count > STACK_DEPTH_LIMIT) {
		node = node_child(node, MADE_UP_FRAME(MADE_UP_CUT));
		count = STACK_DEPTH_LIMIT;
	}
	while (count)
		node = intern(node, &walker->fresh[--count]);
	return node;
}

static inline size_t rbp_words(unwind_rule rule)
{
	return rule >> RULE_RBP_SHIFT & (RULE_RBP_LIMIT - 1);
}

/* Puts the fresh frames on top of the known ones up to outer. */
static ALWAYS_INLINE uint32_t remember(unwinder *walker, known_frame *outer, size_t count)
{
	uint32_t node = outer->node;
	bool needs_rbp = outer->needs_rbp;
	for (const fresh_frame *frame = &walker->fresh[count]; frame-- > walker->fresh; outer++) {
		size_t saved_words = rbp_words(frame->rule);
		outer->rbp_slot = needs_rbp && saved_words
					  ? (const uintptr_t *)outer->sp - saved_words
					  : &outer->rbp;
		needs_rbp = (frame->rule & RULE_FROM_RBP) || (needs_rbp && !saved_words);
		node = intern(node, frame);
		outer[1].sp = frame->sp;
		outer[1].pc = frame->pc;
		outer[1].rbp = frame->rbp;
		outer[1].node = node;
		outer[1].needs_rbp = needs_rbp;
	}
	walker->depth = outer - walker->known;
	return node;
}

/*
 * The innermost of the frames that called matched which is no longer on the stack; known[0] if all
 * are. Going outwards, each read is of a slot that the frames before have just shown to be live.
 */
static ALWAYS_INLINE known_frame *first_changed(unwinder *walker, known_frame *matched)
{
	known_frame *frame = matched - 1;
	while (frame > walker->known && ((const uintptr_t *)frame->sp)[-1] == frame->pc &&
	       *frame->rbp_slot == frame->rbp)
		frame--;
	return frame;
}

static bool has_frame_pointer(const unwinder *walker, const fresh_frame *frame)
{
	return range_holds(walker->stack, frame->sp) && frame->rbp >= frame->sp &&
	       frame->rbp % 8 == 0 && frame->rbp <= walker->stack.end - 16;
}

static ALWAYS_INLINE uint32_t unwind_by_rules(unwinder *walker, const call_site *caller)
{
	uintptr_t sp = caller->sp, pc = caller->pc, rbp = caller->frame_pointer;
	uintptr_t limit = range_holds(walker->stack, sp) ? walker->stack.end : UINTPTR_MAX;
	known_frame *known = &walker->known[walker->depth];
	fresh_frame *fresh = walker->fresh, *after_guess = NULL;

	for (;;) {
		while (known->sp < sp)
			known--;
		if (known->sp == sp && known->pc == pc &&
		    (!known->needs_rbp || known->rbp == rbp)) {
			known_frame *changed = first_changed(walker, known);
			size_t count = fresh - walker->fresh;
			if (changed == walker->known &&
			    known + count <= &walker->known[STACK_DEPTH_LIMIT])
				return remember(walker, known, count);
			known = changed;
		}

		unwind_rule rule = unwind_rule_for(pc);
		*fresh = (fresh_frame){ sp, pc, rbp, rule };
		if (UNLIKELY(fresh == &walker->fresh[STACK_DEPTH_LIMIT]))
			return unwind_intern_fresh(walker, STACK_DEPTH_LIMIT + 1);
		if (UNLIKELY(rule & (RULE_OUTERMOST | RULE_NO_DATA | RULE_COMPLEX))) {
			/* libgcc allocates while it holds its own lock, and cannot check a guess.
			 */
			if (rule & RULE_COMPLEX && !after_guess &&
			    !range_holds(code.libgcc, caller->pc))
				return unwind_by_libgcc(walker, caller);
			if (!(rule & RULE_NO_DATA) || !has_frame_pointer(walker, fresh)) {
				/* A guess that leads to no known code and no further frame was
				 * wrong. */
				fresh += !(rule & RULE_NO_DATA && fresh == after_guess);
				break;
			}
			rule = fresh->rule |= GUESSED_RULE;
			after_guess = fresh + 1;
		}
		fresh++;

		uintptr_t base = (rule & RULE_FROM_RBP ? rbp : sp) + (rule >> RULE_BASE_SHIFT) * 8;
		if (UNLIKELY(base <= sp || base > limit)) {
			/* Only code that switches stacks on purpose leads from another stack to a
			 * lower one. */
			if (limit == UINTPTR_MAX && !range_holds(code.libgcc, caller->pc))
				return unwind_by_libgcc(walker, caller);
			break;
		}
		const uintptr_t *slots = (const uintptr_t *)base;
		if (rbp_words(rule))
			rbp = *(slots - rbp_words(rule));
		pc = slots[-1];
		sp = base;
		if (UNLIKELY(pc - (1 << 16) >= (UINT64_C(1) << 48) - (1 << 16)))
			break;
	}
	return remember(walker, walker->known, fresh - walker->fresh);
}

uint32_t unwind(unwinder *walker, const call_site *caller)
{
	if (UNLIKELY(!uses_rules))
		return unwind_by_libgcc(walker, caller);
	uint32_t node = unwind_by_rules(walker, caller);
	if (UNLIKELY(settings.checks_stacks))
		unwind_check(walker, caller, node);
	return node;
}
