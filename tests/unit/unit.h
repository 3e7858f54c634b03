/* The main of every unit test program, which supplies the one function below. */
#pragma once

#include <check.h>
#include <glib.h>

void unit_add_tests(TCase *tests);

/* Runs test once for each row of table, with the row's index in _i. */
#define unit_add_table(tests, test, table) tcase_add_loop_test(tests, test, 0, G_N_ELEMENTS(table))

/* Fails with the error's own message if there is one. */
#define unit_assert_no_error(error) ck_assert_msg(!(error), "%s", (error) ? (error)->message : "")
