/* dmprof.h, as the library that defines its calls sees it. */
#pragma once

#define DMPROF_BUILDING_LIBRARY
#include "runtime/dmprof.h"

#include "runtime/process.h"
#include "runtime/thread.h"

/* For a call of the program's, which may come before any hook has been. */
#define API_ENTERED(name)                                                                          \
	process_prepare();                                                                         \
	ENTERED(name)

/* Turns an error number, or 0, into what a call returns. */
static inline int api_result(int error)
{
	if (error)
		errno = error;
	return error ? -1 : 0;
}
