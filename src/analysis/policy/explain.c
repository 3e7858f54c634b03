#include "analysis/policy/explain.h"

#include "base/error.h"
#include "base/nearest.h"
#include "ledger/component.h"
#include "policy/literals.h"

/* One entry, on which rules are tried one at a time. */
typedef struct {
	classifier_subject subject;
	GArray *frames;
	pattern_matcher *matcher;
} trial;

static void explanation_free(void *element)
{
	explanation *taken = element;
	g_array_unref(taken->frames);
	g_ptr_array_unref(taken->values);
	g_ptr_array_unref(taken->later_rules);
	g_free(taken);
}

static explained_frame *frame_at(const trial *tried, size_t index)
{
	return &g_array_index(tried->frames, explained_frame, index);
}

/* A copy of text as the pattern saw it, or NULL unless it matches. */
static char *match_text(const trial *tried, const rule_condition *condition, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
	return valid && pattern_test(condition->compiled, tried->matcher, valid, strlen(valid)) ==
				       MATCH_YES
		       ? g_steal_pointer(&valid)
		       : NULL;
}

static char *match_any_frame(const trial *tried, const rule_condition *condition, unsigned mark)
{
	for (size_t i = 0; i < tried->frames->len; i++) {
		explained_frame *step = frame_at(tried, i);
		char *value =
			match_text(tried, condition,
				   condition->key == KEY_ANY_FUNCTION ? step->frame->function
				   : condition->key == KEY_ANY_SOURCE ? step->frame->source
								      : step->address->module);
		if (value) {
			step->matched_keys |= mark;
			return value;
		}
	}
	return NULL;
}

/* A frame's part in the joined stack, or NULL for an inlined one. */
static const char *joined_name(const explained_frame *step, rule_key key)
{
	if (step->frame != &step->address->frames[step->address->frame_count - 1])
		return NULL;
	const char *source = step->frame->source ? step->frame->source : "??";
	return key == KEY_STACKSOURCEFILE ? source : step->address->name;
}

static bool holds_any(const char *name, const GPtrArray *literals)
{
	g_autofree char *padded = g_strconcat(" ", name, " ", NULL);
	for (size_t i = 0; i < literals->len; i++)
		if (strcasestr(padded, literals->pdata[i]))
			return true;
	return false;
}

/* A pattern for the whole stack rests on the frames that hold the text that it requires. */
static char *match_joined(const trial *tried, const rule_condition *condition, unsigned mark)
{
	g_autoptr(GString) joined = g_string_new(NULL);
	for (size_t i = 0; i < tried->frames->len; i++) {
		const char *name = joined_name(frame_at(tried, i), condition->key);
		if (name)
			g_string_append_printf(joined, "%s%s", joined->len ? " " : "", name);
	}

	g_autoptr(GPtrArray) clauses = literals_required(pattern_expression(condition->compiled));
	for (size_t clause = 0; clause < clauses->len; clause++) {
		for (size_t i = 0; i < tried->frames->len; i++) {
			const char *name = joined_name(frame_at(tried, i), condition->key);
			if (name && holds_any(name, clauses->pdata[clause])) {
				frame_at(tried, i)->matched_keys |= mark;
				break;
			}
		}
	}
	return match_text(tried, condition, joined->str);
}

/* mark is added to the matched_keys of the frames that the match rests on. */
static char *match_condition(const trial *tried, const rule_condition *condition, unsigned mark)
{
	rule_key key = condition->key;
	if (rule_key_is_joined(key))
		return match_joined(tried, condition, mark);
	if (key >= KEY_ANY_FUNCTION)
		return match_any_frame(tried, condition, mark);
	for (size_t i = 0; key >= KEY_FUNCTION && key <= KEY_MODULE && i < tried->frames->len; i++)
		if (frame_at(tried, i)->is_owner)
			frame_at(tried, i)->matched_keys |= mark;
	return match_text(tried, condition, classifier_subject_value(&tried->subject, key));
}

static bool rule_matches(const trial *tried, const policy_rule *rule)
{
	if (!rule_can_match(rule) || !(rule->allocators & 1U << tried->subject.allocator))
		return false;
	for (uint32_t i = 0; i < rule->condition_count; i++) {
		g_autofree char *value = match_condition(tried, &rule->conditions[i], 0);
		if (!value)
			return false;
	}
	return true;
}

static void list_frames(GArray *frames, call_stack stack, owner_frame owner, const char *function)
{
	for (uint32_t depth = 0; depth < stack.depth; depth++) {
		const symbol *address = call_stack_symbol(stack, depth);
		for (uint32_t i = 0; i < address->frame_count; i++) {
			const source_frame *frame = &address->frames[i];
			explained_frame step = {
				.frame = frame,
				.address = address,
				.is_asked = g_str_equal(frame->function, function),
				.is_owner = depth == owner.depth && frame == owner.frame,
			};
			g_array_append_val(frames, step);
		}
	}
}

