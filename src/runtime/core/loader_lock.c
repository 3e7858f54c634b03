#include "runtime/core/loader_lock.h"

#include "runtime/core/runtime.h"

#include <dlfcn.h>

static struct {
	void (*_Atomic work)(void);
	_Atomic pid_t thread;
} holder;

bool loader_lock_is_held(void)
{
	return holder.thread && holder.thread == SYSTEM_CALL(SYS_gettid);
}

static void do_nothing(void)
{
}

/* glibc has no call that takes its lock, but dlsym holds it while it resolves an indirect function.
 */
__attribute__((used)) static void (*resolve(void))(void)
{
	if (loader_lock_is_held())
		holder.work();
	return do_nothing;
}

EXPORTED void dmprof_loader_lock(void) __attribute__((ifunc("resolve")));

void loader_lock_run(void (*work)(void))
{
	holder.work = work;
	holder.thread = (pid_t)SYSTEM_CALL(SYS_gettid);
	(void)dlsym(RTLD_DEFAULT, "dmprof_loader_lock");
	holder.thread = 0;
}
