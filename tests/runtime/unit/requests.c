/* How a thread that starts the server learns what became of it. */
#include "runtime/core/requests.h"
#include "runtime/core/process.h"
#include "runtime_unit.h"

#include <pthread.h>

static void *serve_and_end(void *data)
{
	requests_announce_server();
	requests_begin_serving();
	expect(requests_try_end_serving());
	return data;
}

static void *die_before_serving(void *data)
{
	requests_announce_server();
	return data;
}

static void run_to_its_end(void *(*server)(void *))
{
	pthread_t thread;
	expect(pthread_create(&thread, NULL, server, NULL) == 0);
	pthread_join(thread, NULL);
}

/* The helper of a child does this, if it was forked just as `attach` ended. */
START_TEST(a_server_that_has_come_and_gone_is_not_waited_for)
{
	process_start(NULL);
	run_to_its_end(serve_and_end);
	ck_assert_int_eq(requests_await_server(), 0);
	ck_assert(!requests_have_server());

	run_to_its_end(die_before_serving);
	ck_assert_int_eq(requests_await_server(), ESRCH);
}
END_TEST

void add_request_tests(TCase *tests)
{
	tcase_add_test(tests, a_server_that_has_come_and_gone_is_not_waited_for);
}
