/* Labels and contexts. */
#include "runtime/core/labels.h"
#include "runtime/spans/contexts.h"
#include "runtime_unit.h"

#include <stdio.h>
#include <string.h>

enum {
	NAMES = 3000
};

static uint32_t found[THREADS][NAMES];

static void intern_paths(size_t index)
{
	for (size_t i = 0; i < NAMES; i++) {
		char name[32];
		snprintf(name, sizeof(name), "step%zu", i);
		found[index][i] = context_of(context_of(0, "request", true), name, false);
		context_count(found[index][i], &(span_outcome){ .duration = 10 });
	}
}

START_TEST(threads_agree_on_labels_and_contexts)
{
	in_threads(intern_paths);
	ck_assert_uint_eq(labels_last(), NAMES + 1);
	ck_assert_uint_eq(contexts_last(), NAMES + 1);
	for (size_t i = 1; i < THREADS; i++)
		ck_assert_mem_eq(found[i], found[0], sizeof(found[0]));
	char path[32] = { 0 };
	ck_assert_uint_eq(context_write_path(found[0][17], path), strlen("request/step17"));
	ck_assert_str_eq(path, "request/step17");
}
END_TEST

START_TEST(long_names_are_cut_between_characters)
{
	char name[LABEL_BYTES_LIMIT + 3] = { 0 };
	memset(name, 'x', LABEL_BYTES_LIMIT - 1);
	memcpy(name + LABEL_BYTES_LIMIT - 1, "\xe2\x82\xac", 4);
	ck_assert_str_eq(label_text(label_of(name)) + LABEL_BYTES_LIMIT - 2, "x...");
	ck_assert_str_eq(label_text(label_of(NULL)), "[unnamed]");
}
END_TEST

START_TEST(names_past_the_limit_share_a_label)
{
	char name[32];
	for (int i = 0; i < LABEL_LIMIT + 10; i++) {
		snprintf(name, sizeof(name), "%d", i);
		expect(label_of(name) == smaller(i, LABEL_LIMIT) + 1);
	}
	ck_assert_str_eq(label_text(label_of(name)), "[others]");
	ck_assert_str_eq(label_text(label_of("5")), "5");
}
END_TEST

START_TEST(statistics_are_exact_but_for_the_percentile)
{
	uint32_t context = context_of(0, "work", false);
	for (uint64_t i = 1; i <= 1000; i++)
		context_count(context, &(span_outcome){ i * 1000, 1, -2, i, 3 * i });
	char text[256];
	output out = OUTPUT_OVER(text);
	contexts_write_statistics(&out, context);
	/* 990,000 lies in the bin from 30 to 31 times 32,768, whose middle is 999,424. */
	ck_assert_str_eq(
		output_string(&out),
		"SPANS:\n1 1000 500500000 500499000 1000 999424 1000000 -2000 1000 3000\nWAITS:\n");
}
END_TEST

void add_name_tests(TCase *tests)
{
	tcase_add_test(tests, threads_agree_on_labels_and_contexts);
	tcase_add_test(tests, long_names_are_cut_between_characters);
	tcase_add_test(tests, names_past_the_limit_share_a_label);
	tcase_add_test(tests, statistics_are_exact_but_for_the_percentile);
}
