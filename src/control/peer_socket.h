/* Makes the sockets that another process can reach by an abstract name. */
#pragma once

#include <sys/types.h>

/*
 * Returns a Unix socket of this type in a thread's network namespace; or -1, with errno set.
 * Another namespace takes root, or the user who owns it.
 */
int peer_socket_new(pid_t pid, pid_t tid, int type);
