/* The formatter, against the C library's. */
#include "capture/sys/output.h"
#include "runtime_unit.h"

#include <limits.h>
#include <stdio.h>

#define assert_like_printf(...)                                                                    \
	do {                                                                                       \
		char ours[200], theirs[200];                                                       \
		output out = OUTPUT_OVER(ours);                                                    \
		output_format(&out, __VA_ARGS__);                                                  \
		snprintf(theirs, sizeof(theirs), __VA_ARGS__);                                     \
		ck_assert_str_eq(output_string(&out), theirs);                                     \
	} while (0)

START_TEST(formats_mean_what_printf_means)
{
	assert_like_printf("%d %d %d %u %x", 0, -1, INT_MIN, UINT_MAX, 0xabcU);
	assert_like_printf("%ld %ld %lu %lx %zu", LONG_MIN, LONG_MAX, ULONG_MAX, ULONG_MAX,
			   SIZE_MAX);
	assert_like_printf("%6d|%06d|%04u|%2u|%016lx", -42, -42, 7U, 12345U, 255UL);
	assert_like_printf("%s|%25s|%1s", "", "right", "wide");
}
END_TEST

START_TEST(text_is_escaped_and_cut_to_fit)
{
	char text[32];
	output out = OUTPUT_OVER(text);
	output_text_line(&out, "k ", " a\\ b\n ");
	ck_assert_str_eq(output_string(&out), "k \\x20a\\x5c b\\x0a\\x20\n");
	output_decimal(&out, " ", UINT64_MAX);
	ck_assert_str_eq(output_string(&out) + 22, " 18446744");
}
END_TEST

START_TEST(a_small_buffer_drains_to_its_descriptor)
{
	int ends[2];
	ck_assert_int_eq(pipe(ends), 0);
	char buffer[5], text[64] = { 0 };
	output out = { buffer, sizeof(buffer), .fd = ends[1] };
	output_format(&out, "%s=%d", "a long name", 123456);
	output_hex(&out, " 0x", 0xfeed);
	ck_assert_int_eq(output_flush(&out), 0);
	ck_assert_int_gt(read(ends[0], text, sizeof(text) - 1), 0);
	ck_assert_str_eq(text, "a long name=123456 0xfeed");

	out.fd = ends[0];
	output_format(&out, "refused");
	ck_assert_int_eq(output_flush(&out), EBADF);
}
END_TEST

void add_output_tests(TCase *tests)
{
	tcase_add_test(tests, formats_mean_what_printf_means);
	tcase_add_test(tests, text_is_escaped_and_cut_to_fit);
	tcase_add_test(tests, a_small_buffer_drains_to_its_descriptor);
}
