#include "ledger/profile.h"

#include "base/error.h"
#include "base/intern.h"
#include "format/format.h"
#include "ledger/build.h"
#include "ledger/classification_cache.h"
#include "ledger/closed_heaps.h"
#include "ledger/dimension.h"
#include "ledger/members.h"

struct run_profile {
	run *run;
	service_members *members; /* NULL unless the run is a service's. */
	const char *label;
	bool has_all_history;    /* Since profile_load_history. */
	profile_options options; /* Its paths of lists are from intern(). */
	symbols *table;
	symbol *symbols;
	size_t symbol_count, bucket_count;
	/* These point into symbols or go by bucket, and so start afresh when a run grows. */
	owners *owners;
	callers *callers;           /* Or NULL. */
	bucket_facts **facts;       /* By bucket; NULL until asked for. */
	bool *is_loading;           /* By bucket; NULL until asked for. */
	GHashTable *distinct_facts; /* It owns them. Most stacks differ only further out. */
	GHashTable *caches[2];      /* For each feed, from a policy to its verdicts. */
	GHashTable *type_names;     /* From a bucket's mangled_type pointer to an interned name. */
	bool lacks_buckets;         /* And has said so. */
};

static void forget_facts(run_profile *profile)
{
	for (size_t feed = 0; feed < G_N_ELEMENTS(profile->caches); feed++)
		g_hash_table_remove_all(profile->caches[feed]);
	g_clear_pointer(&profile->distinct_facts, g_hash_table_unref);
	g_clear_pointer(&profile->facts, g_free);
	g_clear_pointer(&profile->is_loading, g_free);
	g_clear_pointer(&profile->owners, owners_free);
	g_clear_pointer(&profile->callers, callers_free);
}

void profile_free(run_profile *profile)
{
	forget_facts(profile);
	for (size_t feed = 0; feed < G_N_ELEMENTS(profile->caches); feed++)
		g_hash_table_unref(profile->caches[feed]);
	g_hash_table_unref(profile->type_names);
	g_free(profile->symbols);
	g_clear_pointer(&profile->table, symbols_free);
	g_clear_pointer(&profile->members, members_free);
	g_clear_pointer(&profile->run, run_free);
	g_free(profile);
}

