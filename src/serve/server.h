/* An HTTP server for a fixed list of documents, on libmicrohttpd. It has one thread. */
#pragma once

#include "serve/document.h"
#include "serve/listener.h"

/* Serves until a signal ends the process. Returns only if it cannot start. */
void server_run(const listener *place, served_document *documents, size_t count, GError **error);
