#include "base/size.h"
#include "base/terminal.h"
#include "format/settings.h"
#include "report/text/group_table.h"
#include "unit.h"

static const struct {
	int64_t size_bytes;
	const char *text;
} changes[] = {
	{ 0, "0 B" },
	{ 1023, "+1023 B" },
	{ -1536, "-1.5 KiB" },
	{ 1048575, "+1.0 MiB" },
	{ INT64_MIN, "-8.0 EiB" },
};

START_TEST(sizes_are_printed_in_the_unit_that_fits)
{
	size_text size = size_format_change(changes[_i].size_bytes);
	ck_assert_str_eq(size.text, changes[_i].text);
}
END_TEST

static const struct {
	const char *text;
	uint64_t size_bytes;
} sizes[] = {
	{ "0", 0 },
	{ "200MB", 200000000 },
	{ "1.5 kB", 1500 },
	{ "2gb", 2000000000 },
	{ "200Mi", 200 << 20 },
	{ "12B", 12 },
	{ "512K", 512 << 10 },
	{ "3m", 3 << 20 },
	{ "1.5 GiB", 3 << 29 },
	{ "9223372036854775807", INT64_MAX },
};

START_TEST(sizes_are_read_with_their_units)
{
	uint64_t size_bytes;
	ck_assert(setting_read_size(sizes[_i].text, &size_bytes));
	ck_assert_uint_eq(size_bytes, sizes[_i].size_bytes);
}
END_TEST

static const char *const bad_sizes[] = { "",    "K",    "-1",
					 "1.5", "1KBi", "1 K K",
					 "1e3", "8E",   "9223372036854775808" };

START_TEST(bad_sizes_are_refused)
{
	uint64_t size_bytes;
	ck_assert(!setting_read_size(bad_sizes[_i], &size_bytes));
}
END_TEST

START_TEST(names_are_cut_by_their_width)
{
	g_autofree char *path = terminal_fit("/usr/lib/some/libname.so", 15);
	ck_assert_str_eq(path, "/usr...bname.so");
	g_autofree char *wide = terminal_cut("名前名前名前", 8);
	ck_assert_str_eq(wide, "名前...");
}
END_TEST

static group *group_kinds(uint64_t heap_bytes, uint64_t blocks, memory_kind other,
			  uint64_t other_bytes)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(ledger_entry));
	memory_ledger ledger = { .entries = entries };
	ledger_add(&ledger, KIND_HEAP, BUCKET_NONE, (extent){ heap_bytes, heap_bytes })->blocks =
		blocks;
	ledger_add(&ledger, other, BUCKET_NONE, (extent){ other_bytes, other_bytes });
	return query_group(&ledger, &(query){ .by = NESTING(DIMENSION_KIND) });
}

START_TEST(a_difference_is_printed_with_its_signs)
{
	g_autoptr(group) after = group_kinds(4096, 5000, KIND_FILE, 512);
	g_autoptr(group) before = group_kinds(2048, 1000, KIND_STACK, 4096);
	group_subtract(after, before);

	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	group_table_print(
		out, after,
		&(group_table_style){
			.view = { .heading = "KIND", .is_change = true, .has_total = true } });
	fclose(out);
	ck_assert_str_eq(text, "   RESIDENT                       VIRTUAL      BLOCKS  KIND\n"
			       "   -4.0 KiB  ################    -4.0 KiB              stack\n"
			       "   +2.0 KiB  ########            +2.0 KiB      +4,000  heap\n"
			       "     +512 B  ##                    +512 B              file\n"
			       "   -1.5 KiB                      -1.5 KiB      +4,000  total\n");
	free(text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, sizes_are_printed_in_the_unit_that_fits, changes);
	unit_add_table(tests, sizes_are_read_with_their_units, sizes);
	unit_add_table(tests, bad_sizes_are_refused, bad_sizes);
	tcase_add_test(tests, names_are_cut_by_their_width);
	tcase_add_test(tests, a_difference_is_printed_with_its_signs);
}
