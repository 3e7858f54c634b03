/* Shadow memory. Tests with a loop index run with glibc's cells for 1, and with others' for 0. */
#include "runtime/track/shadow.h"
#include "runtime_unit.h"

#define BASE UINT64_C(0x7f0000000000)

static shadow_batch batch;

typedef struct {
	live_block blocks[128];
	size_t count;
} listing;

static void list_blocks(const live_block *blocks, size_t count, void *data)
{
	listing *seen = data;
	for (size_t i = 0; i < count; i++)
		seen->blocks[seen->count++] = blocks[i];
}

static listing list_all(void)
{
	listing seen = { .count = 0 };
	shadow_walk(&batch, list_blocks, &seen);
	return seen;
}

static bool is_same(const live_block *a, const live_block *b)
{
	return a->address == b->address && a->size_bytes == b->size_bytes && a->bucket == b->bucket;
}

START_TEST(blocks_of_every_size_come_back_in_address_order)
{
	static const live_block blocks[] = {
		{ 0x10000, 0, 3 },
		{ 0x10030, SIZE_FOLLOWS - 1, 4 },
		{ 0x10080, SIZE_FOLLOWS, (1 << 24) - 1 },
		/* The size of this one lies on the shadow's next page. */
		{ 0x20000 - 16, 100, 5 },
		{ BASE, (1 << 30) - 1, 6 },
		{ BASE + (UINT64_C(1) << 31), UINT64_C(5) << 30, 7 },
		{ (UINT64_C(1) << USER_ADDRESS_BITS) - 4096, 1, 8 },
	};
	shadow_start(_i);
	for (size_t i = COUNT_OF(blocks); i-- > 0;)
		ck_assert(shadow_insert(&blocks[i]));
	listing seen = list_all();
	ck_assert_uint_eq(seen.count, COUNT_OF(blocks));
	for (size_t i = 0; i < COUNT_OF(blocks); i++) {
		live_block found;
		ck_assert(is_same(&seen.blocks[i], &blocks[i]));
		ck_assert_ptr_null(shadow_find(blocks[i].address + 16, &found));
		shadow_cell *cell = shadow_find(blocks[i].address, &found);
		ck_assert(cell && is_same(&found, &blocks[i]));
		shadow_remove(cell, &found);
		ck_assert_ptr_null(shadow_find(blocks[i].address, &found));
	}
	ck_assert_uint_eq(list_all().count, 0);
}
END_TEST

START_TEST(blocks_eight_bytes_apart_are_told_apart)
{
	shadow_start(_i);
	for (uint32_t i = 0; i < 8; i++)
		ck_assert(shadow_insert(&(live_block){ BASE + 8 * i, 8, 10 + i }));
	listing seen = list_all();
	ck_assert_uint_eq(seen.count, 8);
	for (uint32_t i = 0; i < 8; i++)
		ck_assert(is_same(&seen.blocks[i], &(live_block){ BASE + 8 * i, 8, 10 + i }));
}
END_TEST

START_TEST(objects_sixteen_bytes_apart_are_told_apart)
{
	shadow_start(_i);
	live_block objects[8], found;
	for (uint32_t i = 0; i < COUNT_OF(objects); i++) {
		objects[i] = (live_block){ BASE + 16 * i, 16, 10 + i };
		ck_assert(shadow_insert(&objects[i]));
	}
	listing seen = list_all();
	ck_assert_uint_eq(seen.count, COUNT_OF(objects));
	for (uint32_t i = 0; i < COUNT_OF(objects); i++) {
		ck_assert(is_same(&seen.blocks[i], &objects[i]));
		shadow_cell *cell = shadow_find(objects[i].address, &found);
		ck_assert(cell && is_same(&found, &objects[i]));
		shadow_remove(cell, &found);
		ck_assert_ptr_null(shadow_find(objects[i].address, &found));
	}
	ck_assert_uint_eq(list_all().count, 0);
}
END_TEST

START_TEST(only_empty_pages_are_trimmed)
{
	shadow_start(_i);
	for (uint64_t size_bytes = 1000; size_bytes <= 2000; size_bytes += 1000) {
		live_block block = { BASE, size_bytes, 3 };
		ck_assert(shadow_insert(&block));
		shadow_trim(&(live_block){ BASE + 2048, size_bytes, 3 });
		shadow_cell *cell = shadow_find(BASE, &block);
		ck_assert_ptr_nonnull(cell);
		shadow_remove(cell, &block);
		shadow_trim(&block);
		ck_assert_ptr_null(shadow_cell_at(shadow_index_of(&block)));
	}
}
END_TEST

enum {
	MIXED_COUNT = 20000
};

static live_block mixed[MIXED_COUNT];

static void expect_mixed(const live_block *blocks, size_t count, void *data)
{
	size_t *seen_count = data;
	for (size_t i = 0; i < count; i++)
		ck_assert(*seen_count < MIXED_COUNT &&
			  is_same(&blocks[i], &mixed[(*seen_count)++]));
}

