#include "ledger/classification_cache.h"

#include "base/intern.h"
#include "base/record_table.h"

/* The verdict on a bucket's row or on its slack, which nothing but the bucket decides. */
typedef struct {
	const char *component;
	uint64_t rule;
} block_verdict;

/* Blocks whose stacks mean nothing to the rules have the same verdict if they have the same key. */
typedef struct {
	const bucket_facts *facts;
	const char *mangled_type, *process;
	uint64_t kind;
	uint32_t number; /* Not part of the key. As in classification_cache.heap. */
} alike_blocks;

/* A copy of an entry that outlasts its ledger. */
typedef struct {
	ledger_entry entry;
	entry_details details;
} kept_region;

struct classification_cache {
	run_profile *profile;
	const policy *rules;
	classifier *matcher;
	record_table verdicts; /* Of block_verdict. */
	/* By bucket: 1 more than its number there, or 0. One array if no rule looks at the kind. */
	uint32_t *heap, *slack;
	/* Likewise for rows of mappings, in a dump that does not say where they lie. */
	uint32_t *mapped;
	record_table alike;  /* Of alike_blocks. */
	GHashTable *regions; /* Of kept_region: one for each way in which they differ. */
};

static unsigned hash_region(const void *key)
{
	const ledger_entry *entry = key;
	return ledger_entry_calling_bucket(entry) * 31 +
	       g_direct_hash(entry->details->mapped_path) +
	       g_direct_hash(entry->details->belongs_to) + g_direct_hash(entry->details->process) +
	       g_direct_hash(entry->details->holder_word) + entry->details->holder_bucket * 1021 +
	       g_direct_hash(entry->details->type) * 7 + g_direct_hash(entry->details->steps) * 13;
}

static gboolean is_same_region(const void *a, const void *b)
{
	const ledger_entry *first = a, *second = b;
	const entry_details *left = first->details, *right = second->details;
	return first->kind == second->kind && first->bucket == second->bucket &&
	       left->creator == right->creator && left->heap == right->heap &&
	       left->mapped_path == right->mapped_path &&
	       left->mapped_permission == right->mapped_permission &&
	       left->belongs_to == right->belongs_to && left->process == right->process &&
	       left->holder_word == right->holder_word &&
	       left->holder_bucket == right->holder_bucket && left->type == right->type &&
	       left->steps == right->steps;
}

classification_cache *classification_cache_new(run_profile *profile, const policy *rules,
					       classifier_feed feed)
{
	size_t symbol_count, bucket_count = profile_run(profile)->buckets->all->len;
	const symbol *frames = profile_symbols(profile, &symbol_count);
	classification_cache *cache = g_new(classification_cache, 1);
	*cache = (classification_cache){
		.profile = profile,
		.rules = rules,
		.matcher = classifier_new(rules, feed, frames, symbol_count),
		.verdicts = RECORD_TABLE_OF(block_verdict),
		.alike = record_table_new(sizeof(alike_blocks), offsetof(alike_blocks, number)),
		.heap = g_new0(uint32_t, bucket_count),
		.mapped = g_new0(uint32_t, bucket_count),
		.regions = g_hash_table_new_full(hash_region, is_same_region, g_free, NULL),
	};
	cache->slack =
		policy_has_key(rules, KEY_KIND) ? g_new0(uint32_t, bucket_count) : cache->heap;
	return cache;
}

void classification_cache_free(classification_cache *cache)
{
	classifier_free(cache->matcher);
	if (cache->slack != cache->heap)
		g_free(cache->slack);
	g_free(cache->heap);
	g_free(cache->mapped);
	record_table_clear(&cache->verdicts);
	record_table_clear(&cache->alike);
	g_hash_table_unref(cache->regions);
	g_free(cache);
}

static bool classify(classification_cache *cache, ledger_entry *entry, GError **error)
{
	classifier_subject subject = profile_subject(cache->profile, entry, cache->rules);
	return classifier_apply(cache->matcher, &subject, &entry->verdict, error);
}

