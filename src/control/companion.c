#include "control/companion.h"

#include "base/error.h"
#include "capture/proc/proc_stat.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct companion {
	pid_t starter;
	char folder[32]; /* The starter's, in /proc. */
	uint64_t start_ticks;
	int ended;              /* The starter's pidfd, or -1 before Linux 5.3. */
	char stderr_number[16]; /* Where the starter last had our stderr. */
};

bool companion_can_be_apart(void)
{
	int is_subreaper = 0;
	prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
	return getpid() != 1 && !is_subreaper;
}

/* The starter's pidfd, if any, stays as the next descriptor after stderr. */
static void keep_only_stderr(companion *self, bool has_stderr)
{
	if (self->ended >= 0)
		self->ended = dup2(self->ended, STDERR_FILENO + 1);
	closefrom(STDERR_FILENO + 1 + (self->ended >= 0));
	close(STDIN_FILENO);
	open("/dev/null", O_RDWR);
	dup2(STDIN_FILENO, STDOUT_FILENO);
	if (!has_stderr)
		companion_drop_stderr();
}

/* In the starter's child, whose exit leaves the companion an orphan. */
G_GNUC_NORETURN static void fork_again(companion *self, void (*work)(companion *, void *),
				       void *data, int report, bool has_stderr)
{
	setsid();
	self->ended = (int)syscall(SYS_pidfd_open, self->starter, 0);
	pid_t pid = fork();
	if (pid != 0) {
		pid = pid < 0 ? -errno : pid;
		_exit(write(report, &pid, sizeof(pid)) < 0);
	}
	keep_only_stderr(self, has_stderr);
	work(self, data);
	_exit(0);
}

/* Returns the companion's pid, or a negative error number. */
static pid_t fork_twice(companion *self, void (*work)(companion *, void *), void *data)
{
	bool has_stderr = fcntl(STDERR_FILENO, F_GETFD) >= 0;
	int report[2];
	if (pipe2(report, O_CLOEXEC) != 0)
		return -errno;
	pid_t child = fork(), pid = child < 0 ? -errno : -ECHILD;
	if (child == 0)
		fork_again(self, work, data, report[1], has_stderr);
	close(report[1]);
	if (child > 0) {
		if (read(report[0], &pid, sizeof(pid)) < 0)
			pid = -errno;
		/* Once the pipe has ended, the companion has let go of all our descriptors. */
		for (char rest; read(report[0], &rest, 1) > 0;)
			;
		waitpid(child, NULL, 0);
	}
	close(report[0]);
	return pid;
}

pid_t companion_start(void (*work)(companion *self, void *data), void *data, GError **error)
{
	companion self = { getpid(), .stderr_number = "2" };
	g_snprintf(self.folder, sizeof(self.folder), "/proc/%d", self.starter);
	proc_stat starter;
	proc_stat_read(AT_FDCWD, self.folder, &starter);
	self.start_ticks = starter.start_ticks;

	sigset_t all, mask, pending, only_child;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	sigpending(&pending);
	pid_t pid = fork_twice(&self, work, data);
	/* A blocked SIGCHLD would still be pending after an exec. */
	sigemptyset(&only_child);
	sigaddset(&only_child, SIGCHLD);
	if (!sigismember(&pending, SIGCHLD))
		sigtimedwait(&only_child, NULL, &(struct timespec){ 0 });
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (pid < 0)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "cannot start a process: %s",
			    g_strerror(-pid));
	return MAX(pid, -1);
}

bool companion_await_end(companion *self, int milliseconds)
{
	if (poll(&(struct pollfd){ self->ended, POLLIN, 0 }, 1, milliseconds) > 0)
		return true;
	if (self->ended >= 0)
		return false;
	proc_stat now;
	if (!proc_stat_read(AT_FDCWD, self->folder, &now))
		return kill(self->starter, 0) != 0 && errno == ESRCH;
	return now.start_ticks != self->start_ticks || (now.state == 'Z' && now.thread_count <= 1);
}

void companion_drop_stderr(void)
{
	dup2(STDIN_FILENO, STDERR_FILENO);
}

static bool is_open_as(const char *folder, const char *number, const struct stat *wanted)
{
	g_autofree char *path = g_build_filename(folder, number, NULL);
	struct stat file;
	return stat(path, &file) == 0 && file.st_dev == wanted->st_dev &&
	       file.st_ino == wanted->st_ino;
}

void companion_follow_stderr(companion *self)
{
	struct stat ours;
	g_autofree char *folder = g_build_filename(self->folder, "fd", NULL);
	if (fstat(STDERR_FILENO, &ours) != 0 ||
	    !(S_ISFIFO(ours.st_mode) || S_ISSOCK(ours.st_mode)) ||
	    is_open_as(folder, self->stderr_number, &ours))
		return;
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		if (is_open_as(folder, name, &ours)) {
			g_strlcpy(self->stderr_number, name, sizeof(self->stderr_number));
			return;
		}
	}
	/* A process that is exiting has closed everything, and our last words are still to come. */
	if (!companion_await_end(self, 100))
		companion_drop_stderr();
}
