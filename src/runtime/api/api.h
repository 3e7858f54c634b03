/* dmprof.h, as the library that defines its calls sees it. */
#pragma once

#define DMPROF_BUILDING_LIBRARY
#include "runtime/dmprof.h"

#include "runtime/hooks/hooks.h"
#include "runtime/track/thread.h"

/* Like ENTERED(), for a call of dmprof.h, which may come before the runtime has been prepared. */
#define API_ENTERED(name)                                                                          \
	runtime_prepare();                                                                         \
	ENTERED(name)

/* Turns an error number, or 0, into the result of a call: -1 with errno set, or 0. */
static inline int api_result(int error)
{
	if (error)
		errno = error;
	return error ? -1 : 0;
}
