#include "ledger/profile.h"

#include "base/intern.h"
#include "ledger/build.h"
#include "ledger/classification_cache.h"
#include "ledger/dimension.h"

struct profile {
	run *run;
	symbols_options symbol_options;
	symbols *table;
	symbol *symbols;
	owners *owners;
	bucket_facts **facts;    /* By bucket; NULL until asked for. */
	GHashTable *type_names;  /* From a bucket's mangled_type pointer to an interned name. */
	GHashTable *verdicts[2]; /* For each feed, from a policy to its verdicts. */
	bool lacks_buckets;      /* And has said so. */
};

void profile_free(profile *opened)
{
	for (size_t feed = 0; feed < G_N_ELEMENTS(opened->verdicts); feed++)
		g_hash_table_unref(opened->verdicts[feed]);
	g_hash_table_unref(opened->type_names);
	for (size_t i = 0; opened->facts && i < opened->run->buckets->all->len; i++)
		g_free(opened->facts[i]);
	g_free(opened->facts);
	g_clear_pointer(&opened->owners, owners_free);
	g_free(opened->symbols);
	g_clear_pointer(&opened->table, symbols_free);
	g_clear_pointer(&opened->run, run_free);
	g_free(opened);
}

static bool load(profile *opened, const char *path, const profile_options *options, GError **error)
{
	opened->run = run_open(path, &options->choice, error);
	if (!opened->run || (options->with_history && !run_load_history(opened->run, error)))
		return false;
	opened->facts = g_new0(bucket_facts *, opened->run->buckets->all->len);

	const GArray *addresses = opened->run->buckets->addresses;
	opened->symbol_options = options->symbols;
	opened->table = symbols_new(&opened->run->code, &opened->symbol_options);
	opened->symbols = g_new0(symbol, addresses->len);
	if (!symbols_resolve(opened->table, (const uint64_t *)addresses->data, addresses->len,
			     options->detail, opened->symbols, error))
		return false;
	opened->owners = owners_new(options->wrappers_path, opened->symbols, addresses->len, error);
	return opened->owners != NULL;
}

profile *profile_open(const char *path, const profile_options *options, GError **error)
{
	profile *opened = g_new0(profile, 1);
	opened->type_names = g_hash_table_new(NULL, NULL);
	for (size_t feed = 0; feed < G_N_ELEMENTS(opened->verdicts); feed++)
		opened->verdicts[feed] =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)verdicts_free);
	if (!load(opened, path, options, error))
		g_clear_pointer(&opened, profile_free);
	return opened;
}

const run *profile_run(const profile *opened)
{
	return opened->run;
}

const symbol *profile_symbols(const profile *opened, size_t *count)
{
	*count = opened->run->buckets->addresses->len;
	return opened->symbols;
}

call_stack profile_stack(const profile *opened, uint32_t index)
{
	if (index >= BUCKET_MISSING)
		return (call_stack){ .symbols = opened->symbols };
	const bucket *stack = buckets_get(opened->run->buckets, index);
	return (call_stack){ opened->symbols, buckets_stack(opened->run->buckets, stack),
			     stack->depth };
}

static void describe_owner(bucket_facts *facts)
{
	const source_frame *frame = facts->owner.frame;
	facts->function = intern(frame->function);
	facts->module = intern(facts->owner.address->module);
	if (frame->source && frame->line) {
		g_autofree char *source = g_strdup_printf("%s:%u", frame->source, frame->line);
		facts->source = intern(source);
	} else {
		facts->source = intern(frame->source);
	}
}

const bucket_facts *profile_facts(profile *opened, uint32_t index)
{
	static const bucket_facts none;
	if (index >= BUCKET_MISSING)
		return &none;
	if (opened->facts[index])
		return opened->facts[index];

	bucket_facts *facts = opened->facts[index] = g_new0(bucket_facts, 1);
	call_stack stack = profile_stack(opened, index);
	facts->owner = owners_find(opened->owners, stack.frames, stack.depth);
	if (facts->owner.address)
		describe_owner(facts);

	const run *files = opened->run;
	bucket_tags tags = names_bucket_tags(files->names, buckets_get(files->buckets, index)->id);
	g_autofree char *context_path = names_context_path(files->names, tags.context);
	facts->thread = intern(tags.thread);
	facts->context = intern(context_path);
	facts->pool = intern(tags.pool);
	return facts;
}