START_TEST(small_and_large_blocks_that_lie_mixed_come_back_in_order)
{
	shadow_start(_i);
	uintptr_t address = BASE;
	for (uint32_t i = 0; i < MIXED_COUNT; i++) {
		/* Runs of small blocks, of large ones, and of both. */
		uint32_t least = i / 2000 % 3 == 1 ? SHADOW_LARGE_BYTES : 32;
		uint32_t spread = i / 2000 % 3 ? 2 * SHADOW_LARGE_BYTES : 200;
		mixed[i] = (live_block){ address, least + i * 7919 % spread, 3 + i };
		ck_assert(shadow_insert(&mixed[i]));
		address += _i ? (mixed[i].size_bytes + 31) & -16 : (mixed[i].size_bytes + 23) & -8;
	}
	size_t seen_count = 0;
	shadow_walk(&batch, expect_mixed, &seen_count);
	ck_assert_uint_eq(seen_count, MIXED_COUNT);
}
END_TEST

START_TEST(a_large_block_replaces_a_small_one_at_its_address)
{
	shadow_start(_i);
	live_block large = { BASE, 5000, 4 }, found;
	ck_assert(shadow_insert(&(live_block){ BASE, 100, 3 }) && shadow_insert(&large));
	ck_assert(shadow_find(BASE, &found) && is_same(&found, &large));
	ck_assert_uint_eq(list_all().count, 1);
}
END_TEST

START_TEST(insertion_fails_cleanly_without_memory)
{
	shadow_start(true);
	arena_takes_left = _i;
	ck_assert(!shadow_insert(&(live_block){ BASE, 1, 3 }));
	ck_assert_uint_eq(list_all().count, 0);
}
END_TEST

enum {
	SLOTS = 2048,
	STEADY_BUCKET = 3
};

static _Atomic int writers_left = THREADS - 1;

/* Each writer's blocks have one bucket and one size, which a torn read would mix up. */
static void count_steady(const live_block *blocks, size_t count, void *steady_count)
{
	for (size_t i = 0; i < count; i++) {
		expect(blocks[i].size_bytes == 20 * blocks[i].bucket);
		*(size_t *)steady_count += blocks[i].bucket == STEADY_BUCKET;
	}
}

static live_block block_in(size_t slot, size_t index)
{
	uint32_t bucket = STEADY_BUCKET + index;
	return (live_block){ BASE + (slot * THREADS + index) * 256, 20 * bucket, bucket };
}

static void write_or_walk(size_t index)
{
	if (!index) {
		do {
			size_t steady_count = 0;
			shadow_walk(&batch, count_steady, &steady_count);
			expect(steady_count == SLOTS);
		} while (writers_left);
		return;
	}
	for (size_t step = 0; step < 100 * SLOTS; step++) {
		live_block block = block_in(step % SLOTS, index), found;
		shadow_cell *cell = shadow_find(block.address, &found);
		expect(step / SLOTS % 2 ? cell && is_same(&found, &block) : !cell);
		if (cell)
			shadow_remove(cell, &found);
		else
			expect(shadow_insert(&block));
	}
	writers_left--;
}

/* A walk passes over unused groups of branches and of leaves, which end at powers of two. */
START_TEST(a_walk_finds_blocks_on_both_sides_of_every_power_of_two)
{
	shadow_start(_i);
	for (unsigned bit = 16; bit < USER_ADDRESS_BITS; bit++) {
		uintptr_t edge = (uintptr_t)1 << bit;
		expect(shadow_insert(&(live_block){ edge - 16, 8, bit }));
		expect(shadow_insert(&(live_block){ edge, bit % 2 ? 8 : 2000, bit }));
	}
	listing seen = list_all();
	ck_assert_uint_eq(seen.count, 2 * (size_t)(USER_ADDRESS_BITS - 16));
	for (size_t i = 0; i < seen.count; i++)
		expect(seen.blocks[i].address == ((uintptr_t)1 << (16 + i / 2)) - (i % 2 ? 0 : 16));
}

START_TEST(a_walk_sees_whole_blocks_while_others_write)
{
	shadow_start(_i);
	for (size_t slot = 0; slot < SLOTS; slot++) {
		live_block steady = block_in(slot, 0);
		expect(shadow_insert(&steady));
	}
	in_threads(write_or_walk);
}
END_TEST

void add_shadow_tests(TCase *tests)
{
	tcase_add_loop_test(tests, blocks_of_every_size_come_back_in_address_order, 0, 2);
	tcase_add_loop_test(tests, blocks_eight_bytes_apart_are_told_apart, 0, 2);
	tcase_add_loop_test(tests, objects_sixteen_bytes_apart_are_told_apart, 0, 2);
	tcase_add_loop_test(tests, only_empty_pages_are_trimmed, 0, 2);
	tcase_add_loop_test(tests, small_and_large_blocks_that_lie_mixed_come_back_in_order, 0, 2);
	tcase_add_loop_test(tests, a_large_block_replaces_a_small_one_at_its_address, 0, 2);
	tcase_add_loop_test(tests, a_walk_finds_blocks_on_both_sides_of_every_power_of_two, 0, 2);
	tcase_add_loop_test(tests, insertion_fails_cleanly_without_memory, 0, 2);
	tcase_add_loop_test(tests, a_walk_sees_whole_blocks_while_others_write, 0, 2);
}
