#include "runtime/core/this_thread.h"

__thread thread_locals this_thread __attribute__((tls_model("initial-exec")));

busy_scope busy_scope_begin(void)
{
	busy_scope scope = { this_thread.busy, errno };
	this_thread.busy = true;
	return scope;
}

void busy_scope_end(const busy_scope *scope)
{
	errno = scope->saved_errno;
	this_thread.busy = scope->was_busy;
}

atomic_bool freeze_is_ending;

void freeze_if_due(void)
{
	while (*(volatile bool *)&this_thread.must_freeze) {
		this_thread.must_freeze = !freeze_is_ending;
		system_sleep(SECOND / 2);
	}
}
