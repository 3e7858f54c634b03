#include "report/live/scope.h"

#include "base/intern.h"

/* A stack's name is the number of its innermost node in the tree. */
typedef struct {
	const char *name;
	source_frame owner,
		caller; /* Their functions are from intern(), or NULL if there is none. */
} known_stack;

void scope_set_profile(live_scope *scope, const run_profile *profile)
{
	g_clear_pointer(&scope->tree, stack_tree_free);
	g_clear_pointer(&scope->stacks, g_hash_table_unref);
	if (scope_shows_stacks(scope))
		scope_shown(scope)->selected = NULL;
	if (!profile)
		return;
	scope->tree = stack_tree_new(profile, TREE_BY_LINE, 0);
	scope->stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

bool scope_is_inside(const live_scope *scope, dimension by)
{
	for (size_t i = 0; i < scope->depth; i++)
		if (scope->levels[i].by == by)
			return true;
	return false;
}

void scope_open(live_scope *scope, const char *name, const nesting *preferred)
{
	scope_shown(scope)->opened = scope_shown(scope)->selected = name;
	scope->depth++;
	for (size_t i = 1; i < preferred->count; i++)
		if (!scope_is_inside(scope, preferred->by[i])) {
			*scope_shown(scope) = (scope_level){ .by = preferred->by[i] };
			return;
		}
	bool is_in_code = scope_is_inside(scope, DIMENSION_FUNCTION) ||
			  scope_is_inside(scope, DIMENSION_SOURCE) ||
			  scope_is_inside(scope, DIMENSION_CALLER) ||
			  scope_is_inside(scope, DIMENSION_CALLER_SOURCE);
	*scope_shown(scope) =
		(scope_level){ .by = is_in_code ? DIMENSION_STACK : DIMENSION_FUNCTION };
}

static source_frame lasting_frame(const source_frame *frame)
{
	return frame ? (source_frame){ intern(frame->function), NULL, frame->line }
		     : (source_frame){ 0 };
}

static const char *name_stack(void *data, dimension by G_GNUC_UNUSED, const memory_ledger *ledger,
			      const ledger_entry *entry)
{
	live_scope *scope = data;
	uint32_t node = stack_tree_place(scope->tree, TREE_ROOT, entry);
	known_stack *known = g_hash_table_lookup(scope->stacks, GUINT_TO_POINTER(node));
	if (!known) {
		const bucket_facts *facts = profile_facts(ledger->profile, entry->bucket);
		g_autofree char *name = g_strdup_printf("%u", node);
		known = g_new(known_stack, 1);
		*known = (known_stack){ intern(name), lasting_frame(facts->owner.frame),
					lasting_frame(facts->has_own_caller ? facts->caller.frame
									    : NULL) };
		g_hash_table_insert(scope->stacks, GUINT_TO_POINTER(node), known);
	}
	return known->name;
}

static query query_inside(live_scope *scope, size_t depth, dimension by, value_id value)
{
	query asked = { value,
			NESTING(by),
			.is_selective = true,
			.has_lasting_names = true,
			.callers = CALLERS_BY_LINE,
			.label = by == DIMENSION_STACK ? name_stack : NULL,
			.data = scope };
	for (size_t i = 0; i < depth; i++)
		asked.where.all[asked.where.count++] =
			(query_condition){ scope->levels[i].by, scope->levels[i].opened };
	return asked;
}

query scope_query(live_scope *scope, value_id value)
{
	return query_inside(scope, scope->depth, scope_shown(scope)->by, value);
}

static bool is_frame(const tree_frame *frame, source_frame wanted)
{
	return frame->name == wanted.function && frame->line == wanted.line;
}

GArray *scope_stack_frames(const live_scope *scope, const char *name)
{
	uint32_t node = g_ascii_strtoull(name, NULL, 10);
	const known_stack *known = g_hash_table_lookup(scope->stacks, GUINT_TO_POINTER(node));
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(scope_frame));
	bool is_wrapper = known->owner.function != NULL, has_caller = false;
	for (; node != TREE_ROOT; node = stack_tree_node(scope->tree, node)->parent) {
		const tree_frame *frame = stack_tree_frame(scope->tree, node);
		is_wrapper &= !is_frame(frame, known->owner);
		scope_frame shown = { *frame, is_wrapper,
				      !is_wrapper && !has_caller &&
					      is_frame(frame, known->caller) };
		has_caller |= shown.is_caller;
		g_array_append_val(frames, shown);
	}
	return frames;
}

size_t scope_find_owner(const GArray *frames)
{
	size_t owner = 0;
	while (owner + 1 < frames->len && g_array_index(frames, scope_frame, owner).is_wrapper)
		owner++;
	return owner;
}

size_t scope_find_caller(const GArray *frames)
{
	for (size_t i = 0; i < frames->len; i++)
		if (g_array_index(frames, scope_frame, i).is_caller)
			return i;
	return scope_find_owner(frames);
}

group *scope_group_stacks(live_scope *scope, const memory_ledger *ledger, const char *name)
{
	query asked = query_inside(scope, scope->depth, DIMENSION_STACK, ledger->value);
	asked.where.all[asked.where.count++] = (query_condition){ scope_shown(scope)->by, name };
	return query_group(ledger, &asked);
}
