#include "control/handshake.h"

#include "base/error.h"
#include "control/ctl_client.h"
#include "control/inject/inject.h"
#include "control/inject/malloc_arena.h"
#include "control/inject/stub.h"
#include "control/inject/threads.h"
#include "control/peer_socket.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	CONNECT_SECONDS = 5,
	LOOK_MILLISECONDS = 100,
};

static void close_descriptor(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define CLOSED_AT_END __attribute__((cleanup(close_descriptor)))

/*
 * The library names libdl and libpthread for the sake of glibc before 2.34. A process that old has
 * loaded them, and a newer one may have a root without them. Both names become libc's.
 */
static void drop_old_dependencies(char *bytes, size_t size_bytes)
{
	static const char *const names[] = { "libdl.so.2", "libpthread.so.0" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		char *name = memmem(bytes, size_bytes, names[i], strlen(names[i]) + 1);
		if (name)
			memcpy(name, "libc.so.6", sizeof("libc.so.6"));
	}
}

/* The process can load a copy in memory whatever its user, and whatever its root. */
static int copy_to_memory(const char *path, const char *name, GError **error)
{
	g_autofree char *bytes = NULL;
	size_t size_bytes;
	if (!g_file_get_contents(path, &bytes, &size_bytes, error))
		return -1;
	if (g_str_equal(name, ATTACH_LIBRARY_NAME))
		drop_old_dependencies(bytes, size_bytes);
	int fd = memfd_create(name, MFD_CLOEXEC);
	if (fd >= 0 && write(fd, bytes, size_bytes) == (ssize_t)size_bytes)
		return fd;
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: cannot copy it: %s", path,
		    g_strerror(errno));
	close_descriptor(&fd);
	return -1;
}

static int copy_libgcc(GError **error)
{
	static const char name[] = ATTACH_LIBGCC_NAME;
	void *library = dlopen(name, RTLD_LAZY);
	struct link_map *loaded = NULL;
	if (library)
		dlinfo(library, RTLD_DI_LINKMAP, &loaded);
	return copy_to_memory(loaded ? loaded->l_name : name, name, error);
}

static int listen_for(const target *process, uint64_t token, GError **error)
{
	struct sockaddr_un address = { AF_UNIX, { '\0', STUB_SOCKET_LETTER } };
	uint32_t name = (uint32_t)token;
	memcpy(address.sun_path + 2, &name, sizeof(name));
	int fd = peer_socket_new(process->pid, process->tid, SOCK_SEQPACKET);
	if (fd >= 0 &&
	    bind(fd, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + 2 + sizeof(name)) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return fd;
	target_refuse(process->pid, error, "cannot listen in its network namespace: %s%s",
		      g_strerror(errno), errno == EPERM ? "; run this as root, on the host" : "");
	close_descriptor(&fd);
	return -1;
}

static bool await_input(pid_t pid, int fd, int64_t deadline)
{
	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, LOOK_MILLISECONDS) <= 0)
		if (g_get_monotonic_time() > deadline || !threads_find_alive(pid))
			return false;
	return true;
}

/* Anyone can connect to an abstract socket, so only what the kernel says is pid counts. */
static int accept_from(pid_t pid, int listener)
{
	int64_t deadline = g_get_monotonic_time() + CONNECT_SECONDS * G_TIME_SPAN_SECOND;
	while (await_input(pid, listener, deadline)) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		struct ucred peer = { 0 };
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
		if (fd < 0 || peer.pid == pid)
			return fd;
		close(fd);
	}
	return -1;
}

static void send_with(int fd, const void *bytes, size_t size_bytes, const int *fds, size_t count)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)bytes, size_bytes },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(count * sizeof(int)) };
	struct cmsghdr *header = (struct cmsghdr *)control;
	*header = (struct cmsghdr){ CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), fds, count * sizeof(int));
	sendmsg(fd, &message, MSG_NOSIGNAL);
}

static bool fail_silent(pid_t pid, const char *cause, GError **error)
{
	return target_refuse(pid, error, "%s", threads_find_alive(pid) ? cause : "it has ended");
}

static bool await_start(pid_t pid, int fd, GError **error)
{
	char answer[1024] = "";
	int64_t deadline = g_get_monotonic_time() + ctl_seconds_to_wait(pid) * G_TIME_SPAN_SECOND;
	if (!await_input(pid, fd, deadline))
		return fail_silent(pid,
				   "it did not finish loading the library; another thread may be "
				   "holding the loader's lock",
				   error);
	/* If it left a message of ours unread, the first call only reports that. */
	if (recv(fd, answer, sizeof(answer) - 1, 0) < 0)
		recv(fd, answer, sizeof(answer) - 1, MSG_DONTWAIT);
	if (g_str_equal(answer, ATTACH_STARTED))
		return true;
	if (!answer[0])
		return fail_silent(pid, "it ran another program, or closed our connection", error);
	return target_refuse(pid, error, "%s%s",
			     g_str_has_prefix(answer, "it") ? "" : "its loader says: ", answer);
}

int handshake_start(target **process, const handshake_request *asked, GError **error)
{
	pid_t pid = (*process)->pid;
	attach_load_message load = { 0, ATTACH_LIBRARY_NAME, ATTACH_ENTRY, ATTACH_PATH };
	if (getrandom(&load.token, sizeof(load.token), 0) != sizeof(load.token)) {
		target_refuse_for(pid, errno, error);
		return -1;
	}
	CLOSED_AT_END int library = copy_to_memory(asked->library, ATTACH_LIBRARY_NAME, error);
	CLOSED_AT_END int libgcc = library < 0 ? -1 : copy_libgcc(error);
	CLOSED_AT_END int listener = libgcc < 0 ? -1 : listen_for(*process, load.token, error);
	g_autoptr(injection) injected =
		listener < 0 ? NULL : injection_start(process, load.token, asked->is_forced, error);
	if (!injected)
		return -1;
	int fd = accept_from(pid, listener);
	if (fd < 0) {
		fail_silent(
			pid,
			"it did not start a thread and connect to us; it may be frozen, or at its "
			"limit on processes, memory or open files",
			error);
		return -1;
	}
	/* Starting the thread may have been the process's first use of malloc. */
	if (!(*process)->arena.address && malloc_arena_find(*process))
		stub_write_arena(*process);
	send_with(fd, &load, sizeof(load), (int[]){ library, libgcc }, 2);
	send_with(fd, &asked->settings, sizeof(asked->settings), &asked->folder, 1);
	if (await_start(pid, fd, error))
		return fd;
	close(fd);
	return -1;
}
