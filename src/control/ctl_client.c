#include "control/ctl_client.h"

#include "base/error.h"
#include "capture/proc/proc_stat.h"
#include "control/inject/threads.h"
#include "control/peer_socket.h"
#include "format/attach.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	DETACH_SECONDS = 5
};

static char *fail(pid_t pid, const char *cause, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "process %d: %s", pid, cause);
	return NULL;
}

static bool is_launcher(pid_t pid)
{
	return thread_is_named(pid, pid, "dmprof");
}

/* A shell's $! is the id of `dmprof record`, which stands for the command that it runs. */
static pid_t recorded_command(pid_t pid)
{
	g_autofree char *children = thread_read(pid, pid, "children");
	pid_t child = children ? (pid_t)g_ascii_strtoll(children, NULL, 10) : 0;
	return child && is_launcher(pid) ? child : pid;
}

/*
 * The signal would kill any thread but this one. It is missing for a moment after a start, a fork,
 * an exec or a change of user. is_expected waits a little even where nothing shows that it will
 * come.
 */
static pid_t await_runtime_thread(pid_t *pid, bool is_expected)
{
	enum {
		PAUSE_MICROSECONDS = 10000,
		TRIES = 200,
		/* Between two images, a process shows no sign of what is to come. */
		TRIES_WITH_NO_SIGN = 20,
	};
	const pid_t asked = *pid;
	for (int tries = 0, blank_tries = 0;
	     tries < TRIES && blank_tries < (is_expected ? TRIES_WITH_NO_SIGN : 1); tries++) {
		*pid = recorded_command(asked);
		pid_t tid = threads_find_named(*pid, CONTROL_THREAD_NAME);
		if (tid)
			return tid;
		g_autofree char *maps = thread_read(*pid, *pid, "maps");
		blank_tries += !is_launcher(asked) && !(maps && strstr(maps, "/libdmprof.so"));
		if (is_expected || !blank_tries)
			g_usleep(PAUSE_MICROSECONDS);
	}
	return 0;
}

static bool bind_for_answer(int fd, uint64_t value)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = g_snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
				CONTROL_SOCKET_PREFIX "%016" G_GINT64_MODIFIER "x", value);
	return setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) == 0 &&
	       bind(fd, (struct sockaddr *)&address,
		    offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0;
}

