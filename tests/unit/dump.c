#include "run/parse/dump.h"
#include "base/error.h"
#include "run/read_ahead.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#define HEADER "heap profile: DUMP_DEEP_5\n"
#define FORMAT_1 HEADER "META:\nFormat: 1\n"
/* 15 lines. */
#define STATS                                                                                              \
	"GLOBAL_STATS:\ntotal 9 8\nfile-exec 0 0\nfile-nonexec 0 0\nanonymous 9 8\nstack 0 0\nother 0 0\n" \
	"nonprofiled-total 0 0\nnonprofiled-anonymous 0 0\nnonprofiled-file-exec 0 0\n"                    \
	"nonprofiled-file-nonexec 0 0\nnonprofiled-stack 0 0\nnonprofiled-other 0 0\n"                     \
	"profiled-mmap 9 8\nprofiled-malloc 3 2\n"

static dump *parse(const char *text)
{
	g_autoptr(GError) error = NULL;
	dump *loaded = dump_parse(cursor_over_text("t.heap", text), DUMP_WHOLE, &error);
	unit_assert_no_error(error);
	return loaded;
}

static const struct {
	const char *text, *message;
	error_code code;
} bad_dumps[] = {
	{ "\n# nothing\n", "t.heap: the dump is empty", ERROR_EMPTY },
	{ "STACKTRACES:\n", "t.heap:1: DUMP_DEEP_1 is obsolete; DUMP_DEEP_5 and _6 are read",
	  ERROR_INPUT },
	{ "MMAP_STACKTRACES:\n", "t.heap:1: DUMP_DEEP_2 is obsolete; DUMP_DEEP_5 and _6 are read",
	  ERROR_INPUT },
	{ "heap profile: DUMP_DEEP_7\n",
	  "t.heap:1: expected \"heap profile: DUMP_DEEP_5\", found \"heap profile: DUMP_DEEP_7\"",
	  ERROR_INPUT },
	{ HEADER "META:\nFormat: 2\n", "t.heap:3: format 2 needs a later dmprof", ERROR_INPUT },
	{ HEADER "META:\nTime: noon\n", "t.heap:3: expected a time, found \"noon\"", ERROR_INPUT },
	{ HEADER "META:\nCoverage: some\n",
	  "t.heap:3: expected exact, sampled, partial or none, found \"some\"", ERROR_INPUT },
	{ HEADER "STACKTRACES:\n",
	  "t.heap:2: expected GLOBAL_STATS: before STACKTRACES:", ERROR_INPUT },
	{ HEADER "GLOBAL_STATS:\ntotal 1 1\nSTACKTRACES:\n",
	  "t.heap:4: GLOBAL_STATS has no file-exec row", ERROR_INPUT },
	{ HEADER STATS, "t.heap:16: the dump is cut: it has no STACKTRACES: line", ERROR_CUT },
	{ HEADER STATS "STACKTRACES:\n1 1 1 0 # 4\n", "t.heap:18: expected \"@\", found \"#\"",
	  ERROR_INPUT },
	{ HEADER STATS "STACKTRACES:\n1 1 1",
	  "t.heap:18: expected a count, found the end of the file, which is cut", ERROR_CUT },
	{ HEADER STATS "STACKTRACES:\nSTACKTRACES:\n", "t.heap:18: a second STACKTRACES: line",
	  ERROR_INPUT },
	{ HEADER STATS "STACKTRACES:\n18446744073709551615 1 1 0 @ 1\n",
	  "t.heap:18: the dump's sizes add up to more than the limit of 1 EiB", ERROR_INPUT },
	{ HEADER STATS
	  "STACKTRACES:\n1000000000000000000 1 1 0 @ 1\n1000000000000000000 1 1 0 @ 2\n",
	  "t.heap:19: the dump's sizes add up to more than the limit of 1 EiB", ERROR_INPUT },
	{ FORMAT_1 STATS "STACKTRACES:\n9 9 1 0 @ 16777216\nSMALL_ROWS:\n0\nDI\nEND:\n",
	  "t.heap:24: SMALL_ROWS adds up to 8 bytes, but its row in STACKTRACES has 9",
	  ERROR_INPUT },
	{ FORMAT_1 "SMALL_ROWS:\n0\nDIAAAJ\n",
	  "t.heap:6: more bytes are not resident than the row has", ERROR_INPUT },
	{ FORMAT_1 "Inherits: 12 3 ../a.1\n", "t.heap:4: expected NAME.PID, found \"../a.1\"",
	  ERROR_INPUT },
	{ HEADER "MMAP_LIST:\n  1 - 2  unhooked 1 / 1\n",
	  "t.heap:3: a piece comes before any mapping", ERROR_INPUT },
	{ HEADER "MMAP_LIST:\n2-1 rw-p 0 00:00 0\n",
	  "t.heap:3: expected a range of addresses, found \"2-1 rw-p 0 00:00 0\"", ERROR_INPUT },
	{ FORMAT_1 "REGIONS:\nmapping 1 2 r\n",
	  "t.heap:5: expected permissions such as r-xp, found \"r\"", ERROR_INPUT },
	{ FORMAT_1 STATS "STACKTRACES:\nREGIONS:\nmapping 0 9 rw-p\nmmap 9 7 0 0 3\nEND:\n",
	  "t.heap:23: REGIONS adds up to 7 resident bytes, but the total is 8", ERROR_INPUT },
};

