#include "runtime/unwind/unwind.h"

#include "capture/write/dump_text.h"
#include "runtime/core/real_functions.h"
#include "runtime/unwind/goroutine.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/short_stack.h"

/* Where stacks differ in one frame they often differ in the next, and a failed match is costly. */
enum {
	RETRY_DISTANCE = 4
};

/* In a deeper recursion, a walk that remembers its frames is the faster. */
enum {
	SKIP_LIMIT = 24
};

enum {
	NODES_PER_HALVING = 1 << 14,
	MOST_HALVINGS = 7,
};

unwinding_state unwinding;

size_t unwind_cut_depth(void)
{
	size_t halvings = smaller(LOAD(unwinding.cut_nodes) / NODES_PER_HALVING, MOST_HALVINGS);
	return STACK_DEPTH_LIMIT >> halvings;
}

void unwind_without_caches(void)
{
	unwind_rules.is_off = true;
}

void unwinder_reset(thread_unwinder *unwinder, uint32_t root)
{
	unwinder->innermost = unwinder->interned = unwinder->known;
	unwinder->deep_sp = 0;
	unwinder->known[0] =
		(known_frame){ .sp = UINTPTR_MAX, .key = unwinder->known[0].key + 1, .node = root };
}

static ALWAYS_INLINE uint32_t intern(uint32_t parent, uintptr_t pc, unwind_rule rule)
{
	if (LIKELY(!(rule & (RULE_OWN | RULE_ALIASED))))
		return node_child(parent, pc);
	return rule & RULE_OWN ? parent : node_child(parent, pc + modules_locate(pc).alias);
}

static bool add_to_short(short_stack *stack, uintptr_t pc, unwind_rule rule)
{
	uint64_t address = pc + (rule & RULE_ALIASED ? modules_locate(pc).alias : 0);
	return rule & RULE_OWN ||
	       short_stack_add(stack, address, range_holds(code_ranges.executable, pc));
}

static NEVER_INLINE uint32_t shorten_fresh(thread_unwinder *unwinder, size_t count, bool is_cut)
{
	short_stack stack = { 0 };
	const fresh_frame *frame = unwinder->fresh;
	while (frame < unwinder->fresh + count && add_to_short(&stack, frame->pc, frame->rule))
		frame++;
	if (is_cut)
		short_stack_add(&stack, MADE_UP_FRAME(MADE_UP_CUT), false);
	return short_stack_intern(&stack, unwinder->known[0].node);
}

static NEVER_INLINE uint32_t shorten_known(thread_unwinder *unwinder)
{
	short_stack stack = { 0 };
	const known_frame *frame = unwinder->innermost;
	while (frame > unwinder->known &&
	       add_to_short(&stack, frame->pc, unwind_rule_for(frame->pc)))
		frame--;
	return short_stack_intern(&stack, unwinder->known[0].node);
}

/* Returns the node for the innermost fresh frames, under [cut]. */
static uint32_t intern_cut(thread_unwinder *unwinder, size_t count)
{
	uint32_t last_node = table_last(&stack_nodes);
	uint32_t node = node_child(unwinder->known[0].node, MADE_UP_FRAME(MADE_UP_CUT));
	for (size_t i = count; i--;)
		node = intern(node, unwinder->fresh[i].pc, unwinder->fresh[i].rule);
	if (node > last_node)
		unwinding.cut_nodes += smaller(node - last_node, STACK_DEPTH_LIMIT);
	return node == NODE_REFUSED ? shorten_fresh(unwinder, count, true) : node;
}

uint32_t unwind_node(thread_unwinder *unwinder)
{
	if (UNLIKELY(unwinder->uncached_node))
		return unwinder->uncached_node;
	uint32_t node = unwinder->interned->node;
	for (known_frame *frame = unwinder->interned + 1; frame <= unwinder->innermost; frame++)
		node = frame->node = intern(node, frame->pc, unwind_rule_for(frame->pc));
	unwinder->interned = unwinder->innermost;
	return UNLIKELY(node == NODE_REFUSED) ? shorten_known(unwinder) : node;
}

