/* The calls that end a process without running its destructors. */
#include "runtime/core/real_functions.h"
#include "runtime/lifecycle/ending.h"

#include <stdlib.h>

REAL_DECLARE(_exit);

EXPORTED void _exit(int status)
{
	ending_exit_at_once();
	REAL(_exit)(status);
	__builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
	ending_exit_at_once();
	REAL(_exit)(status);
	__builtin_unreachable();
}
