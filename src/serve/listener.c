#include "serve/listener.h"

#include "base/error.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/* Looks no name up. port gets the text after the colon, or "". The caller frees the result. */
static struct addrinfo *parse(const char *text, const char **port)
{
	bool is_bracketed = text[0] == '[';
	size_t length = strcspn(text + is_bracketed, is_bracketed ? "]" : ":");
	g_autofree char *host = g_strndup(text + is_bracketed, length);
	const char *rest = text + is_bracketed + length;
	if (is_bracketed && *rest++ != ']')
		return NULL;
	*port = *rest ? rest + 1 : rest;
	if (*rest &&
	    (*rest != ':' || !g_ascii_string_to_unsigned(*port, 10, 0, G_MAXUINT16, NULL, NULL)))
		return NULL;
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
				  .ai_socktype = SOCK_STREAM },
			*found = NULL;
	const char *number = g_ascii_strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
	return getaddrinfo(number, **port ? *port : NULL, &hints, &found) == 0 ? found : NULL;
}

static bool is_loopback(const struct addrinfo *found)
{
	const void *address = found->ai_addr;
	if (found->ai_family == AF_INET)
		return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
		       IN_LOOPBACKNET;
	const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
	return IN6_IS_ADDR_LOOPBACK(six) ||
	       (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == IN_LOOPBACKNET);
}

bool listener_host_is_loopback(const char *host)
{
	const char *port;
	struct addrinfo *found = parse(host, &port);
	bool is_ours = found && is_loopback(found);
	g_clear_pointer(&found, freeaddrinfo);
	return is_ours;
}

static bool listen_on(listener *opened, struct addrinfo *found)
{
	char host[INET6_ADDRSTRLEN], port[8];
	opened->fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (opened->fd < 0 ||
	    setsockopt(opened->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(opened->fd, found->ai_addr, found->ai_addrlen) != 0 ||
	    listen(opened->fd, SOMAXCONN) != 0 ||
	    getsockname(opened->fd, found->ai_addr, &found->ai_addrlen) != 0 ||
	    getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		return false;
	bool is_six = found->ai_family == AF_INET6;
	g_snprintf(opened->url, sizeof(opened->url), "http://%s%s%s:%s/", is_six ? "[" : "", host,
		   is_six ? "]" : "", port);
	opened->is_loopback = is_loopback(found);
	return true;
}

bool listener_open(listener *opened, const char *place, GError **error)
{
	const char *port;
	struct addrinfo *found = parse(place, &port);
	bool is_open = false;
	if (!found || !*port)
		g_set_error(
			error, DMPROF_ERROR, ERROR_USAGE,
			"--listen: expected ADDRESS:PORT, such as 127.0.0.1:7787 or [::]:7787, found \"%s\"",
			place);
	else if (!(is_open = listen_on(opened, found)))
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "cannot listen on %s: %s", place,
			    g_strerror(errno));
	g_clear_pointer(&found, freeaddrinfo);
	return is_open;
}
