/*
 * How `dmprof ctl` talks to a process. It queues a signal for the runtime's thread, so the kernel
 * decides who may ask, as for kill(2), and the process listens on nothing. The answer is one
 * datagram to an abstract socket: an error number in decimal, a space, and any text.
 */
#pragma once

#include <stdint.h>

#define CONTROL_THREAD_NAME "dmprof-runtime"

/* glibc keeps this signal from programs, and sends it only to a thread that is being cancelled. */
#define CONTROL_SIGNAL 32

/* Followed by the signal's value as 16 hexadecimal digits. */
#define CONTROL_SOCKET_PREFIX "dmprof-ctl."

#define CONTROL_PAUSED "paused"

/*
 * With CONTROL_START, a signal's si_errno above 0 is the sampling gap in bytes. Otherwise the
 * process keeps its own.
 */

/* The low byte of the signal's value; the rest is random. */
typedef enum {
	CONTROL_START = 1,
	CONTROL_STOP,
	CONTROL_DUMP,
	CONTROL_PURGE,
	CONTROL_SCAN,
	CONTROL_DETACH,
	CONTROL_STATE, /* The answer is CONTROL_PAUSED, or empty. */
	/*
	 * The answer is five hexadecimal numbers: SHADOW_VERSION; the shadow's root, or 0 if it has
	 * samples; its shift; whether there is an interpreter; and whether the shadow has every
	 * block.
	 */
	CONTROL_SHADOW,
} control_action;
