/* The table, range map, slab, vector, free filter and locks. */
#include "capture/sys/vector.h"
#include "runtime/core/free_filter.h"
#include "runtime/core/lock.h"
#include "runtime/core/range_map.h"
#include "runtime/core/slab.h"
#include "runtime/core/table.h"
#include "runtime_unit.h"

#include <stdlib.h>

enum {
	ADDITIONS = 3 << TABLE_CHUNK_BITS
};

static table numbers;

static void add_numbers(size_t index)
{
	for (size_t i = 0; i < ADDITIONS; i++) {
		uint64_t *record =
			table_at(&numbers, table_add(&numbers, sizeof(*record)), sizeof(*record));
		expect(*record == 0);
		*record = index + 1;
	}
}

START_TEST(table_gives_each_thread_records_of_its_own)
{
	in_threads(add_numbers);
	ck_assert_uint_eq(table_last(&numbers), THREADS * ADDITIONS);
	size_t counts[THREADS + 1] = { 0 };
	for (uint32_t number = 1; number <= table_last(&numbers); number++)
		counts[*(uint64_t *)table_at(&numbers, number, sizeof(uint64_t))]++;
	for (size_t i = 1; i <= THREADS; i++)
		ck_assert_uint_eq(counts[i], ADDITIONS);
}
END_TEST

START_TEST(table_skips_no_number_when_memory_runs_out)
{
	arena_takes_left = 1;
	while (table_add(&numbers, 8))
		;
	ck_assert_uint_eq(table_last(&numbers), TABLE_CHUNK_MASK);
	arena_takes_left = 1;
	ck_assert_uint_eq(table_add(&numbers, 8), TABLE_CHUNK_MASK + 1);
}
END_TEST

START_TEST(range_map_agrees_with_an_array)
{
	static range_map map;
	static uint32_t model[600];
	unsigned seed = 1;
	for (uint32_t step = 1; step < 5000; step++) {
		size_t start = rand_r(&seed) % 500,
		       end = start + rand_r(&seed) % (step % 9 ? 8 : 99);
		uint32_t value = rand_r(&seed) % 3 ? step : 0;
		if (value)
			range_map_set(&map, start, end, value);
		else
			range_map_remove(&map, start, end);
		for (size_t at = start; at < end; at++)
			model[at] = value;

		for (size_t at = 0; at < COUNT_OF(model); at++) {
			const range_entry *found = range_map_after(&map, at);
			expect(!found || (found->end > at && found->start < found->end));
			expect((found && found->start <= at ? found->value : 0) == model[at]);
		}
	}
}
END_TEST

START_TEST(range_map_only_removes_without_memory)
{
	range_map map = { 0 };
	range_map_set(&map, 10, 30, 1);
	arena_takes_left = 0;
	range_map_set(&map, 20, 40, 2);
	ck_assert_uint_eq(range_map_after(&map, 0)->end, 20);
	ck_assert_ptr_null(range_map_after(&map, 20));
}
END_TEST

static slab records;

static void borrow_records(size_t index)
{
	for (int i = 0; i < 5000; i++) {
		volatile size_t *record = slab_take(&records, 2 * sizeof(size_t));
		record[1] = index;
		expect(record[1] == index);
		slab_give(&records, (void *)record);
	}
}

START_TEST(slab_reuses_records_and_never_shares_one)
{
	arena_takes_left = THREADS;
	in_threads(borrow_records);
	ck_assert_int_ge(arena_takes_left, 0);
}
END_TEST

static bool is_lower(const void *a, const void *b)
{
	return *(const uint64_t *)a < *(const uint64_t *)b;
}

START_TEST(vector_grows_and_sorts)
{
	VECTOR(uint64_t) values = { 0 };
	/* 7919 and 10007 are primes, so this is a permutation. */
	for (uint64_t i = 0; i < 10007; i++)
		expect(VECTOR_PUSH(&values, i * 7919 % 10007));
	VECTOR_SORT(&values, is_lower);
	for (uint64_t i = 0; i < 10007; i++)
		expect(values.items[i] == i);

	arena_takes_left = 0;
	while (VECTOR_PUSH(&values, 0))
		;
	ck_assert_uint_eq(values.count, values.capacity);
	ck_assert_uint_eq(values.items[10006], 10006);
}
END_TEST

START_TEST(free_filter_never_forgets_an_address)
{
	free_filter_count(0x1000, 1);
	ck_assert(free_filter_may_hold(0x1000));
	ck_assert(!free_filter_may_hold(0x1010));
	free_filter_count(0x1000, -1);
	ck_assert(!free_filter_may_hold(0x1000));

	/* These share a slot, and are more than it can count. */
	for (uintptr_t i = 0; i < 300; i++)
		free_filter_count(i << 20, 1);
	for (uintptr_t i = 1; i < 300; i++) {
		free_filter_count(i << 20, -1);
		expect(free_filter_may_hold(0));
	}
}
END_TEST

static size_t guarded_count;

static void count_under_lock(size_t index)
{
	(void)index;
	for (int i = 0; i < 20000; i++) {
		LOCKED(LOCK_REGIONS);
		guarded_count++;
	}
}

START_TEST(locks_exclude_and_keep_their_order)
{
	in_threads(count_under_lock);
	ck_assert_uint_eq(guarded_count, THREADS * 20000);
	LOCKED(LOCK_REGIONS);
	ck_assert(!lock_may_take(LOCK_POOLS));
	ck_assert(!lock_may_take(LOCK_REGIONS));
	ck_assert(lock_may_take(LOCK_MODULES));
}
END_TEST

void add_container_tests(TCase *tests)
{
	tcase_add_test(tests, table_gives_each_thread_records_of_its_own);
	tcase_add_test(tests, table_skips_no_number_when_memory_runs_out);
	tcase_add_test(tests, range_map_agrees_with_an_array);
	tcase_add_test(tests, range_map_only_removes_without_memory);
	tcase_add_test(tests, slab_reuses_records_and_never_shares_one);
	tcase_add_test(tests, vector_grows_and_sorts);
	tcase_add_test(tests, free_filter_never_forgets_an_address);
	tcase_add_test(tests, locks_exclude_and_keep_their_order);
}