START_TEST(damage_is_named_with_its_line)
{
	g_autoptr(GError) error = NULL;
	ck_assert_ptr_null(
		dump_parse(cursor_over_text("t.heap", bad_dumps[_i].text), DUMP_WHOLE, &error));
	ck_assert_str_eq(error->message, bad_dumps[_i].message);
	ck_assert_int_eq(error->code, bad_dumps[_i].code);
}
END_TEST

static const struct {
	const char *line;
	uint64_t virtual_bytes, resident_bytes;
	bool has_bucket;
	uint64_t bucket_id;
} listed_pieces[] = {
	{ "  1000 - 2000  hooked 5 / 4096 @ 0", 0x1000, 5, true, 0 },
	{ "  1000 - 2000  hooked anonymous 5 / 4096 @ 7", 0x1000, 5, true, 7 },
	{ " (0800)-(9000) hooked 5 / 4096 @ 7", 0x2000, 5, true, 7 },
	{ "  2000 - 3000  unhooked 6 / 4096", 0x1000, 6, false, 0 },
	{ "  2000 - 3000  hooked file-exec @ 7", 0x1000, 0, true, 7 },
	{ "  2000 - 3000  unhooked file-exec 6", 0x1000, 6, false, 0 },
};

START_TEST(each_form_of_mmap_list_is_read)
{
	g_autofree char *text = g_strdup_printf(
		HEADER "MMAP_LIST:\n1000-3000 r-xp 0 08:01 5  /a b\n%s\n  PF: AAAA\n" STATS
		       "STACKTRACES:\n",
		listed_pieces[_i].line);
	g_autoptr(dump) loaded = parse(text);
	ck_assert_str_eq(g_array_index(loaded->mappings, dump_mapping, 0).path, "/a b");
	ck_assert_uint_eq(loaded->pieces->len, 1);
	const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, 0);
	ck_assert_uint_eq(piece->size.virtual_bytes, listed_pieces[_i].virtual_bytes);
	ck_assert_uint_eq(piece->size.resident_bytes, listed_pieces[_i].resident_bytes);
	ck_assert(piece->has_bucket == listed_pieces[_i].has_bucket);
	ck_assert_uint_eq(piece->bucket_id, listed_pieces[_i].bucket_id);
}
END_TEST

START_TEST(spans_and_waits_are_read)
{
	g_autoptr(dump) loaded =
		parse(FORMAT_1 STATS
		      "STACKTRACES:\nSPANS:\n1 2 3 4 5 6 7 -8 9\nWAITS:\n1 2 30 disk\\x20\nEND:\n");
	const dump_span expected = { 1, 2, 3, 4, 5, 6, 7, -8, .peak_rss_bytes = 9 };
	ck_assert_uint_eq(loaded->spans->len, 1);
	ck_assert_mem_eq(loaded->spans->data, &expected, offsetof(dump_span, has_peak_heap));
	ck_assert(!g_array_index(loaded->spans, dump_span, 0).has_peak_heap);
	const dump_wait *wait = &g_array_index(loaded->waits, dump_wait, 0);
	ck_assert_uint_eq(wait->waiting_nanoseconds, 30);
	ck_assert_str_eq(wait->cause, "disk ");
}
END_TEST

START_TEST(counts_that_wrapped_in_chromium_are_read)
{
	g_autoptr(dump) loaded = parse(HEADER STATS "STACKTRACES:\n5 4 -2147483648 7 @ 1 later\n");
	const dump_row *row = &g_array_index(loaded->rows, dump_row, 0);
	ck_assert_int_eq(row->allocations, INT32_MIN);
	ck_assert_uint_eq(dump_row_blocks(row), 0);
}
END_TEST

/* Returns the row's numbers, or the error. Blank lines after it let it be read as a whole. */
static char *describe_row(const char *line)
{
	g_autofree char *text = g_strdup_printf(HEADER STATS "STACKTRACES:\n%s\n%64s\n", line, "");
	g_autoptr(GError) error = NULL;
	g_autoptr(dump) loaded = dump_parse(cursor_over_text("t.heap", text), DUMP_WHOLE, &error);
	if (!loaded || loaded->rows->len == 0)
		return g_strdup(error ? error->message : "no row");
	const dump_row *row = &g_array_index(loaded->rows, dump_row, 0);
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRIu64,
			       row->live.virtual_bytes, row->live.resident_bytes, row->allocations,
			       row->frees, row->bucket_id);
}

