#include "control/launch.h"

#include "base/error.h"
#include "control/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
	sigset_t mask;
	struct sigaction on_child;
} inherited_signals;

/* The variables by which a service manager names the process that it has started. */
static const char *const pid_variables[] = { "LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID" };

static bool names_process(const char *variable, pid_t pid)
{
	g_autofree char *number = g_strdup_printf("%d", pid);
	return g_strcmp0(g_getenv(variable), number) == 0;
}

bool launch_is_main_process(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pid_variables); i++)
		if (names_process(pid_variables[i], getpid()))
			return true;
	/* systemd sets SYSTEMD_EXEC_PID only from version 248 on. */
	return g_getenv("NOTIFY_SOCKET") && !g_getenv("SYSTEMD_EXEC_PID");
}

/* It waits for a byte from the socket before the exec, and writes errno there if that fails. */
G_GNUC_NORETURN static void become(char **arguments, char **environment,
				   const inherited_signals *inherited, int socket)
{
	/* SIGKILL cannot be passed on in any other way. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	char *pid = g_strdup_printf("%d", getpid());
	for (size_t i = 0; i < G_N_ELEMENTS(pid_variables); i++)
		if (names_process(pid_variables[i], getppid()))
			environment = g_environ_setenv(environment, pid_variables[i], pid, TRUE);
	char go;
	if (read(socket, &go, 1) != 1)
		_exit(LAUNCH_FAILED);
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	execvpe(arguments[0], arguments, environment);
	int cause = errno;
	_exit(write(socket, &cause, sizeof(cause)) > 0 ? LAUNCH_CANNOT_RUN : LAUNCH_FAILED);
}

/*
 * Our copy of a pipe would keep its other end from seeing the command close it. Closed standard
 * descriptors are filled, so that what we open next is not taken for one.
 */
static void let_go_of_descriptors(int *kept, bool keeps_stdout)
{
	int moved = dup2(*kept, STDERR_FILENO + 1);
	if (*kept < moved)
		close(*kept);
	*kept = moved;
	closefrom(STDERR_FILENO + 2);
	int nothing = open("/dev/null", O_RDWR);
	if (nothing < 0)
		return;
	dup2(nothing, STDIN_FILENO);
	if (!keeps_stdout || fcntl(STDOUT_FILENO, F_GETFD) < 0)
		dup2(nothing, STDOUT_FILENO);
	if (fcntl(STDERR_FILENO, F_GETFD) < 0)
		dup2(nothing, STDERR_FILENO);
	if (nothing > STDERR_FILENO)
		close(nothing);
}

static int report_failure(const char *program, int cause, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", program, g_strerror(cause));
	return cause == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN;
}

int launch_in_place(char **arguments, char **environment, GError **error)
{
	execvpe(arguments[0], arguments, environment);
	return report_failure(arguments[0], errno, error);
}

bool launch_run(char **arguments, char **environment, bool keeps_stdout, launch_result *result,
		GError **error)
{
	inherited_signals inherited;
	sigset_t signals;
	sigfillset(&signals);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited.on_child);
	sigprocmask(SIG_BLOCK, &signals, &inherited.mask);

	int ends[2];
	bool has_socket = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
	*result = (launch_result){ .pid = has_socket ? fork() : -1, .failure = LAUNCH_FAILED };
	if (result->pid < 0) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "cannot start a process: %s",
			    g_strerror(errno));
		return false;
	}
	if (result->pid == 0) {
		close(ends[0]);
		become(arguments, environment, &inherited, ends[1]);
	}

	close(ends[1]);
	let_go_of_descriptors(&ends[0], keeps_stdout);
	/* It comes second, so that it cannot get a signal that the command has missed. */
	witness beside = witness_start(arguments);
	int cause = 0;
	bool has_failed =
		send(ends[0], "", 1, MSG_NOSIGNAL) == 1 && read(ends[0], &cause, sizeof(cause)) > 0;
	close(ends[0]);
	result->wait_status = relay_until_end(result->pid, &beside);
	/* A closed stderr must not change how we end. */
	sigaddset(&inherited.mask, SIGPIPE);
	sigaddset(&inherited.mask, SIGXFSZ);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
	if (has_failed)
		result->failure = report_failure(arguments[0], cause, error);
	return !has_failed;
}

int launch_end_alike(const launch_result *result)
{
	if (!WIFSIGNALED(result->wait_status))
		return WEXITSTATUS(result->wait_status);

	int number = WTERMSIG(result->wait_status);
	/* A core file of ours would replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	relay_take_signal(number);
	return 128 + number;
}
