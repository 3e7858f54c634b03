#include "runtime/unwind.h"

#include "capture/dump_text.h"
#include "runtime/modules.h"

#include "runtime/settings.h"
#include "runtime/stack_tree.h"

/* What a frame with no unwind data is taken to be, if it looks so: one that keeps a frame pointer.
 */
#define GUESSED_RULE (RULE_FROM_RBP | 2 << RULE_BASE_SHIFT | 2 << RULE_RBP_SHIFT)

/* Where stacks differ in one frame they often differ in the next, and a failed try is dear. */
enum {
	RETRY_DISTANCE = 4
};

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
	walker->innermost = walker->interned = walker->known;
	walker->known[0] =
		(known_frame){ .sp = UINTPTR_MAX, .key = walker->known[0].key + 1, .node = root };
}

static ALWAYS_INLINE uint32_t intern(uint32_t parent, uintptr_t pc, unwind_rule rule)
{
	if (LIKELY(!(rule & (RULE_OWN | RULE_ALIASED))))
		return node_child(parent, pc);
	return rule & RULE_OWN ? parent : node_child(parent, pc + modules_locate(pc).alias);
}

uint32_t unwind_node(unwinder *walker)
{
	if (UNLIKELY(walker->loose_node))
		return walker->loose_node;
	uint32_t node = walker->interned->node;
	for (known_frame *frame = walker->interned + 1; frame <= walker->innermost; frame++)
		node = frame->node = intern(node, frame->pc, unwind_rule_for(frame->pc));
	walker->interned = walker->innermost;
	return node;
}

uint32_t unwind_intern_fresh(unwinder *walker, size_t count)
{
	uint32_t node = walker->known[0].node;
	if (count > STACK_DEPTH_LIMIT) {
		node = node_child(node, MADE_UP_FRAME(MADE_UP_CUT));
		count = STACK_DEPTH_LIMIT;
	}
	while (count--)
		node = intern(node, walker->fresh[count].pc, walker->fresh[count].rule);
	return node;
}

static inline size_t rbp_words(unwind_rule rule)
{
	return rule >> RULE_RBP_SHIFT & (RULE_RBP_LIMIT - 1);
}

static uint64_t key_of_loose(unwinder *walker, uint32_t node)
{
	walker->loose_node = node;
	return key_mix(walker->known[0].key, node);
}

/* Puts the fresh frames up to end on top of the known ones up to outer. */
static ALWAYS_INLINE uint64_t remember(unwinder *walker, known_frame *outer, const fresh_frame *end)
{
	walker->interned = walker->interned < outer ? walker->interned : outer;
	walker->loose_node = 0;
	uint64_t key = outer->key;
	bool needs_rbp = outer->needs_rbp, callers_need_rbp = outer->callers_need_rbp;
	for (const fresh_frame *frame = end; frame-- > walker->fresh; outer++) {
		outer->rbp_slot = &outer->rbp;
		if (UNLIKELY(needs_rbp)) {
			callers_need_rbp = true;
			if (rbp_words(frame->rule))
				outer->rbp_slot =
					(const uintptr_t *)outer->sp - rbp_words(frame->rule);
			needs_rbp = !rbp_words(frame->rule);
		}
		needs_rbp |= (frame->rule & RULE_FROM_RBP) != 0;
		/* A sum, so that no frame waits for the last; its sp says where each one belongs.
		 */
		key += key_mix(frame->sp, frame->pc);
		outer[1].sp = frame->sp;
		outer[1].pc = frame->pc;
		outer[1].key = key;
		outer[1].needs_rbp = needs_rbp;
		outer[1].callers_need_rbp = callers_need_rbp;
		outer[1].rbp = frame->rbp;
	}
	walker->innermost = outer;
	return key;
}

static ALWAYS_INLINE bool is_in_place(const known_frame *frame)
{
	return ((const uintptr_t *)frame->sp)[-1] == frame->pc;
}

/*
 * The innermost of the frames that called matched which is no longer on the stack; known[0] if all
 * are. Going outwards, each read is of a slot that the frames before have just shown to be live.
 */
