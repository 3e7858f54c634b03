/* The socket that dmprof serve listens on. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	int fd;
	bool is_loopback;
	char url[80]; /* With the port that the kernel chose for 0. */
} listener;

/* Listens on ADDRESS:PORT. The address is localhost or a number, in brackets if it is IPv6. */
bool listener_open(listener *opened, const char *place, GError **error);

/* Tells whether a Host header names this machine's loopback interface, with any port. */
bool listener_host_is_loopback(const char *host);
