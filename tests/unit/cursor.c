#include "base/cursor.h"
#include "unit.h"

static const char *const saved_forms[] = {
	"row 12 0xab two words\n",
	"row 12 0xab two words",
	"\xef\xbb\xbfrow 12 0xab two words\r\n",
	"\n \t\r\n# a comment\n  row\t12 \t0XAB two words \t\r\n\n",
	"row 012 00000000000000000AB two words\n# a comment",
};

START_TEST(saved_form_reads_as_the_clean_one)
{
	cursor at = cursor_over_text("t.heap", saved_forms[_i]);
	uint64_t size_bytes, address;

	ck_assert(cursor_next_line(&at));
	ck_assert(!cursor_accept(&at, "ro"));
	ck_assert(cursor_accept(&at, "row"));
	ck_assert(cursor_read_decimal(&at, "a size", &size_bytes, NULL));
	ck_assert(cursor_read_hexadecimal(&at, "an address", &address, NULL));
	ck_assert_uint_eq(size_bytes, 12);
	ck_assert_uint_eq(address, 0xab);
	ck_assert(slice_is(cursor_rest(&at), "two words"));
	ck_assert(!cursor_next_line(&at));
	ck_assert(cursor_finish(&at, NULL));
}
END_TEST

static const struct {
	const char *text, *message;
} bad_rows[] = {
	{ "12q", "t.heap:1: expected a size, found \"12q\"" },
	{ "\n\n-1", "t.heap:3: expected a size, found \"-1\"" },
	{ "18446744073709551616", "t.heap:1: size does not fit in 64 bits" },
	{ "1 0x10000000000000000", "t.heap:1: address does not fit in 64 bits" },
	{ "1 0x", "t.heap:1: expected an address, found \"0x\"" },
	{ "1\n", "t.heap:1: expected an address, found the end of the line" },
	{ "1", "t.heap:1: expected an address, found the end of the file, which is cut" },
};

START_TEST(bad_number_is_reported_with_its_line)
{
	cursor at = cursor_over_text("t.heap", bad_rows[_i].text);
	g_autoptr(GError) error = NULL;
	uint64_t value;

	ck_assert(cursor_next_line(&at));
	ck_assert(!cursor_read_decimal(&at, "a size", &value, &error) ||
		  !cursor_read_hexadecimal(&at, "an address", &value, &error));
	ck_assert_str_eq(error->message, bad_rows[_i].message);
}
END_TEST

START_TEST(line_past_the_limit_is_refused)
{
	g_autofree char *text = g_strnfill(2 * CURSOR_LINE_LIMIT_BYTES + 2, 'x');
	text[CURSOR_LINE_LIMIT_BYTES] = '\n';
	cursor at = cursor_over_text("t.heap", text);
	g_autoptr(GError) error = NULL;

	ck_assert(cursor_next_line(&at));
	ck_assert(!cursor_next_line(&at));
	ck_assert(!cursor_finish(&at, &error));
	ck_assert_str_eq(error->message, "t.heap:2: the line is longer than the limit of 1 MiB");
}
END_TEST

START_TEST(escapes_are_undone)
{
	const char *text = "\\x20a\\x5Cb\\x00\\xzz\\x0a";
	g_autofree char *plain = slice_unescape((slice){ text, strlen(text) });
	ck_assert_str_eq(plain, " a\\b\\x00\\xzz\n");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, saved_form_reads_as_the_clean_one, saved_forms);
	unit_add_table(tests, bad_number_is_reported_with_its_line, bad_rows);
	tcase_add_test(tests, line_past_the_limit_is_refused);
	tcase_add_test(tests, escapes_are_undone);
}