size_t unwind_addresses(const thread_unwinder *unwinder, size_t least_depth,
			uint64_t addresses[STACK_ADDRESS_LIMIT],
			uint16_t depths[STACK_ADDRESS_LIMIT])
{
	size_t count = 0;
	const known_frame *frame = unwinder->uncached_node ? unwinder->known : unwinder->innermost;
	for (; frame >= unwinder->known + larger(least_depth, 1); frame--) {
		unwind_rule rule = unwind_rule_for(frame->pc);
		if (rule & RULE_OWN)
			continue;
		depths[count] = (uint16_t)(frame - unwinder->known);
		addresses[count++] =
			frame->pc + (rule & RULE_ALIASED ? modules_locate(frame->pc).alias : 0);
	}
	if (least_depth)
		return count;
	for (uint32_t node = unwinder->uncached_node ?: frame->node; node != NODE_ROOT;
	     node = node_at(node)->parent) {
		depths[count] = 0;
		addresses[count++] = node_at(node)->address;
	}
	return count;
}

uint32_t unwind_intern_fresh(thread_unwinder *unwinder, size_t count)
{
	if (count > STACK_DEPTH_LIMIT)
		return intern_cut(unwinder, unwind_cut_depth());
	uint32_t node = unwinder->known[0].node;
	for (size_t i = count; i--;)
		node = intern(node, unwinder->fresh[i].pc, unwinder->fresh[i].rule);
	return node == NODE_REFUSED ? shorten_fresh(unwinder, count, false) : node;
}

static uint64_t key_of_uncached(thread_unwinder *unwinder, uint32_t node)
{
	unwinder->uncached_node = node;
	return key_mix(unwinder->known[0].key, node);
}

/* Ends a walk that has count frames and more to come. Deeper ones need not go so far. */
static uint64_t key_of_cut(thread_unwinder *unwinder, size_t count)
{
	size_t depth = unwind_cut_depth();
	if (count == STACK_DEPTH_LIMIT && depth < count &&
	    range_holds(unwinder->stack, unwinder->fresh[0].sp))
		unwinder->deep_sp = unwinder->fresh[0].sp;
	return key_of_uncached(unwinder, intern_cut(unwinder, smaller(depth, count)));
}

/* Puts the fresh frames up to end on top of the known ones up to outer. */
static ALWAYS_INLINE uint64_t remember(thread_unwinder *unwinder, known_frame *outer,
				       const fresh_frame *end)
{
	unwinder->interned = unwinder->interned < outer ? unwinder->interned : outer;
	unwinder->uncached_node = 0;
	uint64_t key = outer->key;
	bool needs_fp = outer->needs_fp, callers_need_fp = outer->callers_need_fp;
	for (const fresh_frame *frame = end; frame-- > unwinder->fresh; outer++) {
#if !ARCH_PUSHES_RETURN_ADDRESS
		outer->pc_slot = (const uintptr_t *)outer->sp - rule_return_words(frame->rule);
#endif
		outer->fp_slot = &outer->fp;
		if (UNLIKELY(needs_fp)) {
			callers_need_fp = true;
			if (rule_fp_words(frame->rule))
				outer->fp_slot =
					(const uintptr_t *)outer->sp - rule_fp_words(frame->rule);
			needs_fp = !rule_fp_words(frame->rule);
		}
		needs_fp |= (frame->rule & RULE_FROM_FP) != 0;
		/*
		 * A sum, so that no frame waits for the last; its sp says where each one belongs.
		 */
		key += key_mix(frame->sp, frame->pc);
		outer[1].sp = frame->sp;
		outer[1].pc = frame->pc;
		outer[1].key = key;
		outer[1].needs_fp = needs_fp;
		outer[1].callers_need_fp = callers_need_fp;
		outer[1].fp = frame->fp;
	}
	unwinder->innermost = outer;
	return key;
}

