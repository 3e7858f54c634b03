#include "run/events.h"
#include "run/parse/history.h"
#include "run/parse/names.h"
#include "unit.h"

#define NAMES "dmprof names 1\n"
#define STACKS "dmprof stacks 1\n"
#define EVENTS "dmprof events 1\n"

START_TEST(index_map_agrees_with_a_hash_table)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GHashTable) expected = g_hash_table_new(NULL, NULL);
	g_auto(index_map) map = { 0 };
	for (uint32_t i = 0; i < 20000; i++) {
		/* Keys of all sizes, so that the dense array grows over some that are in slots. */
		uint64_t key = (uint64_t)g_rand_int_range(random, 0, 500)
			       << g_rand_int_range(random, 0, 14) * (1 + _i);
		ck_assert(index_map_get(&map, key) ==
			  GPOINTER_TO_UINT(g_hash_table_lookup(expected, GSIZE_TO_POINTER(key))) -
				  1);
		index_map_set(&map, key, i);
		g_hash_table_insert(expected, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(i + 1));
	}
}
END_TEST

START_TEST(buckets_share_their_addresses)
{
	g_autoptr(buckets) table = buckets_new();
	ck_assert(buckets_parse(
		table, cursor_over_text("t", "9 malloc 0xa 0xb\n99999999999 mmap t0x1 n3Foo 0xb\n"),
		NULL));
	ck_assert_uint_eq(table->addresses->len, 2);
	const bucket *typed = buckets_get(table, buckets_find(table, 99999999999));
	ck_assert(buckets_is_mmap(table, 1));
	ck_assert_str_eq(typed->mangled_type, "3Foo");
	ck_assert_uint_eq(typed->depth, 1);
	ck_assert_uint_eq(g_array_index(table->addresses, uint64_t, buckets_stack(table, typed)[0]),
			  0xb);
	ck_assert_uint_eq(buckets_find(table, 1), INDEX_NONE);
}
END_TEST

START_TEST(names_build_on_earlier_files)
{
	g_autoptr(name_table) table = names_new();
	g_autoptr(buckets) stacks = buckets_new();
	ck_assert(names_parse(
		table, stacks,
		cursor_over_text(
			"t", NAMES
			"module 10 20 8 AB01 /a\\x5cb\nlabel 1 get\ncontext 1 0 task 1\nend\n"),
		NULL));
	ck_assert(names_parse(
		table, stacks,
		cursor_over_text("t",
				 NAMES "label 2 io\ncontext 2 1 span 2\nbucket 7 2 2 0\nend\n"),
		NULL));

	const code_module *module = &g_array_index(table->modules, code_module, 0);
	ck_assert_str_eq(module->build_id, "ab01");
	ck_assert_str_eq(module->path, "/a\\b");
	bucket_tags tags = names_bucket_tags(table, 7);
	g_autofree char *path = names_context_path(table, tags.context);
	ck_assert_str_eq(path, "get/io");
	ck_assert_str_eq(tags.thread, "io");
	ck_assert_ptr_null(tags.pool);
	ck_assert(names_context(table, 1)->is_task);
	ck_assert_ptr_null(names_context(table, 3));
}
END_TEST

START_TEST(history_replaces_totals_and_adds_buckets)
{
	g_autoptr(history) past = history_new();
	ck_assert(history_parse(
		past,
		cursor_over_text("t", STACKS "n 1 0 a\nn 5 1 b\ns 3 5 malloc\na 3 1 10\nend\n"),
		NULL));
	ck_assert(history_parse(past, cursor_over_text("t", STACKS "s 4 0 pool\na 3 2 30\nend\n"),
				NULL));
	const history_stack *stacks = (history_stack *)past->stacks->data;
	ck_assert_uint_eq(stacks[0].allocated.blocks, 2);
	ck_assert_uint_eq(stacks[0].allocated.bytes, 30);
	ck_assert_int_eq(stacks[1].origin, HISTORY_POOL);

	g_autoptr(buckets) table = buckets_new();
	history_add_buckets(past, table);
	const bucket *added = buckets_get(table, buckets_find(table, 3));
	ck_assert_uint_eq(added->depth, 2);
	ck_assert_uint_eq(g_array_index(table->addresses, uint64_t, buckets_stack(table, added)[0]),
			  0xb);
	ck_assert_uint_eq(buckets_get(table, buckets_find(table, 4))->depth, 0);
}
END_TEST

static char *stack_text(const buckets *table, uint64_t id)
{
	const bucket *found = buckets_get(table, buckets_find(table, id));
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < found->depth; i++)
		g_string_append_printf(
			text, " %" G_GINT64_MODIFIER "x",
			g_array_index(table->addresses, uint64_t, buckets_stack(table, found)[i]));
	return g_string_free(text, FALSE);
}

