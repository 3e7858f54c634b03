#include "control/ctl_client.h"

#include "base/error.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static char *fail(pid_t pid, const char *cause, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "process %d: %s", pid, cause);
	return NULL;
}

static char *read_thread_file(pid_t pid, pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
	g_autofree char *text = NULL;
	g_file_get_contents(path, &text, NULL, NULL);
	return g_steal_pointer(&text);
}

/* The signal would kill any other thread. A program's main thread is never it, whatever its name.
 */
static bool is_runtime_thread(pid_t pid, pid_t tid)
{
	g_autofree char *name = read_thread_file(pid, tid, "comm");
	return tid != pid && g_strcmp0(name, CONTROL_THREAD_NAME "\n") == 0;
}

static pid_t find_runtime_thread(pid_t pid)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);
		if (is_runtime_thread(pid, tid))
			return tid;
	}
	return 0;
}

static bool is_launcher(pid_t pid)
{
	g_autofree char *name = read_thread_file(pid, pid, "comm");
	return g_strcmp0(name, "dmprof\n") == 0;
}

/* A shell's $! is the id of `dmprof record`, which stands for the command that it runs. */
static pid_t recorded_command(pid_t pid)
{
	g_autofree char *children = read_thread_file(pid, pid, "children");
	pid_t child = children ? (pid_t)g_ascii_strtoll(children, NULL, 10) : 0;
	return child && is_launcher(pid) ? child : pid;
}

/* The thread is missing for a moment after a start, a fork, an exec or a change of user. */
static pid_t await_runtime_thread(pid_t *pid)
{
	enum {
		PAUSE_MICROSECONDS = 10000,
		TRIES = 200,
		/* Between two images, a process shows no sign of what is to come. */
		TRIES_WITH_NO_SIGN = 20,
	};
	const pid_t asked = *pid;
	for (int tries = 0, blank_tries = 0; tries < TRIES && blank_tries < TRIES_WITH_NO_SIGN;
	     tries++) {
		*pid = recorded_command(asked);
		pid_t tid = find_runtime_thread(*pid);
		if (tid)
			return tid;
		g_autofree char *maps = read_thread_file(*pid, *pid, "maps");
		blank_tries += !is_launcher(asked) && !(maps && strstr(maps, "/libdmprof.so"));
		g_usleep(PAUSE_MICROSECONDS);
	}
	return 0;
}

static bool shares_network_namespace(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
	g_autofree char *theirs = g_file_read_link(path, NULL);
	g_autofree char *ours = g_file_read_link("/proc/self/ns/net", NULL);
	return !theirs || !ours || g_str_equal(theirs, ours);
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
		return action == CONTROL_PURGE ? "its allocator has no way to purge"
					       : "its blocks cannot be recorded";
	return cause == EIO ? "its recording has stopped" : g_strerror(cause);
}

static bool is_stopped(pid_t pid, pid_t tid)
{
	g_autofree char *stat = read_thread_file(pid, tid, "stat");
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	return name_end && name_end[1] && name_end[2] == 'T';
}

/* A dump takes longer the more memory there is, so each GiB earns the process more time. */
static int seconds_to_wait(pid_t pid, pid_t tid)
{
	enum {
		LEAST_SECONDS = 10,
		SECONDS_PER_GIB = 10
	};
	g_autofree char *statm = read_thread_file(pid, tid, "statm");
	const char *field = statm ? strchr(statm, ' ') : NULL;
	uint64_t resident_bytes = field ? g_ascii_strtoull(field, NULL, 10) * getpagesize() : 0;
	return LEAST_SECONDS + (int)(resident_bytes * SECONDS_PER_GIB >> 30);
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

static char *ask(int fd, pid_t pid, pid_t tid, control_action action, GError **error)
{
	uint64_t value;
	if (getrandom(&value, sizeof(value), 0) != sizeof(value))
		return fail(pid, g_strerror(errno), error);
	value = value << 8 | action;
	siginfo_t request = { .si_signo = CONTROL_SIGNAL, .si_code = SI_QUEUE };
	request.si_value.sival_ptr = (void *)(uintptr_t)value;
	if (!bind_for_answer(fd, value) ||
	    syscall(SYS_rt_tgsigqueueinfo, pid, tid, CONTROL_SIGNAL, &request) != 0)
		return fail(pid, g_strerror(errno), error);

	int seconds = seconds_to_wait(pid, tid);
	gint64 deadline = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
	for (bool is_alive = true; is_alive;) {
		if (g_get_monotonic_time() > deadline)
			return give_up(pid, tid, seconds, error);
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 100);
		is_alive = is_runtime_thread(pid, tid);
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

char *ctl_send(pid_t pid, control_action action, GError **error)
{
	if (kill(pid, 0) != 0)
		return fail(pid,
			    errno == EPERM
				    ? "permission denied: only its owner and root may steer it"
				    : g_strerror(errno),
			    error);
	pid_t tid = await_runtime_thread(&pid);
	if (!tid)
		return fail(
			pid,
			"it is not running under dmprof; see dmprof record --paused, or dmprof snapshot",
			error);
	if (is_stopped(pid, tid))
		return fail(pid,
			    "it is stopped, and so gives no answer; continue it with kill -CONT",
			    error);
	if (!shares_network_namespace(pid))
		return fail(
			pid,
			"it cannot answer from another network namespace; run this under nsenter --net",
			error);

	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return fail(pid, g_strerror(errno), error);
	char *answer = ask(fd, pid, tid, action, error);
	close(fd);
	return answer;
}