static ALWAYS_INLINE bool is_in_place(const known_frame *frame)
{
	return known_frame_pc_now(frame) == frame->pc;
}

/*
 * The innermost of the frames that called matched which is no longer on the stack; known[0] if all
 * are. Going outwards, each read is of a slot that the frames before have just shown to be live.
 */
static ALWAYS_INLINE known_frame *first_changed(thread_unwinder *unwinder, known_frame *matched)
{
	known_frame *frame = matched - 1;
	if (matched->callers_need_fp)
		while (frame > unwinder->known && is_in_place(frame) &&
		       *frame->fp_slot == frame->fp)
			frame--;
	else
		while (frame > unwinder->known && is_in_place(frame))
			frame--;
	return frame;
}

static bool has_frame_pointer(const thread_unwinder *unwinder, const fresh_frame *frame)
{
	return range_holds(unwinder->stack, frame->sp) && frame->fp >= frame->sp &&
	       frame->fp % 8 == 0 &&
	       frame->fp <= unwinder->stack.end - FRAME_RECORD_WORDS * sizeof(uintptr_t);
}

/*
 * A guessed frame may have ended above its record, so its caller's sp is only a lower bound. If the
 * caller has a record too, the step from it goes by that.
 */
static unwind_rule rule_after_guess(const thread_unwinder *unwinder, const fresh_frame *frame)
{
	size_t words = rule_fp_words(frame->rule);
	if (!words || words >= RULE_CFA_LIMIT || frame->rule & RULE_FROM_FP ||
	    !has_frame_pointer(unwinder, frame))
		return frame->rule;
	return rule_by_frame_record(words) | (frame->rule & (RULE_OWN | RULE_ALIASED));
}

/* Gives the registers the values that they have in the caller. */
static ALWAYS_INLINE void step_to(uintptr_t cfa, unwind_rule rule, uintptr_t *sp, uintptr_t *pc,
				  uintptr_t *fp)
{
	const uintptr_t *slots = (const uintptr_t *)cfa;
	/* Read whether or not it is wanted: a branch here would be wrong for every other frame. */
	uintptr_t saved_fp = *(slots - larger(rule_fp_words(rule), 1));
	*fp = rule_fp_words(rule) ? saved_fp : *fp;
	*pc = return_address_strip(*(slots - rule_return_words(rule)));
	*sp = cfa;
}

static ALWAYS_INLINE bool is_plausible_cfa(uintptr_t cfa, unwind_rule rule, uintptr_t sp,
					   uintptr_t limit)
{
	return cfa > sp + (rule_return_words(rule) - 1) * 8 && cfa <= limit;
}

uintptr_t unwind_skip(const thread_unwinder *unwinder, const call_site *caller,
		      address_range through, address_range until)
{
	uintptr_t sp = caller->sp, pc = caller->pc, fp = caller->frame_pointer;
	_Atomic uint64_t *rules = unwind_rules.entries;
	if (UNLIKELY(!range_holds(unwinder->stack, sp) || unwind_rules.is_off))
		return 0;
	for (size_t left = SKIP_LIMIT; !range_holds(until, pc); left--) {
		if (UNLIKELY(!range_holds(through, pc) || !left || !may_be_instruction(pc)))
			return 0;
		unwind_rule rule = unwind_rule_in(rules, pc);
		uintptr_t cfa = (rule & RULE_FROM_FP ? fp : sp) + rule_cfa_words(rule) * 8;
		if (UNLIKELY(rule & (RULE_OUTERMOST | RULE_NO_DATA | RULE_COMPLEX | RULE_ALIASED) ||
			     !is_plausible_cfa(cfa, rule, sp, unwinder->stack.end)))
			return 0;
		step_to(cfa, rule, &sp, &pc, &fp);
	}
	return sp;
}