static ALWAYS_INLINE known_frame *first_changed(unwinder *walker, known_frame *matched)
{
	known_frame *frame = matched - 1;
	if (matched->callers_need_rbp)
		while (frame > walker->known && is_in_place(frame) &&
		       *frame->rbp_slot == frame->rbp)
			frame--;
	else
		while (frame > walker->known && is_in_place(frame))
			frame--;
	return frame;
}

static bool has_frame_pointer(const unwinder *walker, const fresh_frame *frame)
{
	return range_holds(walker->stack, frame->sp) && frame->rbp >= frame->sp &&
	       frame->rbp % 8 == 0 && frame->rbp <= walker->stack.end - 16;
}

static ALWAYS_INLINE uint64_t unwind_by_rules(unwinder *walker, const call_site *caller)
{
	uintptr_t sp = caller->sp, pc = caller->pc, rbp = caller->frame_pointer;
	uintptr_t limit = range_holds(walker->stack, sp) ? walker->stack.end : UINTPTR_MAX;
	known_frame *known = walker->innermost;
	fresh_frame *fresh = walker->fresh, *after_guess = NULL;

	for (;;) {
		while (known->sp < sp)
			known--;
		if (known->sp == sp && known->pc == pc &&
		    (!known->needs_rbp || known->rbp == rbp)) {
			known_frame *changed = first_changed(walker, known);
			if (changed == walker->known &&
			    known - walker->known + (fresh - walker->fresh) <= STACK_DEPTH_LIMIT)
				return remember(walker, known, fresh);
			known = changed - smaller(changed - walker->known, RETRY_DISTANCE);
		}

		unwind_rule rule = unwind_rule_for(pc);
		*fresh = (fresh_frame){ sp, pc, rbp, rule };
		if (UNLIKELY(fresh == &walker->fresh[STACK_DEPTH_LIMIT]))
			return key_of_loose(walker,
					    unwind_intern_fresh(walker, STACK_DEPTH_LIMIT + 1));
		uintptr_t base = sp + (uintptr_t)(uint16_t)rule * 8;
		if (UNLIKELY(rule &
			     (RULE_FROM_RBP | RULE_OUTERMOST | RULE_NO_DATA | RULE_COMPLEX))) {
			/* libgcc cannot check a guess. */
			if (rule & RULE_COMPLEX && !after_guess)
				return key_of_loose(walker, unwind_by_libgcc(walker, caller));
			if (rule & RULE_NO_DATA && has_frame_pointer(walker, fresh)) {
				rule = fresh->rule |= GUESSED_RULE;
				after_guess = fresh + 1;
			} else if (!(rule & RULE_FROM_RBP)) {
				/* A guess that leads to no known code and no further frame was
				 * wrong. */
				fresh += !(rule & RULE_NO_DATA && fresh == after_guess);
				break;
			}
			base = rbp + (uintptr_t)(uint16_t)rule * 8;
			/* Only code that switches stacks on purpose leads from another stack to a
			 * lower one. */
			if (base <= sp && limit == UINTPTR_MAX)
				return key_of_loose(walker, unwind_by_libgcc(walker, caller));
		}
		fresh++;
		if (UNLIKELY(base <= sp || base > limit))
			break;

		const uintptr_t *slots = (const uintptr_t *)base;
		/* Read whether or not it is wanted: a branch here would be wrong for every other
		 * frame. */
		uintptr_t saved_rbp = *(slots - larger(rbp_words(rule), 1));
		rbp = rbp_words(rule) ? saved_rbp : rbp;
		pc = slots[-1];
		sp = base;
		if (UNLIKELY(pc - (1 << 16) >= (UINT64_C(1) << 48) - (1 << 16)))
			break;
	}
	return remember(walker, walker->known, fresh);
}

uint64_t unwind_key(unwinder *walker, const call_site *caller)
{
	if (UNLIKELY(!uses_rules))
		return key_of_loose(walker, unwind_by_libgcc(walker, caller));
	return unwind_by_rules(walker, caller);
}

uint32_t unwind(unwinder *walker, const call_site *caller)
{
	unwind_key(walker, caller);
	uint32_t node = unwind_node(walker);
	if (UNLIKELY(settings.checks_stacks))
		unwind_check(walker, caller, node);
	return node;
}