static bool add_symbols(run_profile *profile, GError **error)
{
	const GArray *addresses = profile->run->buckets->addresses;
	size_t known = profile->symbol_count;
	if (profile->table && addresses->len == known)
		return true;
	profile->symbol_count = addresses->len;
	if (profile->members) {
		g_free(profile->symbols);
		profile->symbols = members_symbols(profile->members);
		return true;
	}
	if (!profile->table)
		profile->table = symbols_new(&profile->run->code, &profile->options.symbols);
	profile->symbols = g_renew(symbol, profile->symbols, addresses->len);
	const uint64_t *added = (const uint64_t *)addresses->data;
	return symbols_resolve(profile->table, known ? added + known : added,
			       addresses->len - known, profile->options.detail,
			       known ? profile->symbols + known : profile->symbols, error);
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

static bool start_facts(run_profile *profile, GError **error)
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

/* Reads and symbolizes whatever the run has and the profile does not have yet. */
static bool catch_up(run_profile *profile, GError **error)
{
	run *files = profile->run;
	const profile_options *options = &profile->options;
	profile->label = intern(files->choice.process->label);
	bool has_history = options->with_history || profile->has_all_history;
	size_t last = options->choice.starts_series || profile->has_all_history
			      ? files->dumps->len - 1
			      : files->chosen;
	if (profile->members ? !members_load(profile->members, has_history, error)
			     : has_history && !run_load_history(files, last, error))
		return false;
	if (profile->owners && files->buckets->all->len == profile->bucket_count)
		return true;
	forget_facts(profile);
	return add_symbols(profile, error) && start_facts(profile, error);
}

static bool load(run_profile *profile, const char *path, const profile_options *options,
		 GError **error)
{
	profile->options = *options;
	profile->options.wrappers_path = intern(options->wrappers_path);
	profile->options.libraries_path = intern(options->libraries_path);
	profile->options.own_expression = intern(options->own_expression);
	profile->options.with_history |= value_is_history(options->choice.value);
	if (!(profile->run = run_open(path, &options->choice, error)))
		return false;
	if (profile->run->choice.service)
		profile->members = members_new(profile->run, options);
	return catch_up(profile, error);
}

run_profile *profile_open(const char *path, const profile_options *options, GError **error)
{
	run_profile *profile = g_new0(run_profile, 1);
	profile->type_names = g_hash_table_new(NULL, NULL);
	for (size_t feed = 0; feed < G_N_ELEMENTS(profile->caches); feed++)
		profile->caches[feed] = g_hash_table_new_full(
			NULL, NULL, NULL, (GDestroyNotify)classification_cache_free);
	if (!load(profile, path, options, error))
		g_clear_pointer(&profile, profile_free);
	return profile;
}

run_profile *profile_open_beside(const run_profile *profile, const char *path, GError **error)
{
	profile_options options = profile->options;
	options.choice = (choice_request){ 0 };
	options.with_history = options.symbols.keep = false;
	return profile_open(path, &options, error);
}

bool profile_update(run_profile *profile, bool *has_changed, GError **error)
{
	return run_update(profile->run, has_changed, error) && catch_up(profile, error);
}

value_id profile_value(const run_profile *profile)
{
	return profile->options.choice.value;
}

const row_selection *profile_selection(const run_profile *profile)
{
	const row_selection *chosen = profile->options.selection;
	return chosen && chosen->words ? chosen : NULL;
}

bool profile_hides(const run_profile *profile, const symbol *address, const source_frame *frame)
{
	const row_selection *chosen = profile->options.selection;
	return chosen && chosen->hide && frame_list_has_frame(chosen->hide, address, frame);
}

bool profile_load_history(run_profile *profile, GError **error)
{
	profile->has_all_history = true;
	return catch_up(profile, error);
}

void profile_drop_history(run_profile *profile)
{
	profile->has_all_history = false;
	if (!profile->options.with_history)
		run_drop_history(profile->run);
}

const run *profile_run(const run_profile *profile)
{
	return profile->run;
}

const char *profile_label(const run_profile *profile)
{
	return profile->label;
}

const symbol *profile_symbols(const run_profile *profile, size_t *count)
{
	*count = profile->run->buckets->addresses->len;
	return profile->symbols;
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

dump *profile_load_dump(run_profile *profile, size_t dump_index, GError **error)
{
	dump *loaded = run_load_dump(profile->run, dump_index, error);
	/* Chromium left small buckets out. dmprof leaves out none, so a file has lost lines. */
	for (size_t i = 0;
	     loaded && loaded->meta.format && !profile->lacks_buckets && i < loaded->rows->len;
	     i++) {
		uint64_t id = g_array_index(loaded->rows, dump_row, i).bucket_id;
		profile->lacks_buckets =
			build_find_row_bucket(loaded, profile->run->buckets, id) == BUCKET_MISSING;
		if (profile->lacks_buckets)
			g_warning("%s: bucket %" G_GUINT64_FORMAT
				  " is in no .buckets file; one is cut or missing",
				  loaded->path, id);
	}
	return loaded;
}

memory_ledger *profile_build_ledger(run_profile *profile, const dump *loaded)
{
	memory_ledger *ledger = ledger_new(profile, loaded);
	if (loaded->has_regions) {
		build_from_regions(ledger, profile->run->buckets);
		closed_heaps_name(ledger);
	} else {
		build_from_rows(ledger);
	}
	return ledger;
}

bool profile_classify(memory_ledger *ledger, const policy *rules, classifier_feed feed,
		      GError **error)
{
	run_profile *profile = ledger->profile;
	classification_cache *cache = g_hash_table_lookup(profile->caches[feed], rules);
	if (!cache) {
		cache = classification_cache_new(profile, rules, feed);
		g_hash_table_insert(profile->caches[feed], (policy *)rules, cache);
	}
	return classification_cache_apply(cache, ledger, error);
}

bool profile_has_temporary(const run_profile *profile)
{
	return profile->members ? members_have_temporary(profile->members)
				: !profile->run->history->lacks_temporary;
}

/* Returns why the dump cannot give this value, or NULL. */
static const char *what_is_missing(const run_profile *profile, const dump *loaded, value_id value)
{
	const run *files = profile->run;
	if (value_is_time(value) && files->choice.service)
		return "spans and tasks belong to one process; choose it with --process";
	if (value_is_time(value) && loaded->spans->len == 0)
		return "no span or task had ended by this dump; a program marks them with dmprof.h";
	if (value_needs_sharing(value) && !(loaded->meta.has_sharing && loaded->has_regions))
		return "it does not say which pages are shared, so it has no private or proportional bytes; record it again with this dmprof, or give --value resident";
	if (value_describe(value)->needs_blocks && loaded->meta.coverage == COVERAGE_NONE &&
	    !(value == VALUE_BLOCKS && (loaded->meta.graph || loaded->meta.go.sample_bytes)))
		return "no blocks were recorded, as in a snapshot or a paused run";
	if (value_describe(value)->needs_graph && !loaded->meta.graph)
		return "it has no heap graph, so it has no duplicate or unused bytes; take one with dmprof snapshot --heap";
	if (value == VALUE_TEMPORARY && !profile_has_temporary(profile))
		return "it does not say which allocations were temporary; record it again with this dmprof, or give --value allocations";
	if (!value_is_history(value) || files->choice.service || files->history->stacks->len > 0)
		return NULL;
	if (loaded->foreign)
		return "it does not hold the bytes ever allocated; jemalloc needs prof_accum:true";
	return loaded->meta.format ? "no .stacks file of this run holds the bytes ever allocated"
				   : "Chromium's dumps do not hold the bytes ever allocated";
}

bool profile_check_value(const run_profile *profile, const dump *loaded, value_id value,
			 GError **error)
{
	const char *missing = what_is_missing(profile, loaded, value);
	if (missing)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", loaded->path, missing);
	return !missing;
}

static bool add_allocated(memory_ledger *ledger, size_t dump_index, GError **error)
{
	run_profile *profile = ledger->profile;
	return profile->members ? members_build_history(profile->members, ledger, dump_index, error)
				: build_from_history(ledger, profile->run, dump_index, error);
}

memory_ledger *profile_allocated(run_profile *profile, size_t dump_index, const dump *loaded,
				 GError **error)
{
	g_autoptr(memory_ledger) ever = ledger_new(profile, loaded);
	return add_allocated(ever, dump_index, error) ? g_steal_pointer(&ever) : NULL;
}

memory_ledger *profile_ledger(run_profile *profile, size_t dump_index, value_id value,
			      const policy *rules, GError **error)
{
	dump *loaded = profile_load_dump(profile, dump_index, error);
	if (!loaded)
		return NULL;
	g_autoptr(memory_ledger) ledger = profile->members ? ledger_new(profile, loaded)
							   : profile_build_ledger(profile, loaded);
	dump_drop_block_rows(loaded);
	ledger->owned_dump = loaded;
	ledger->dump_index = dump_index;
	ledger->value = value;
	if (!profile_check_value(profile, loaded, ledger->value, error) ||
	    (profile->members && !members_build(profile->members, ledger, dump_index, error)) ||
	    (value_is_history(ledger->value) && !add_allocated(ledger, dump_index, error)))
		return NULL;
	if (!rules && profile_selection(profile))
		rules = profile_selection(profile)->rules;
	if (rules && !profile_classify(ledger, rules, FEED_LEDGER, error))
		return NULL;
	return g_steal_pointer(&ledger);
}

memory_ledger *profile_chosen_ledger(run_profile *profile, const policy *rules, GError **error)
{
	const run *files = profile->run;
	/* A core file does not say what was resident. */
	bool takes_sizes = profile->options.choice.is_usual_value &&
			   run_dump_at(files, files->chosen)->meta.core;
	return profile_ledger(profile, files->chosen,
			      takes_sizes ? VALUE_VIRTUAL : profile_value(profile), rules, error);
}
