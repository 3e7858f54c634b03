/* What a profile works out from a bucket's stack: its owner, its caller and its runtime's area. */
#include "base/intern.h"
#include "format/format.h"
#include "ledger/closed_heaps.h"
#include "ledger/dimension.h"
#include "ledger/profile_state.h"

void profile_forget_facts(run_profile *profile)
{
	for (size_t feed = 0; feed < G_N_ELEMENTS(profile->caches); feed++)
		g_hash_table_remove_all(profile->caches[feed]);
	g_clear_pointer(&profile->distinct_facts, g_hash_table_unref);
	g_clear_pointer(&profile->facts, g_free);
	g_clear_pointer(&profile->is_loading, g_free);
	g_clear_pointer(&profile->owners, owners_free);
	g_clear_pointer(&profile->callers, callers_free);
}

static guint hash_facts(const void *key)
{
	const bucket_facts *facts = key;
	const void *parts[] = { facts->owner.frame, facts->caller.frame, facts->thread,
				facts->context, facts->pool };
	guint hash = facts->caller.depth;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		hash = hash * 31 + g_direct_hash(parts[i]);
	return hash;
}

static bool is_same_frame(owner_frame a, owner_frame b)
{
	return a.address == b.address && a.frame == b.frame && a.depth == b.depth;
}

/* The other members follow from these. */
static gboolean facts_equal(const void *first, const void *second)
{
	const bucket_facts *a = first, *b = second;
	return is_same_frame(a->owner, b->owner) && is_same_frame(a->caller, b->caller) &&
	       a->has_own_caller == b->has_own_caller && a->was_waiting == b->was_waiting &&
	       a->area == b->area && a->thread == b->thread && a->context == b->context &&
	       a->pool == b->pool;
}

bool profile_start_facts(run_profile *profile, GError **error)
{
	const profile_options *options = &profile->options;
	profile->bucket_count = profile->run->buckets->all->len;
	profile->facts = g_new0(bucket_facts *, profile->bucket_count);
	profile->distinct_facts = g_hash_table_new_full(hash_facts, facts_equal, g_free, NULL);
	profile->owners =
		owners_new(options->wrappers_path, profile->symbols, profile->symbol_count, error);
	if (!profile->owners)
		return false;
	frame_list *hidden = options->selection ? options->selection->hide : NULL;
	owners_hide(profile->owners, hidden);
	if (!options->libraries_path && !options->own_expression)
		return true;
	profile->callers = callers_new(options->libraries_path, options->own_expression,
				       profile->symbols, profile->symbol_count, error);
	if (profile->callers)
		callers_hide(profile->callers, hidden);
	return profile->callers != NULL;
}

call_stack profile_stack(const run_profile *profile, uint32_t index)
{
	if (index >= BUCKET_MISSING)
		return (call_stack){ .symbols = profile->symbols };
	const bucket *stack = buckets_get(profile->run->buckets, index);
	return (call_stack){ profile->symbols, buckets_stack(profile->run->buckets, stack),
			     stack->depth };
}

const char *profile_frame_source(const source_frame *frame)
{
	if (!frame->source || !frame->line)
		return intern(frame->source);
	g_autofree char *source = g_strdup_printf("%s:%u", frame->source, frame->line);
	return intern(source);
}

static bool has_waiting_mark_inside(call_stack stack, owner_frame at)
{
	for (uint32_t depth = 0; at.address->is_script && depth < at.depth; depth++) {
		const symbol *frame = call_stack_symbol(stack, depth);
		if (frame->made_up && g_str_equal(frame->name, FORMAT_FRAME_WAITING))
			return true;
	}
	return false;
}

static bool is_generated(const symbol *frame, const language_runtime *runtime)
{
	return frame->is_script || !frame->module ||
	       !g_strcmp0(frame->name, runtime->jit.interpreter_stub);
}

/* The innermost frame that tells decides. A runtime calls malloc within a few frames of that. */
static const runtime_area *find_area(call_stack stack, bool is_mapping)
{
	enum {
		ALLOCATOR_DEPTH = 8
	};
	const language_runtime *runtime = runtime_of_module(call_stack_symbol(stack, 0)->module);
	uint32_t count = is_mapping ? stack.depth : runtime ? MIN(stack.depth, ALLOCATOR_DEPTH) : 0;
	const runtime_area *area = NULL;
	for (uint32_t i = 0; !area && i < count; i++) {
		runtime_call call = is_mapping ? CALL_MAPS : CALL_ALLOCATES;
		if (!is_mapping && i + 1 < stack.depth &&
		    is_generated(call_stack_symbol(stack, i + 1), runtime))
			call = CALL_ALLOCATES_FOR_SCRIPT;
		area = runtime_area_of_function(call_stack_symbol(stack, i)->name, call);
	}
	return area;
}

