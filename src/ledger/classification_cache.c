#include "ledger/classification_cache.h"

#include "base/intern.h"

/* The verdict on a bucket's row or on its slack, which nothing but the bucket decides. */
typedef struct {
	const char *component;
	uint32_t rule;
	bool is_known;
} block_verdict;

struct verdicts {
	profile *profile;
	const policy *rules;
	classifier *matcher;
	block_verdict *heap, *slack; /* By bucket. The same array if no rule looks at the kind. */
	GHashTable *regions;         /* Of ledger_entry: one for each way in which they differ. */
};

static unsigned hash_region(const void *key)
{
	const ledger_entry *entry = key;
	return entry->bucket * 31 + g_direct_hash(entry->mapped_path) +
	       g_direct_hash(entry->holder);
}

static gboolean is_same_region(const void *a, const void *b)
{
	const ledger_entry *left = a, *right = b;
	return left->kind == right->kind && left->bucket == right->bucket &&
	       left->mapped_path == right->mapped_path &&
	       left->mapped_permission == right->mapped_permission && left->holder == right->holder;
}

static bool looks_at_kind(const policy *rules)
{
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		for (uint32_t k = 0; k < rule->condition_count; k++)
			if (rule->conditions[k].key == KEY_KIND)
				return true;
	}
	return false;
}

verdicts *verdicts_new(profile *opened, const policy *rules, classifier_feed feed)
{
	size_t symbol_count, bucket_count = profile_run(opened)->buckets->all->len;
	const symbol *frames = profile_symbols(opened, &symbol_count);
	verdicts *known = g_new(verdicts, 1);
	*known = (verdicts){
		.profile = opened,
		.rules = rules,
		.matcher = classifier_new(rules, feed, frames, symbol_count),
		.heap = g_new0(block_verdict, bucket_count),
		.regions = g_hash_table_new_full(hash_region, is_same_region, g_free, NULL),
	};
	known->slack = looks_at_kind(rules) ? g_new0(block_verdict, bucket_count) : known->heap;
	return known;
}

void verdicts_free(verdicts *known)
{
	classifier_free(known->matcher);
	if (known->slack != known->heap)
		g_free(known->slack);
	g_free(known->heap);
	g_hash_table_unref(known->regions);
	g_free(known);
}

static bool classify(verdicts *known, ledger_entry *entry, GError **error)
{
	classifier_subject subject = profile_subject(known->profile, entry, known->rules);
	return classifier_apply(known->matcher, &subject, &entry->verdict, error);
}

static bool judge_blocks(verdicts *known, ledger_entry *entry, GError **error)
{
	block_verdict *kept =
		&(entry->kind == KIND_HEAP_SLACK ? known->slack : known->heap)[entry->bucket];
	if (kept->is_known) {
		entry->verdict = (classifier_verdict){ kept->component, kept->rule };
		return true;
	}
	if (!classify(known, entry, error))
		return false;
	*kept = (block_verdict){ entry->verdict.component, entry->verdict.rule, true };
	return true;
}

static bool judge_region(verdicts *known, ledger_entry *entry, GError **error)
{
	const ledger_entry *kept = g_hash_table_lookup(known->regions, entry);
	if (kept) {
		entry->verdict = kept->verdict;
		return true;
	}
	if (!classify(known, entry, error))
		return false;
	g_hash_table_add(known->regions, g_memdup2(entry, sizeof(*entry)));
	return true;
}

/* A verdict first, then the bucket if the verdict is not known, then the bucket's frames. */
__attribute__((always_inline)) static inline void
prefetch_ahead(const verdicts *known, const buckets *table, const ledger_entry *entry)
{
	const ledger_entry *far = entry + 2 * PREFETCH_DISTANCE,
			   *nearer = entry + PREFETCH_DISTANCE;
	const ledger_entry *nearest = entry + 2;
	if (ledger_entry_has_stack(far))
		__builtin_prefetch(&known->heap[far->bucket]);
	if (ledger_entry_has_stack(nearer) && !known->heap[nearer->bucket].is_known)
		__builtin_prefetch(buckets_get(table, nearer->bucket));
	if (ledger_entry_has_stack(nearest) && !known->heap[nearest->bucket].is_known)
		__builtin_prefetch(buckets_stack(table, buckets_get(table, nearest->bucket)));
}

bool verdicts_apply(verdicts *known, ledger *book, GError **error)
{
	const buckets *table = profile_run(known->profile)->buckets;
	const char *no_bucket = intern(COMPONENT_NO_BUCKET);
	for (size_t i = 0; i < book->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(book, i);
		if (i + 2 * PREFETCH_DISTANCE < book->entries->len)
			prefetch_ahead(known, table, entry);
		if (entry->bucket == BUCKET_MISSING) {
			entry->verdict = (classifier_verdict){ no_bucket, RULE_NONE };
			continue;
		}
		bool is_blocks =
			entry->bucket != BUCKET_NONE && !entry->mapped_path &&
			(book->feed == FEED_CLASSIC_ROWS || KINDS_BLOCKS & KINDS(entry->kind));
		if (!(is_blocks ? judge_blocks : judge_region)(known, entry, error))
			return false;
		if (!entry->verdict.component)
			entry->verdict.rule = RULE_NONE;
	}
	return true;
}
