/* Gives each file of findings/ and seeds/, which is named TARGET-WHAT, to its fuzz target. */
#include "../unit/unit.h"
#include "fuzz.h"

#include <glob.h>

static glob_t inputs;

START_TEST(input_gives_a_result_or_a_clear_error)
{
	const char *path = inputs.gl_pathv[_i];
	g_autofree char *name = g_path_get_basename(path);
	fuzz_target *target = fuzz_start(g_strdelimit(name, "-", '\0'));
	ck_assert_msg(target, "%s names no target", path);

	g_autofree char *text = NULL;
	size_t size_bytes;
	ck_assert(g_file_get_contents(path, &text, &size_bytes, NULL));
	g_printerr("# %s\n", path);
	/* With no terminator, so that a sanitizer sees a read past the end. */
	g_autofree char *exact = g_memdup2(text, size_bytes);
	target(exact, size_bytes);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	g_autofree char *pattern = fuzz_source_path("tests/fuzz/{findings,seeds}/*");
	if (glob(pattern, GLOB_BRACE, NULL, &inputs) != 0)
		g_error("nothing matches %s", pattern);
	tcase_add_loop_test(tests, input_gives_a_result_or_a_clear_error, 0, (int)inputs.gl_pathc);
}