static void find_frames(const run_profile *profile, uint32_t index, bucket_facts *facts)
{
	call_stack stack = profile_stack(profile, index);
	facts->owner = owners_find(profile->owners, stack.frames, stack.depth);
	if (facts->owner.address)
		facts->area = find_area(stack, buckets_is_mmap(profile->run->buckets, index));
	facts->heap = facts->area && facts->area->is_heap ? facts->area : NULL;
	if (!facts->owner.address || facts->heap)
		return;
	if (profile->callers)
		facts->caller =
			callers_find(profile->callers, stack.frames, stack.depth, facts->owner);
	facts->has_own_caller = facts->caller.address != NULL;
	if (!facts->has_own_caller)
		facts->caller = facts->owner;
	facts->was_waiting = has_waiting_mark_inside(stack, facts->caller);
}

static void name_frames(bucket_facts *facts)
{
	facts->module = intern(facts->owner.address->module);
	facts->function = intern(facts->area ? facts->area->name : facts->owner.frame->function);
	facts->source = facts->area ? NULL : profile_frame_source(facts->owner.frame);
	if (facts->area && !facts->has_own_caller) {
		facts->caller_function = facts->caller_source = facts->function;
		return;
	}
	facts->caller_function = intern(facts->caller.frame->function);
	facts->caller_source = profile_frame_source(facts->caller.frame);
	if (facts->was_waiting) {
		g_autofree char *marked =
			g_strconcat(facts->caller_function, " " FORMAT_FRAME_WAITING, NULL);
		facts->caller_function = intern(marked);
	}
}

const bucket_facts *profile_facts(run_profile *profile, uint32_t index)
{
	static const bucket_facts none;
	if (index >= BUCKET_MISSING)
		return &none;
	if (profile->facts[index])
		return profile->facts[index];

	bucket_facts *facts = &(bucket_facts){ 0 };
	find_frames(profile, index, facts);

	const run *files = profile->run;
	uint64_t id = buckets_get(files->buckets, index)->id;
	if (profile->members)
		files = members_find_bucket(profile->members, index, &id);
	bucket_tags tags = names_bucket_tags(files->names, id);
	g_autofree char *context_path = names_context_path(files->names, tags.context);
	facts->thread = intern(tags.thread);
	facts->context = intern(context_path);
	facts->pool = intern(tags.pool);

	bucket_facts *kept = g_hash_table_lookup(profile->distinct_facts, facts);
	if (!kept) {
		kept = g_memdup2(facts, sizeof(*facts));
		if (kept->owner.address)
			name_frames(kept);
		g_hash_table_add(profile->distinct_facts, kept);
	}
	return profile->facts[index] = kept;
}

const runtime_area *ledger_entry_area(const memory_ledger *ledger, const ledger_entry *entry)
{
	const closed_heap *heap = entry->details->heap;
	return heap ? heap->area : profile_facts(ledger->profile, entry->bucket)->area;
}

static bool *find_loading(const run_profile *profile)
{
	g_autofree bool *loads = g_new(bool, profile->symbol_count);
	for (size_t i = 0; i < profile->symbol_count; i++) {
		const symbol *frame = &profile->symbols[i];
		/* Runs of the first release have importlib's own frames. */
		loads[i] = symbol_is_import(frame) || g_str_equal(frame->name, "_find_and_load") ||
			   g_str_equal(frame->name, "dlopen");
	}
	bool *by_bucket = g_new0(bool, profile->bucket_count);
	for (uint32_t i = 0; i < profile->bucket_count; i++) {
		call_stack stack = profile_stack(profile, i);
		for (uint32_t depth = 0; depth < stack.depth && !by_bucket[i]; depth++)
			by_bucket[i] = loads[stack.frames[depth]];
	}
	return by_bucket;
}

bool profile_is_loading(run_profile *profile, uint32_t index)
{
	if (!profile->is_loading)
		profile->is_loading = find_loading(profile);
	return index < BUCKET_MISSING && profile->is_loading[index];
}

const code_site *profile_caller_site(run_profile *profile, uint32_t index)
{
	const bucket_facts *facts = profile_facts(profile, index);
	if (facts->caller_function && !facts->caller_site)
		profile->facts[index]->caller_site = code_site_intern(
			facts->caller_function,
			facts->area && !facts->has_own_caller ? NULL : facts->caller_source);
	return facts->caller_site;
}

bool call_stack_is_cut(call_stack stack)
{
	for (uint32_t depth = 0; depth < stack.depth; depth++)
		if (call_stack_symbol(stack, depth)->made_up &&
		    g_str_equal(call_stack_symbol(stack, depth)->name, FORMAT_FRAME_CUT))
			return true;
	return false;
}

