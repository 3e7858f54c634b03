/* The calls that set a limit, or that lock memory, which the runtime must not use up. */
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/lifecycle/memory_lock.h"
#include "runtime/lifecycle/process_limit.h"

#include <sys/mman.h>
#include <sys/resource.h>

static int note_limit(int result, int resource, const void *new_limit)
{
	if (result != 0 || !new_limit ||
	    (resource != RLIMIT_AS && resource != RLIMIT_DATA && resource != RLIMIT_NPROC) ||
	    !runtime_prepare() || !process_is_ours())
		return result;
	BUSY();
	memory_limit_refresh();
	if (resource == RLIMIT_NPROC && requests_have_server() && !process_limit_has_room(true))
		helper_make_room();
	return result;
}

#define DEFINE_HOOK(name, parameters, arguments)                                                   \
	REAL_DECLARE(name);                                                                        \
	EXPORTED int name parameters                                                               \
	{                                                                                          \
		return note_limit(REAL(name) arguments, resource, limit); /* NOLINT */             \
	}

/* clang-format off */
DEFINE_HOOK(setrlimit, (__rlimit_resource_t resource, const struct rlimit *limit), (resource, limit))
DEFINE_HOOK(setrlimit64, (__rlimit_resource_t resource, const struct rlimit64 *limit), (resource, limit))
DEFINE_HOOK(prlimit,
	    (pid_t pid, __rlimit_resource_t resource, const struct rlimit *limit, struct rlimit *old),
	    (pid, resource, limit, old))
DEFINE_HOOK(prlimit64,
	    (pid_t pid, __rlimit_resource_t resource, const struct rlimit64 *limit, struct rlimit64 *old),
	    (pid, resource, limit, old))
/* clang-format on */

REAL_DECLARE(mlockall);

EXPORTED int mlockall(int flags)
{
	int error = flags & MCL_CURRENT && runtime_prepare() ? memory_lock_program(flags) : ENOTSUP;
	if (error == ENOTSUP)
		return REAL(mlockall)(flags);
	if (error)
		errno = error;
	return error ? -1 : 0;
}
