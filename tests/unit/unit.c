#include "unit.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
	g_autofree char *name = g_path_get_basename(argv[0]);
	TCase *tests = tcase_create(name);
	unit_add_tests(tests);
	Suite *suite = suite_create(name);
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	int failures = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failures > 0;
}