owner_frame call_stack_find_outermost(call_stack stack, owner_frame inner)
{
	for (uint32_t depth = stack.depth - 1; depth > inner.depth; depth--) {
		const symbol *address = call_stack_symbol(stack, depth);
		for (uint32_t i = address->frame_count; i-- > 0;)
			if (g_str_equal(address->frames[i].function, inner.frame->function) &&
			    g_strcmp0(address->frames[i].source, inner.frame->source) == 0)
				return (owner_frame){ address, &address->frames[i], depth };
	}
	return inner;
}

static owner_frame step_outwards(call_stack stack, owner_frame at)
{
	if (++at.frame < at.address->frames + at.address->frame_count)
		return at;
	if (++at.depth >= stack.depth)
		return (owner_frame){ 0 };
	at.address = call_stack_symbol(stack, at.depth);
	at.frame = at.address->frames;
	return at;
}

/* What lies beyond these is the same in every program. */
static bool is_start_up(const char *function)
{
	return g_str_equal(function, "main") || g_str_has_prefix(function, "__libc_start_");
}

owner_frame profile_outer_frame(run_profile *profile, uint32_t index, owner_frame at)
{
	call_stack stack = profile_stack(profile, index);
	if (!at.address->is_script && is_start_up(at.frame->function))
		return (owner_frame){ 0 };
	do
		at = step_outwards(stack, at);
	while (at.address && owners_pass_over(profile->owners, stack.frames, stack.depth, at));
	return at;
}

owner_frame profile_next_caller(run_profile *profile, uint32_t index, owner_frame at)
{
	call_stack stack = profile_stack(profile, index);
	bool keeps_to_own = profile_facts(profile, index)->has_own_caller;
	do {
		at = profile_outer_frame(profile, index, at);
		if (keeps_to_own)
			at = callers_find(profile->callers, stack.frames, stack.depth, at);
	} while (at.address && !at.address->named);
	return at;
}

static const char *type_name(run_profile *profile, uint32_t index)
{
	const char *mangled = buckets_get(profile->run->buckets, index)->mangled_type;
	const char *name = g_hash_table_lookup(profile->type_names, mangled);
	if (!name) {
		g_autofree char *readable = symbols_type_name(mangled);
		name = intern(readable);
		g_hash_table_insert(profile->type_names, (char *)mangled, (char *)name);
	}
	return name;
}

classifier_subject profile_subject(run_profile *profile, const ledger_entry *entry,
				   const policy *rules)
{
	call_stack stack = profile_stack(profile, entry->bucket);
	classifier_subject subject = {
		.allocator = KINDS_BLOCKS & KINDS(entry->kind) ? ALLOCATOR_MALLOC
			     : entry->bucket != BUCKET_NONE ||
					     (entry->details->heap && entry->kind == KIND_MMAP)
				     ? ALLOCATOR_MMAP
				     : ALLOCATOR_UNHOOKED,
		.kind = entry->kind,
		.frames = stack.frames,
		.depth = stack.depth,
		.typeinfo =
			ledger_entry_has_stack(entry) ? type_name(profile, entry->bucket) : NULL,
		.mapped_path = entry->details->mapped_path,
		.mapped_permission = entry->details->mapped_permission,
	};
	if (!policy_is_classic(rules)) {
		/* These two keys describe the owner frame even in a runtime's area. */
		const bucket_facts *facts = profile_facts(profile, entry->bucket);
		const source_frame *caller =
			profile_facts(profile, ledger_entry_calling_bucket(entry))->caller.frame;
		subject.function = facts->area
					   ? intern(facts->owner.frame->function)
					   : dimension_value(DIMENSION_FUNCTION, profile, entry);
		subject.source = facts->area ? profile_frame_source(facts->owner.frame)
					     : dimension_value(DIMENSION_SOURCE, profile, entry);
		subject.caller = dimension_value(DIMENSION_CALLER, profile, entry);
		subject.caller_path = caller ? caller->source : NULL;
		subject.module = dimension_value(DIMENSION_MODULE, profile, entry);
		subject.thread = dimension_value(DIMENSION_THREAD, profile, entry);
		subject.context = dimension_value(DIMENSION_CONTEXT, profile, entry);
		subject.pool = dimension_value(DIMENSION_POOL, profile, entry);
		subject.holder = dimension_value(DIMENSION_HOLDER, profile, entry);
		subject.type = dimension_value(DIMENSION_TYPE, profile, entry);
		subject.path = dimension_value(DIMENSION_PATH, profile, entry);
		subject.process = dimension_value(DIMENSION_PROCESS, profile, entry);
	}
	return subject;
}
