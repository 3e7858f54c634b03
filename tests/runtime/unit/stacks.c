/* The stack tree, the buckets and a thread's cache of them. */
#include "format/format.h"
#include "runtime/track/buckets.h"
#include "runtime_unit.h"

enum {
	STACKS = 4096,
	DEPTH = 4
};

static uint32_t found[THREADS][STACKS];

static uint64_t frame_of(size_t stack, size_t level)
{
	return 0x400000 + 16 * (stack >> 3 * level & 7);
}

static void intern_stacks(size_t index)
{
	for (size_t stack = 0; stack < STACKS; stack++) {
		uint32_t node = NODE_ROOT;
		for (size_t level = 0; level < DEPTH; level++)
			node = node_child(node, frame_of(stack, level));
		found[index][stack] = bucket_of(node, (bucket_tag){ .context = stack % 2 });
	}
}

START_TEST(threads_agree_on_stacks_and_buckets)
{
	ck_assert(stack_tree_start() && buckets_start());
	in_threads(intern_stacks);
	for (size_t i = 1; i < THREADS; i++)
		ck_assert_mem_eq(found[i], found[0], sizeof(found[0]));
	for (size_t stack = 0; stack < STACKS; stack++) {
		const bucket_record *record = bucket_at(found[0][stack]);
		expect(found[0][stack] > FORMAT_BUCKET_PROFILER &&
		       record->tag.context == stack % 2);
		uint32_t node = record->node;
		for (size_t level = DEPTH; level-- > 0; node = node_at(node)->parent)
			expect(node_at(node)->address == frame_of(stack, level));
		expect(node == NODE_ROOT);
	}
}
END_TEST

START_TEST(each_tag_has_its_own_bucket)
{
	ck_assert(stack_tree_start() && buckets_start());
	uint32_t node = node_child(NODE_ROOT, 0x400000), last = 0;
	const bucket_tag tags[] = { { .bits = 0 },
				    { .context = 1 },
				    { .pool = 1 },
				    { .rate = 1 },
				    { .type = BUCKET_MMAP } };
	for (size_t i = 0; i < COUNT_OF(tags); i++) {
		uint32_t bucket = bucket_of(node, tags[i]);
		ck_assert_uint_gt(bucket, last);
		ck_assert_uint_eq(bucket_at(bucket)->node, node);
		ck_assert_uint_eq(last = bucket_of(node, tags[i]), bucket);
	}
}
END_TEST

START_TEST(stacks_are_cut_when_memory_runs_out)
{
	ck_assert(stack_tree_start());
	arena_takes_left = 0;
	uint64_t address = 1;
	while (node_child(NODE_ROOT, address) != NODE_CUT)
		address++;
	ck_assert_uint_eq(address + NODE_CUT, 1 << TABLE_CHUNK_BITS);
	ck_assert_uint_eq(node_at(node_child(NODE_ROOT, 99))->address, 99);
}
END_TEST

static void add_to_totals(bucket_cache_entry *entry)
{
	if (!entry->bucket)
		return;
	bucket_at(entry->bucket)->blocks += entry->blocks;
	bucket_at(entry->bucket)->bytes += entry->bytes;
}

START_TEST(the_cache_loses_no_count)
{
	enum {
		BUCKETS = 3 * BUCKET_CACHE_ENTRIES,
		FIRST = FORMAT_BUCKET_PROFILER + 1
	};
	static bucket_cache cache;
	bucket_cache_prepare(&cache);
	ck_assert(stack_tree_start() && buckets_start());
	for (uint64_t i = 1; i <= BUCKETS; i++)
		bucket_of(node_child(NODE_ROOT, i), (bucket_tag){ .bits = 0 });
	/* Entries are replaced until the cache grows, and then one for having counted too many. */
	for (uint32_t i = 0; i < 50 * BUCKETS; i++)
		bucket_cache_add(&cache, FIRST + i % BUCKETS, 10);
	ck_assert_ptr_nonnull(cache.large);
	for (uint32_t i = 0; i < 100000; i++)
		bucket_cache_add(&cache, FIRST, 10);
	bucket_cache_each(&cache, add_to_totals);
	for (uint32_t i = 0; i < BUCKETS; i++) {
		const bucket_record *record = bucket_at(FIRST + i);
		expect(record->blocks == (i ? 50 : 100050) && record->bytes == 10 * record->blocks);
	}
}
END_TEST

void add_stack_tests(TCase *tests)
{
	tcase_add_test(tests, threads_agree_on_stacks_and_buckets);
	tcase_add_test(tests, each_tag_has_its_own_bucket);
	tcase_add_test(tests, stacks_are_cut_when_memory_runs_out);
	tcase_add_test(tests, the_cache_loses_no_count);
}
