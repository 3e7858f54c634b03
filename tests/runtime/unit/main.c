#include "runtime_unit.h"

#include <pthread.h>

static pthread_barrier_t start_line;
static void (*thread_work)(size_t index);

static void *run_thread(void *index)
{
	pthread_barrier_wait(&start_line);
	thread_work((size_t)index);
	return NULL;
}

void in_threads(void (*work)(size_t index))
{
	pthread_t threads[THREADS];
	thread_work = work;
	pthread_barrier_init(&start_line, NULL, THREADS);
	for (size_t i = 0; i < THREADS; i++)
		expect(pthread_create(&threads[i], NULL, run_thread, (void *)i) == 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&start_line);
}

/* check ends each test's process by exit(), which makes a test with a race report fail. */
int main(void)
{
	TCase *tests = tcase_create("runtime");
	add_call_frame_tests(tests);
	add_container_tests(tests);
	add_name_tests(tests);
	add_output_tests(tests);
	add_plan_tests(tests);
	add_request_tests(tests);
	add_shadow_tests(tests);
	add_stack_tests(tests);
	Suite *suite = suite_create("runtime");
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	int failures = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failures > 0;
}