/* The lines were worked out by hand from dmprof-dump(5). */
START_TEST(packed_stacks_build_on_the_last_until_the_end_line)
{
	g_autoptr(name_table) table = names_new();
	g_autoptr(buckets) stacks = buckets_new();
	ck_assert(names_parse(table, stacks,
			      cursor_over_text("t", "dmprof names 2\nk DA=gC=B\nk BB=GgB\nend\n"
						    "dmprof names 2\nk JA=K\nend\n"),
			      NULL));
	g_autoptr(history) past = history_new();
	ck_assert(history_parse(
		past, cursor_over_text("t", "dmprof stacks 2\nt DACgBB\nt CBBIAA=C=C\nend\n"),
		NULL));
	history_add_buckets(past, stacks);
	static const char *const expected[] = { [3] = " 1f 20", " 20 22 20", " 2 1", [9] = " 5" };
	for (size_t id = 0; id < G_N_ELEMENTS(expected); id++) {
		g_autofree char *found = expected[id] ? stack_text(stacks, id) : NULL;
		ck_assert_pstr_eq(found, expected[id]);
	}
	const history_stack *counted = (history_stack *)past->stacks->data;
	ck_assert_uint_eq(counted[0].allocated.blocks, 2);
	ck_assert_uint_eq(counted[0].allocated.bytes, 32);
	ck_assert_uint_eq(counted[0].allocated.temporary, 1);
	ck_assert_int_eq(counted[1].origin, HISTORY_MMAP);
}
END_TEST

START_TEST(events_leave_out_a_line_that_is_being_written)
{
	g_autoptr(events) log = events_parse(
		cursor_over_text("t",
				 EVENTS "checkpoint 1 2 3 4 warm up\nslice 5 6 7 8\nslice 5 60 7"),
		false, NULL);
	ck_assert_str_eq(g_array_index(log->checkpoints, event_checkpoint, 0).label, "warm up");
	ck_assert_uint_eq(g_array_index(log->checkpoints, event_checkpoint, 0).extra, 4);
	ck_assert_uint_eq(log->slices->len, 1);
	ck_assert_uint_eq(g_array_index(log->slices, event_slice, 0).context, 8);
}
END_TEST

static const struct {
	const char *text, *message;
} bad_files[] = {
	{ "dmprof names 3\n", "t:1: format 3 needs a later dmprof" },
	{ NAMES "label 2 x\nend\n", "t:2: expected label 1, found 2" },
	{ NAMES "label 1 x\ncontext 1 1 span 1\nend\n", "t:3: there is no context 1" },
	{ NAMES "bucket 3 4294967296 0 0\nend\n", "t:2: there is no label 4294967296" },
	{ NAMES "module 1 2 0 /a\nend\n", "t:2: expected a build id, found \"/a\"" },
	{ NAMES "k BB\nend\n", "t:2: the stack drops more frames than the last one had" },
	{ NAMES "k BAF\nend\n", "t:2: there is no frame in slot 5" },
	{ NAMES "k BA=g\nend\n", "t:2: expected a frame, found \"g\"" },
	{ NAMES "line 10 3 1 f\nend\n", "t:2: there is no source in slot 3" },
	{ STACKS "t BDAAA\nend\n", "t:2: there is no type 3" },
	{ STACKS "t BA-\nend\n", "t:2: expected a count, found \"-\"" },
	{ STACKS "n 1 1 a\nend\n", "t:2: there is no node 1" },
	{ STACKS "a 3 1 1\nend\n", "t:2: bucket 3 has no stack" },
	{ STACKS
	  "s 3 0 mmap\ns 4 0 mmap\na 3 0 9000000000000000000\na 4 0 9000000000000000000\nend\n",
	  "t:5: the sizes add up to more than the limit of 8 EiB" },
	{ STACKS "n 1 0 a\n", "t:2: the file is cut: it has no end line" },
	{ EVENTS "slice 1 9 8 1\n", "t:2: the slice ends before it begins" },
};

static void assert_refused(const char *text, const char *message)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(name_table) table = names_new();
	g_autoptr(buckets) stacks = buckets_new();
	g_autoptr(history) past = history_new();
	cursor at = cursor_over_text("t", text);
	if (g_str_has_prefix(text, EVENTS))
		ck_assert_ptr_null(events_parse(at, false, &error));
	else if (g_str_has_prefix(text, STACKS))
		ck_assert(!history_parse(past, at, &error));
	else
		ck_assert(!names_parse(table, stacks, at, &error));
	ck_assert_str_eq(error->message, message);
}

START_TEST(damage_is_named_with_its_line)
{
	assert_refused(bad_files[_i].text, bad_files[_i].message);
}
END_TEST

START_TEST(chains_past_their_limits_are_refused)
{
	g_autoptr(GString) nodes = g_string_new(STACKS), contexts = g_string_new(NAMES);
	for (int id = 1; id <= BUCKET_DEPTH_LIMIT + 1; id++) {
		g_string_append_printf(nodes, "n %d %d a\n", id, id - 1);
		g_string_append_printf(contexts, "context %d %d span 0\n", id, id - 1);
	}
	assert_refused(nodes->str, "t:8194: the stack is deeper than the limit of 8192 frames");
	assert_refused(contexts->str, "t:1026: contexts nest deeper than the limit of 1024");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, index_map_agrees_with_a_hash_table, 0, 4);
	tcase_add_test(tests, buckets_share_their_addresses);
	tcase_add_test(tests, names_build_on_earlier_files);
	tcase_add_test(tests, history_replaces_totals_and_adds_buckets);
	tcase_add_test(tests, packed_stacks_build_on_the_last_until_the_end_line);
	tcase_add_test(tests, events_leave_out_a_line_that_is_being_written);
	unit_add_table(tests, damage_is_named_with_its_line, bad_files);
	tcase_add_test(tests, chains_past_their_limits_are_refused);
}