static ALWAYS_INLINE uint64_t unwind_by_rules(thread_unwinder *unwinder, const call_site *caller)
{
	uintptr_t sp = caller->sp, pc = caller->pc, fp = caller->frame_pointer;
	uintptr_t limit = range_holds(unwinder->stack, sp) ? unwinder->stack.end : UINTPTR_MAX;
	_Atomic uint64_t *rules = unwind_rules.entries;
	known_frame *known = unwinder->innermost;
	fresh_frame *fresh = unwinder->fresh, *after_guess = NULL;
	const fresh_frame *last = fresh + STACK_DEPTH_LIMIT;
	if (UNLIKELY(sp <= unwinder->deep_sp) && limit != UINTPTR_MAX)
		last = fresh + unwind_cut_depth();

	for (;;) {
		while (known->sp < sp)
			known--;
		if (known->sp == sp && known->pc == pc && (!known->needs_fp || known->fp == fp)) {
			known_frame *changed = first_changed(unwinder, known);
			if (changed == unwinder->known &&
			    known - unwinder->known + (fresh - unwinder->fresh) <=
				    STACK_DEPTH_LIMIT)
				return remember(unwinder, known, fresh);
			known = changed - smaller(changed - unwinder->known, RETRY_DISTANCE);
		}

		unwind_rule rule = unwind_rule_in(rules, pc);
		*fresh = (fresh_frame){ sp, pc, fp, rule };
		if (UNLIKELY(fresh == last))
			return key_of_cut(unwinder, last - unwinder->fresh);
		if (!ARCH_PUSHES_RETURN_ADDRESS && UNLIKELY(fresh == after_guess))
			rule = fresh->rule = rule_after_guess(unwinder, fresh);
		uintptr_t cfa = sp + rule_cfa_words(rule) * 8;
		if (UNLIKELY(rule &
			     (RULE_FROM_FP | RULE_OUTERMOST | RULE_NO_DATA | RULE_COMPLEX))) {
			/* libgcc cannot check a guess. */
			if (rule & RULE_COMPLEX && !after_guess)
				return key_of_uncached(unwinder,
						       unwind_by_libgcc(unwinder, caller));
			if (rule & RULE_NO_DATA && has_frame_pointer(unwinder, fresh)) {
				rule = fresh->rule |= rule_by_frame_record(FRAME_RECORD_WORDS);
				after_guess = fresh + 1;
			} else if (!(rule & RULE_FROM_FP)) {
				const fresh_frame *end = rule & RULE_NO_DATA && fresh != after_guess
								 ? goroutine_add_frames(fresh, last)
								 : NULL;
				if (end)
					return key_of_uncached(
						unwinder, unwind_intern_fresh(
								  unwinder, end - unwinder->fresh));
				/*
				 * A guess that leads to no known code and no further frame was
				 * wrong.
				 */
				fresh += !(rule & RULE_NO_DATA && fresh == after_guess);
				break;
			}
			cfa = fp + rule_cfa_words(rule) * 8;
			/*
			 * Only code that switches stacks on purpose leads from another stack to a
			 * lower one.
			 */
			if (cfa <= sp && limit == UINTPTR_MAX)
				return key_of_uncached(unwinder,
						       unwind_by_libgcc(unwinder, caller));
		}
		fresh++;
		if (UNLIKELY(!is_plausible_cfa(cfa, rule, sp, limit)))
			break;

		step_to(cfa, rule, &sp, &pc, &fp);
		if (UNLIKELY(pc - (1 << 16) >= (UINT64_C(1) << ADDRESS_BITS) - (1 << 16) ||
			     !may_be_instruction(pc)))
			break;
	}
	return remember(unwinder, unwinder->known, fresh);
}

static NEVER_INLINE uint64_t unwind_afresh(thread_unwinder *unwinder, const call_site *caller)
{
	unwinder->innermost = unwinder->interned = unwinder->known;
	unwind_by_rules(unwinder, caller);
	return key_of_uncached(unwinder, unwind_node(unwinder));
}

uint64_t unwind_key(thread_unwinder *unwinder, const call_site *caller)
{
	if (UNLIKELY(unwind_rules.is_off))
		return unwind_afresh(unwinder, caller);
	return unwind_by_rules(unwinder, caller);
}