/* Anyone can send to an abstract socket, so only what the kernel says is from pid counts. */
static char *receive_from(int fd, pid_t pid, pid_t tid)
{
	char text[2 * PATH_MAX];
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	struct msghdr message = { .msg_iov = &(struct iovec){ text, sizeof(text) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(fd, &message, MSG_DONTWAIT);
	struct cmsghdr *header = length > 0 ? CMSG_FIRSTHDR(&message) : NULL;
	struct ucred sender = { 0 };
	if (header && header->cmsg_type == SCM_CREDENTIALS)
		memcpy(&sender, CMSG_DATA(header), sizeof(sender));
	/* gVisor names the sending thread, where Linux names its process. */
	return sender.pid == pid || sender.pid == tid ? g_strndup(text, length) : NULL;
}

static const char *explain(int cause, control_action action)
{
	if (cause == ENOTSUP)
		return action == CONTROL_PURGE ? "dmprof found no function to purge its allocator"
					       : "its blocks cannot be recorded";
	if (cause == ESHUTDOWN)
		return "it is detaching";
	return cause == EIO ? "its recording has stopped" : g_strerror(cause);
}

static bool is_stopped(pid_t pid, pid_t tid)
{
	g_autofree char *text = thread_read(pid, tid, "stat");
	proc_stat stat;
	return proc_stat_parse(text, &stat) && stat.state == 'T';
}

uint64_t ctl_resident_bytes(pid_t pid)
{
	g_autofree char *statm = thread_read(pid, threads_find_alive(pid), "statm");
	const char *field = statm ? strchr(statm, ' ') : NULL;
	return field ? g_ascii_strtoull(field, NULL, 10) * getpagesize() : 0;
}

int ctl_seconds_to_wait(pid_t pid)
{
	enum {
		LEAST_SECONDS = 10,
		SECONDS_PER_GIB = 10
	};
	return LEAST_SECONDS + (int)(ctl_resident_bytes(pid) * SECONDS_PER_GIB >> 30);
}

static char *give_up(pid_t pid, pid_t tid, int seconds, GError **error)
{
	g_autofree char *cause = g_strdup_printf(
		"no answer in %d seconds; %s. It may still carry the request out", seconds,
		is_stopped(pid, tid)
			? "it has been stopped"
			: "it may be frozen or traced, its disk may be slow, or a filter may forbid it sockets");
	return fail(pid, cause, error);
}

static char *ask(int fd, pid_t pid, pid_t tid, control_action action, int argument, GError **error)
{
	uint64_t value;
	if (getrandom(&value, sizeof(value), 0) != sizeof(value))
		return fail(pid, g_strerror(errno), error);
	value = value << 8 | action;
	siginfo_t request = { .si_signo = CONTROL_SIGNAL,
			      .si_errno = argument,
			      .si_code = SI_QUEUE };
	request.si_value.sival_ptr = (void *)(uintptr_t)value;
	if (!bind_for_answer(fd, value) ||
	    syscall(SYS_rt_tgsigqueueinfo, pid, tid, CONTROL_SIGNAL, &request) != 0)
		return fail(pid, g_strerror(errno), error);

	int seconds = ctl_seconds_to_wait(pid);
	gint64 deadline = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
	for (bool is_alive = true; is_alive;) {
		if (g_get_monotonic_time() > deadline)
			return give_up(pid, tid, seconds, error);
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 100);
		is_alive = thread_is_named(pid, tid, CONTROL_THREAD_NAME);
		g_autofree char *answer = receive_from(fd, pid, tid);
		if (!answer)
			continue;
		char *text;
		int cause = (int)g_ascii_strtoll(answer, &text, 10);
		g_strchug(text);
		return cause ? fail(pid, *text ? text : explain(cause, action), error)
			     : g_strdup(text);
	}
	return fail(pid, "it ended, or changed its user or image, before it answered", error);
}

/* A process in a container names its dump by a path that only it has. */
static char *path_from_here(pid_t pid, pid_t tid, const char *path)
{
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
	struct stat theirs, ours;
	bool is_elsewhere = !thread_shares(pid, tid, "ns/mnt") && stat(inside, &theirs) == 0 &&
			    (stat(path, &ours) != 0 || ours.st_ino != theirs.st_ino ||
			     ours.st_dev != theirs.st_dev);
	return g_strdup(is_elsewhere ? inside : path);
}

bool ctl_find_server(pid_t *pid)
{
	return await_runtime_thread(pid, false);
}

bool ctl_await_detach(pid_t pid)
{
	int64_t deadline = g_get_monotonic_time() + DETACH_SECONDS * G_TIME_SPAN_SECOND;
	while (threads_find_named(pid, CONTROL_THREAD_NAME)) {
		if (g_get_monotonic_time() > deadline)
			return false;
		g_usleep(1000);
	}
	return true;
}

static char *send_request(pid_t pid, control_action action, int argument, GError **error)
{
	if (kill(pid, 0) != 0)
		return fail(pid,
			    errno == EPERM
				    ? "permission denied: only its owner and root may steer it"
				    : g_strerror(errno),
			    error);
	pid_t tid = await_runtime_thread(&pid, true);
	if (!tid)
		return fail(
			pid,
			"it is not running under dmprof; see dmprof attach, dmprof record --paused, or dmprof snapshot",
			error);
	if (is_stopped(pid, tid))
		return fail(pid,
			    "it is stopped, and so gives no answer; continue it with kill -CONT",
			    error);

	int fd = peer_socket_new(pid, tid, SOCK_DGRAM);
	if (fd < 0)
		return fail(pid,
			    errno == EPERM ? "it is in another network namespace, which only root "
					     "on the host may enter"
					   : g_strerror(errno),
			    error);
	g_autofree char *answer = ask(fd, pid, tid, action, argument, error);
	close(fd);
	if (answer && action == CONTROL_DETACH && !ctl_await_detach(pid))
		return fail(pid, "it has stopped recording, but has yet to take its hooks out",
			    error);
	return answer && (action == CONTROL_DUMP || action == CONTROL_SCAN)
		       ? path_from_here(pid, tid, answer)
		       : g_steal_pointer(&answer);
}

char *ctl_send(pid_t pid, control_action action, GError **error)
{
	return send_request(pid, action, 0, error);
}

bool ctl_start(pid_t pid, uint64_t sample_bytes, GError **error)
{
	g_autofree char *answer =
		send_request(pid, CONTROL_START, (int)MIN(sample_bytes, INT_MAX), error);
	return answer;
}