static const char *type_name(profile *opened, uint32_t index)
{
	const char *mangled = buckets_get(opened->run->buckets, index)->mangled_type;
	const char *name = g_hash_table_lookup(opened->type_names, mangled);
	if (!name) {
		g_autofree char *readable = symbols_type_name(mangled);
		name = intern(readable);
		g_hash_table_insert(opened->type_names, (char *)mangled, (char *)name);
	}
	return name;
}

classifier_subject profile_subject(profile *opened, const ledger_entry *entry, const policy *rules)
{
	call_stack stack = profile_stack(opened, entry->bucket);
	classifier_subject subject = {
		.allocator = KINDS_BLOCKS & KINDS(entry->kind) ? ALLOCATOR_MALLOC
			     : entry->bucket != BUCKET_NONE    ? ALLOCATOR_MMAP
							       : ALLOCATOR_UNHOOKED,
		.kind = entry->kind,
		.frames = stack.frames,
		.depth = stack.depth,
		.typeinfo = ledger_entry_has_stack(entry) ? type_name(opened, entry->bucket) : NULL,
		.mapped_path = entry->mapped_path,
		.mapped_permission = entry->mapped_permission,
	};
	if (!policy_is_classic(rules)) {
		subject.function = dimension_value(DIMENSION_FUNCTION, opened, entry);
		subject.source = dimension_value(DIMENSION_SOURCE, opened, entry);
		subject.module = dimension_value(DIMENSION_MODULE, opened, entry);
		subject.thread = dimension_value(DIMENSION_THREAD, opened, entry);
		subject.context = dimension_value(DIMENSION_CONTEXT, opened, entry);
		subject.pool = dimension_value(DIMENSION_POOL, opened, entry);
	}
	return subject;
}

dump *profile_load_dump(profile *opened, size_t dump_index, GError **error)
{
	dump *loaded = run_load_dump(opened->run, dump_index, error);
	/* Chromium left small buckets out. dmprof leaves out none, so a file has lost lines. */
	for (size_t i = 0;
	     loaded && loaded->meta.format && !opened->lacks_buckets && i < loaded->rows->len;
	     i++) {
		uint64_t id = g_array_index(loaded->rows, dump_row, i).bucket_id;
		opened->lacks_buckets = buckets_find(opened->run->buckets, id) == INDEX_NONE;
		if (opened->lacks_buckets)
			g_warning("%s: bucket %" G_GUINT64_FORMAT
				  " is in no .buckets file; one is cut or missing",
				  loaded->path, id);
	}
	return loaded;
}

ledger *profile_build_ledger(profile *opened, const dump *loaded, classifier_feed feed)
{
	ledger *book = ledger_new(opened, loaded, feed);
	if (feed == FEED_CLASSIC_ROWS)
		build_classic_rows(book);
	else if (loaded->has_regions)
		build_from_regions(book);
	else
		build_from_rows(book);
	return book;
}

bool profile_classify(profile *opened, ledger *book, const policy *rules, GError **error)
{
	verdicts *known = g_hash_table_lookup(opened->verdicts[book->feed], rules);
	if (!known) {
		known = verdicts_new(opened, rules, book->feed);
		g_hash_table_insert(opened->verdicts[book->feed], (policy *)rules, known);
	}
	return verdicts_apply(known, book, error);
}

ledger *profile_ledger(profile *opened, size_t dump_index, const policy *rules, GError **error)
{
	dump *loaded = profile_load_dump(opened, dump_index, error);
	if (!loaded)
		return NULL;
	g_autoptr(ledger) book = profile_build_ledger(opened, loaded, FEED_LEDGER);
	book->owned_dump = loaded;
	if (rules && !profile_classify(opened, book, rules, error))
		return NULL;
	return g_steal_pointer(&book);
}
