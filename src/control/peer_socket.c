#include "control/peer_socket.h"

#include "control/inject/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool enter(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int cause = fd < 0 || setns(fd, 0) != 0 ? errno : 0;
	if (fd >= 0)
		close(fd);
	errno = cause;
	return !cause;
}

/* Puts a socket of that network in place of fd. Returns an error number, or 0. */
static int replace_socket(int fd, int type, const char *network, const char *users)
{
	if (!enter(network) && !(enter(users) && enter(network)))
		return EPERM;
	int inner = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	int cause = inner < 0 || dup3(inner, fd, O_CLOEXEC) < 0 ? errno : 0;
	if (inner >= 0)
		close(inner);
	return cause;
}

int peer_socket_new(pid_t pid, pid_t tid, int type)
{
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || thread_shares(pid, tid, "ns/net"))
		return fd;
	g_autofree char *network = thread_path(pid, tid, "ns/net");
	g_autofree char *users = thread_path(pid, tid, "ns/user");
	/*
	 * There is no way back from a user namespace, so a child that shares our descriptors goes.
	 */
	pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES, NULL, NULL, NULL, NULL);
	if (child == 0)
		syscall(SYS_exit_group, replace_socket(fd, type, network, users));
	int status = W_EXITCODE(errno, 0);
	while (child > 0 && waitpid(child, &status, __WALL) < 0 && errno == EINTR)
		;
	if (status == 0)
		return fd;
	close(fd);
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
	return -1;
}
