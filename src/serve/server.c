#include "serve/server.h"

#include "base/error.h"

#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* A connection carries one request, and has so long to send it and to take the answer. */
enum {
	ASKING_SECONDS = 5,
	TAKING_SECONDS = 30,
	CONNECTION_LIMIT = 500,
	/* Past this many, those that are slowest to ask make room. */
	CROWD = 400,
	REQUEST_BYTES = 16 << 10,
	TICK_MILLISECONDS = 250,
};

typedef struct {
	struct MHD_Connection *connection;
	int64_t deadline_microseconds;
	served_document *awaited; /* While it is suspended. */
	bool has_asked, has_waited;
} client;

typedef struct {
	const listener *place;
	served_document *documents;
	size_t count;
	GPtrArray *clients; /* The oldest first. */
} server;

static void allow_seconds(client *asker, int seconds)
{
	asker->deadline_microseconds = g_get_monotonic_time() + (int64_t)seconds * G_USEC_PER_SEC;
}

static void note_connection(void *data, struct MHD_Connection *connection, void **context,
			    enum MHD_ConnectionNotificationCode event)
{
	server *self = data;
	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		g_ptr_array_remove(self->clients, *context);
		return;
	}
	client *added = *context = g_new0(client, 1);
	added->connection = connection;
	allow_seconds(added, ASKING_SECONDS);
	g_ptr_array_add(self->clients, added);
}

static ssize_t read_body(void *body, uint64_t position, char *buffer, size_t capacity)
{
	size_t size_bytes = MIN(capacity, g_bytes_get_size(body) - position);
	memcpy(buffer, (const char *)g_bytes_get_data(body, NULL) + position, size_bytes);
	return (ssize_t)size_bytes;
}

static enum MHD_Result send_body(client *asker, unsigned status, const char *type, GBytes *body)
{
	struct MHD_Response *response = MHD_create_response_from_callback(
		g_bytes_get_size(body), 64 << 10, read_body, g_bytes_ref(body),
		(MHD_ContentReaderFreeCallback)g_bytes_unref);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				status == MHD_HTTP_OK ? type : "text/plain; charset=utf-8");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "X-Frame-Options", "DENY");
	enum MHD_Result result = MHD_queue_response(asker->connection, status, response);
	MHD_destroy_response(response);
	allow_seconds(asker, status == MHD_HTTP_OK ? TAKING_SECONDS : ASKING_SECONDS);
	return result;
}

static enum MHD_Result refuse(client *asker, unsigned status, const char *text)
{
	g_autoptr(GBytes) body = g_bytes_new_static(text, strlen(text));
	return send_body(asker, status, NULL, body);
}

static bool asks_for_other(struct MHD_Connection *connection, const served_document *wanted)
{
	for (const char *const *name = wanted->refused_arguments; name && *name; name++) {
		const char *value =
			MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, *name);
		if (value && *value && !g_str_equal(value, "0"))
			return true;
	}
	return false;
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version G_GNUC_UNUSED,
			      const char *upload G_GNUC_UNUSED, size_t *upload_bytes G_GNUC_UNUSED,
			      void **context G_GNUC_UNUSED)
{
	const server *self = data;
	client *asker = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
				->socket_context;
	asker->has_asked = true;
	/*
	 * A web page can point a name of its own at the loopback address, and read what is there.
	 */
	const char *host =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
	if (self->place->is_loopback && host && !listener_host_is_loopback(host))
		return refuse(asker, MHD_HTTP_FORBIDDEN,
			      "The Host header must be localhost or a loopback address.\n");
	if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
		return refuse(asker, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "Only GET and HEAD are allowed.\n");
	for (served_document *wanted = self->documents; wanted < self->documents + self->count;
	     wanted++) {
		if (!g_str_equal(path, wanted->path))
			continue;
		if (asks_for_other(connection, wanted))
			return refuse(asker, MHD_HTTP_BAD_REQUEST,
				      "This is always the whole of the newest dump, in one format. "
				      "To see what changed, compare two of them.\n");
		if (asker->has_waited || document_refresh(wanted))
			return send_body(asker,
					 wanted->has_failed ? MHD_HTTP_SERVICE_UNAVAILABLE
							    : MHD_HTTP_OK,
					 wanted->content_type, wanted->body);
		asker->awaited = wanted;
		MHD_suspend_connection(connection);
		return MHD_YES;
	}
	return refuse(asker, MHD_HTTP_NOT_FOUND, "There are /, /metrics and /debug/pprof/heap.\n");
}

static void resume_waiting(const server *self, const served_document *made)
{
	for (size_t i = 0; i < self->clients->len; i++) {
		client *asker = self->clients->pdata[i];
		if (asker->awaited != made)
			continue;
		asker->awaited = NULL;
		asker->has_waited = true;
		allow_seconds(asker, TAKING_SECONDS);
		MHD_resume_connection(asker->connection);
	}
}

/* The library's own timeout starts again with each byte, so a trickle would outlast it. */
static void drop_slow_clients(const server *self)
{
	size_t left = self->clients->len;
	int64_t now = g_get_monotonic_time();
	for (size_t i = 0; i < self->clients->len; i++) {
		const client *asker = self->clients->pdata[i];
		if (asker->awaited ||
		    (now < asker->deadline_microseconds && (asker->has_asked || left <= CROWD)))
			continue;
		left--;
		shutdown(MHD_get_connection_info(asker->connection,
						 MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
	}
}

static void await_work(const server *self, struct MHD_Daemon *daemon)
{
	g_autofree struct pollfd *watched = g_new(struct pollfd, self->count + 1);
	for (size_t i = 0; i < self->count; i++)
		watched[i] = (struct pollfd){ self->documents[i].is_being_made
						      ? self->documents[i].channel
						      : -1,
					      POLLIN, 0 };
	watched[self->count] =
		(struct pollfd){ MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
				 POLLIN, 0 };
	MHD_UNSIGNED_LONG_LONG milliseconds = TICK_MILLISECONDS;
	bool has_timeout =
		MHD_get_timeout(daemon, &milliseconds) == MHD_YES || self->clients->len > 0;
	poll(watched, self->count + 1,
	     has_timeout ? (int)MIN(milliseconds, TICK_MILLISECONDS) : -1);
	for (size_t i = 0; i < self->count; i++) {
		if (!watched[i].revents)
			continue;
		document_collect(&self->documents[i]);
		resume_waiting(self, &self->documents[i]);
	}
}

static void exit_for_signal(int number)
{
	_exit(128 + number);
}

void server_run(const listener *place, served_document *documents, size_t count, GError **error)
{
	/* A container's first process gets only the signals that it handles. */
	if (getpid() == 1) {
		signal(SIGTERM, exit_for_signal);
		signal(SIGINT, exit_for_signal);
		signal(SIGHUP, exit_for_signal);
	}

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	g_autoptr(GPtrArray) clients = g_ptr_array_new_with_free_func(g_free);
	server self = { place, documents, count, clients };
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer, &self,
		MHD_OPTION_LISTEN_SOCKET, place->fd, MHD_OPTION_CONNECTION_LIMIT,
		(unsigned)CONNECTION_LIMIT, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES, MHD_OPTION_NOTIFY_CONNECTION, note_connection, &self,
		MHD_OPTION_END);
	while (daemon && MHD_run(daemon) == MHD_YES) {
		drop_slow_clients(&self);
		await_work(&self, daemon);
	}
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "the HTTP server on %s failed", place->url);
}