static void explain_largest(explanation *taken, run_profile *profile, const policy *rules,
			    const char *function)
{
	const ledger_entry *entry = taken->largest;
	owner_frame owner = profile_facts(profile, entry->bucket)->owner;
	list_frames(taken->frames, profile_stack(profile, entry->bucket), owner, function);
	if (!taken->rule)
		return;

	g_autoptr(pattern_matcher) matcher = pattern_matcher_new();
	trial tried = { profile_subject(profile, entry, rules), taken->frames, matcher };
	tried.subject.source = owner.frame ? owner.frame->source : NULL;
	for (uint32_t i = 0; i < taken->rule->condition_count; i++) {
		const rule_condition *condition = &taken->rule->conditions[i];
		g_ptr_array_add(taken->values,
				match_condition(&tried, condition, 1U << condition->key));
	}
	for (uint32_t i = entry->verdict.rule + 1; i < policy_rule_count(rules); i++)
		if (rule_matches(&tried, policy_rule_at(rules, i)))
			g_ptr_array_add(taken->later_rules,
					(policy_rule *)policy_rule_at(rules, i));
}

static explanation *explanation_for(GPtrArray *all, const ledger_entry *entry, const policy *rules)
{
	const char *component = component_of(entry, rules, &component_by_kind);
	const policy_rule *rule = entry->verdict.rule == RULE_NONE
					  ? NULL
					  : policy_rule_at(rules, entry->verdict.rule);
	for (size_t i = 0; i < all->len; i++) {
		explanation *taken = all->pdata[i];
		if (taken->component == component && taken->rule == rule)
			return taken;
	}
	explanation *added = g_new(explanation, 1);
	*added = (explanation){ .component = component,
				.rule = rule,
				.largest = entry,
				.frames = g_array_new(FALSE, FALSE, sizeof(explained_frame)),
				.values = g_ptr_array_new_with_free_func(g_free),
				.later_rules = g_ptr_array_new() };
	g_ptr_array_add(all, added);
	return added;
}

static int compare_explanations(const void *a, const void *b)
{
	const explanation *left = *(explanation *const *)a, *right = *(explanation *const *)b;
	return (left->resident_bytes < right->resident_bytes) -
	       (left->resident_bytes > right->resident_bytes);
}

static void fail_absent(const memory_ledger *ledger, const char *function, GError **error)
{
	size_t symbol_count;
	const symbol *all = profile_symbols(ledger->profile, &symbol_count);
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < symbol_count; i++)
		for (uint32_t k = 0; k < all[i].frame_count; k++)
			g_hash_table_add(known, (char *)all[i].frames[k].function);
	if (g_hash_table_contains(known, function)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: \"%s\" holds no memory in this dump; try another with --at",
			    ledger->dump->path, function);
		return;
	}

	unsigned count;
	g_autofree void **names = g_hash_table_get_keys_as_array(known, &count);
	g_autofree const char **nearest = nearest_names(function, (const char **)names, count);
	g_autofree char *list = g_strjoinv(", ", (char **)nearest);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: no stack has a function \"%s\"; %s%s",
		    profile_run(ledger->profile)->code.prefix, function,
		    *list ? "the nearest names are " : "see dmprof summary --by function", list);
}

GPtrArray *policy_explain(const memory_ledger *ledger, const policy *rules, const char *function,
			  GError **error)
{
	size_t symbol_count;
	const symbol *addresses = profile_symbols(ledger->profile, &symbol_count);
	g_autofree bool *is_asked = g_new0(bool, symbol_count);
	for (size_t i = 0; i < symbol_count; i++)
		for (uint32_t k = 0; k < addresses[i].frame_count; k++)
			is_asked[i] |= g_str_equal(addresses[i].frames[k].function, function);

	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(explanation_free);
	g_auto(index_map) counted = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		call_stack stack = profile_stack(ledger->profile, entry->bucket);
		uint32_t depth = 0;
		while (depth < stack.depth && !is_asked[stack.frames[depth]])
			depth++;
		if (depth == stack.depth)
			continue;

		explanation *taken = explanation_for(all, entry, rules);
		taken->resident_bytes += entry->resident_bytes;
		if (entry->resident_bytes > taken->largest->resident_bytes)
			taken->largest = entry;
		unsigned place = 0;
		g_ptr_array_find(all, taken, &place);
		uint64_t key = (uint64_t)place << 32 | entry->bucket;
		taken->stack_count += index_map_get(&counted, key) == INDEX_NONE;
		index_map_set(&counted, key, 0);
	}
	if (all->len == 0) {
		fail_absent(ledger, function, error);
		return NULL;
	}

	g_ptr_array_sort(all, compare_explanations);
	for (size_t i = 0; i < all->len; i++)
		explain_largest(all->pdata[i], ledger->profile, rules, function);
	return g_steal_pointer(&all);
}