/* Returns where the verdict is kept that the entry shares with other buckets', or NULL. */
static uint32_t *find_alike(classification_cache *cache, const ledger_entry *entry)
{
	call_stack stack = profile_stack(cache->profile, entry->bucket);
	if (policy_is_classic(cache->rules) || entry->details->heap ||
	    !classifier_ignores_stack(cache->matcher, stack.frames, stack.depth))
		return NULL;
	alike_blocks key = {
		profile_facts(cache->profile, entry->bucket),
		buckets_get(profile_run(cache->profile)->buckets, entry->bucket)->mangled_type,
		entry->details->process, .kind = entry->kind
	};
	uint32_t index = record_table_intern(&cache->alike, &key);
	return &g_array_index(cache->alike.all, alike_blocks, index).number;
}

static bool classify_blocks(classification_cache *cache, ledger_entry *entry, GError **error)
{
	uint32_t *number = &(entry->kind == KIND_HEAP   ? cache->heap
			     : entry->kind == KIND_MMAP ? cache->mapped
							: cache->slack)[entry->bucket];
	if (!*number) {
		uint32_t *shared = find_alike(cache, entry) ?: number;
		if (!*shared) {
			if (!classify(cache, entry, error))
				return false;
			block_verdict found = { entry->verdict.component, entry->verdict.rule };
			*shared = 1 + record_table_intern(&cache->verdicts, &found);
		}
		*number = *shared;
	}
	const block_verdict *kept = &g_array_index(cache->verdicts.all, block_verdict, *number - 1);
	entry->verdict = (classifier_verdict){ kept->component, kept->rule };
	return true;
}

static bool classify_region(classification_cache *cache, ledger_entry *entry, GError **error)
{
	const ledger_entry *kept = g_hash_table_lookup(cache->regions, entry);
	if (kept) {
		entry->verdict = kept->verdict;
		return true;
	}
	if (!classify(cache, entry, error))
		return false;
	kept_region *copy = g_new(kept_region, 1);
	*copy = (kept_region){ *entry, *entry->details };
	copy->entry.details = &copy->details;
	g_hash_table_add(cache->regions, copy);
	return true;
}

/* A verdict first, then the bucket if the verdict is not known, then the bucket's frames. */
__attribute__((always_inline)) static inline void
prefetch_ahead(const classification_cache *cache, const buckets *table, const ledger_entry *entry)
{
	const ledger_entry *far = entry + 2 * PREFETCH_DISTANCE,
			   *nearer = entry + PREFETCH_DISTANCE;
	const ledger_entry *nearest = entry + 2;
	__builtin_prefetch(far + PREFETCH_DISTANCE);
	if (ledger_entry_has_stack(far))
		__builtin_prefetch(&cache->heap[far->bucket]);
	if (ledger_entry_has_stack(nearer) && !cache->heap[nearer->bucket])
		__builtin_prefetch(buckets_get(table, nearer->bucket));
	if (ledger_entry_has_stack(nearest) && !cache->heap[nearest->bucket])
		__builtin_prefetch(buckets_stack(table, buckets_get(table, nearest->bucket)));
}

bool classification_cache_apply(classification_cache *cache, memory_ledger *ledger, GError **error)
{
	const buckets *table = profile_run(cache->profile)->buckets;
	bool looks_at_holder = policy_needs_scan(cache->rules);
	const char *no_bucket = intern(COMPONENT_NO_BUCKET);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if (i + 3 * PREFETCH_DISTANCE < ledger->entries->len)
			prefetch_ahead(cache, table, entry);
		if (entry->bucket == BUCKET_MISSING) {
			entry->verdict = (classifier_verdict){ no_bucket, RULE_NONE };
			continue;
		}
		bool is_blocks = entry->bucket != BUCKET_NONE && !entry->details->mapped_path &&
				 !(looks_at_holder && entry->details->holder_word) &&
				 KINDS_BLOCKS & KINDS(entry->kind);
		is_blocks |= entry->kind == KIND_MMAP && entry->bucket != BUCKET_NONE &&
			     entry->details == &ledger_no_details;
		if (!(is_blocks ? classify_blocks : classify_region)(cache, entry, error))
			return false;
		if (!entry->verdict.component)
			entry->verdict.rule = RULE_NONE;
	}
	return true;
}
