/* The client's side of format/attach.h: has a process load the library and start recording. */
#pragma once

#include "control/inject/target.h"
#include "format/attach.h"

typedef struct {
	const char *library; /* The path of libdmprof.so. */
	int folder;
	attach_start_message settings;
	bool is_forced;
} handshake_request;

/*
 * Returns the connection, once the process has written its first dump; or -1 with an error. The
 * process records for as long as the connection is open. *process is as for injection_start().
 */
int handshake_start(target **process, const handshake_request *asked, GError **error);