/* A row with tabs is read a word at a time, so the two ways check each other on damaged rows. */
START_TEST(rows_of_any_width_are_read_alike)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) line = g_string_new(NULL);
		g_autoptr(GString) expected = g_string_new(NULL);
		for (int column = 0; column < 5; column++) {
			uint32_t number = g_rand_int(random) >> g_rand_int_range(random, 2, 32);
			g_string_append_printf(line, "%s %*u", column == 4 ? " @" : "",
					       g_rand_int_range(random, 0, 12), number);
			g_string_append_printf(expected, "%s%u", column ? " " : "", number);
		}
		g_autofree char *found = describe_row(line->str);
		ck_assert_str_eq(found, expected->str);

		static const char damage[] = " @-/:7x\xb7";
		line->str[g_rand_int(random) % line->len] =
			damage[g_rand_int(random) % strlen(damage)];
		g_autofree char *with_spaces = describe_row(line->str);
		g_autofree char *with_tabs = describe_row(g_strdelimit(line->str, " ", '\t'));
		ck_assert_str_eq(with_spaces, with_tabs);
	}
}
END_TEST

static char *write_dump(const char *folder, const char *name, int row_count, const char *last_line)
{
	g_autoptr(GString) text = g_string_new(HEADER STATS "STACKTRACES:\n");
	for (int i = 0; i < row_count; i++)
		g_string_append_printf(text, "1 1 1 0 @ %d\n", i);
	char *path = g_build_filename(folder, name, NULL);
	ck_assert(g_file_set_contents(path, g_string_append(text, last_line)->str, -1, NULL));
	return path;
}

START_TEST(reading_ahead_gives_the_dump_or_error_that_was_asked_for)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *first = write_dump(folder, "first", 2000, "");
	g_autofree char *second = write_dump(folder, "second", 3000, "");
	g_autofree char *bad = write_dump(folder, "bad", 4000, "1 x\n");
	const struct {
		const char *asked, *expected_next;
		unsigned row_count;
	} steps[] = {
		{ first, second, 2000 }, { second, second, 3000 }, { first, bad, 2000 },
		{ bad, first, 0 },       { first, second, 2000 },
	};
	read_ahead reader = { 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		g_autoptr(GError) error = NULL;
		read_ahead_expect(&reader, steps[i].expected_next);
		g_autoptr(dump) loaded = read_ahead_load(&reader, steps[i].asked, &error);
		ck_assert_uint_eq(loaded ? loaded->rows->len : 0, steps[i].row_count);
		ck_assert(loaded ? reader.thread && !error
				 : g_str_has_suffix(error->message,
						    "bad:4018: expected a size, found \"x\""));
	}
	read_ahead_clear(&reader);
	ck_assert(!remove(first) && !remove(second) && !remove(bad) && !remove(folder));
}
END_TEST

START_TEST(small_rows_take_the_place_of_their_sum)
{
	g_autoptr(dump) loaded = parse(
		FORMAT_1 STATS
		"STACKTRACES:\n40 38 5 1 @ 16777216\nSMALL_ROWS:\n16384\nDIE\nCgBICBCGBIAH\nEND:\n");
	const dump_row expected[] = {
		{ 3,
		  { 8, 8 },
		  .allocations = 1,
		  .slack_bytes = 4,
		  .live_sharing = { 8, 2 },
		  .slack_sharing = { 4, 1 } },
		{ 5,
		  { 32, 30 },
		  .allocations = 4,
		  .frees = 1,
		  .slack_bytes = 8,
		  .error_bytes = 7,
		  .live_sharing = { 24, 5 } },
	};
	ck_assert_uint_eq(loaded->rows->len, 2);
	/* The order of rows means nothing, and the last has moved to where the sum was. */
	ck_assert_mem_eq(&g_array_index(loaded->rows, dump_row, 1), &expected[0], sizeof(dump_row));
	ck_assert_mem_eq(&g_array_index(loaded->rows, dump_row, 0), &expected[1], sizeof(dump_row));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, damage_is_named_with_its_line, bad_dumps);
	unit_add_table(tests, each_form_of_mmap_list_is_read, listed_pieces);
	tcase_add_test(tests, rows_of_any_width_are_read_alike);
	tcase_add_test(tests, reading_ahead_gives_the_dump_or_error_that_was_asked_for);
	tcase_add_test(tests, small_rows_take_the_place_of_their_sum);
	tcase_add_test(tests, spans_and_waits_are_read);
	tcase_add_test(tests, counts_that_wrapped_in_chromium_are_read);
}
