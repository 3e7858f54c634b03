/* What the runtime's unit tests share. Each test runs in a process of its own. */
#pragma once

#include "runtime/core/runtime.h"

#include <check.h>

void add_call_frame_tests(TCase *tests);
void add_container_tests(TCase *tests);
void add_name_tests(TCase *tests);
void add_output_tests(TCase *tests);
void add_plan_tests(TCase *tests);
void add_request_tests(TCase *tests);
void add_shadow_tests(TCase *tests);
void add_stack_tests(TCase *tests);

enum {
	THREADS = 4
};

/* Runs work in THREADS threads that start together, each with its index, and waits for them. */
void in_threads(void (*work)(size_t index));

/* How many more calls of arena_take() succeed. It starts out as good as unlimited. */
extern _Atomic long arena_takes_left;

/* Like ck_assert(), which writes to a file at each call, for loops and for threads. */
#define expect(condition) ((condition) ? (void)0 : (void)ck_abort_msg("failed: %s", #condition))
