#include "runtime/core/loader_lock.h"

#include "runtime/core/this_thread.h"

#include <dlfcn.h>

struct locked_work {
	void (*run)(void *data);
	void *data;
};

bool loader_lock_is_held(void)
{
	return this_thread.locked_work;
}

static void do_nothing(void)
{
}

/*
 * glibc has no call that takes its lock, but dlsym holds it while it resolves an indirect function.
 */
__attribute__((used)) static void (*resolve(void))(void)
{
	if (loader_lock_is_held())
		this_thread.locked_work->run(this_thread.locked_work->data);
	return do_nothing;
}

EXPORTED void dmprof_loader_lock(void) __attribute__((ifunc("resolve")));

void loader_lock_run(void (*work)(void *data), void *data)
{
	const struct locked_work *outer = this_thread.locked_work, inner = { work, data };
	this_thread.locked_work = &inner;
	atomic_signal_fence(memory_order_seq_cst);
	(void)dlsym(RTLD_DEFAULT, "dmprof_loader_lock");
	atomic_signal_fence(memory_order_seq_cst);
	this_thread.locked_work = outer;
}
