#include "control/launch.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
	sigset_t mask;
	struct sigaction on_child;
} inherited_signals;

static sigset_t passed_signals(void)
{
	sigset_t signals;
	sigfillset(&signals);
	return signals;
}

/* With its default action, though it may be blocked. */
static void take_signal(int number)
{
	sigset_t only, mask;
	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, &mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

G_GNUC_NORETURN static void become(char **arguments, char **environment,
				   const inherited_signals *inherited, int report)
{
	/* SIGKILL cannot be passed on in any other way. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	execvpe(arguments[0], arguments, environment);
	int cause = errno;
	_exit(write(report, &cause, sizeof(cause)) > 0 ? LAUNCH_CANNOT_RUN : LAUNCH_FAILED);
}

/* Our copy of a pipe would keep its other end from seeing the command close it. */
static void let_go_of_descriptors(void)
{
	closefrom(STDERR_FILENO + 1);
	int nothing = open("/dev/null", O_RDWR);
	if (nothing < 0)
		return;
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	if (nothing > STDERR_FILENO)
		close(nothing);
}

static bool is_for_command(const siginfo_t *received, pid_t command)
{
	/* A terminal signals the whole group, except that a hang-up goes to the session's leader.
	 */
	if (received->si_code > 0)
		return received->si_signo == SIGHUP && getsid(0) == getpid();
	return received->si_pid != command;
}

static void wait_passing_signals(launch_result *result)
{
	sigset_t signals = passed_signals();
	bool was_asked_to_stop = false;
	for (;;) {
		pid_t changed = waitpid(result->pid, &result->wait_status, WNOHANG | WUNTRACED);
		if (changed && (changed < 0 || !WIFSTOPPED(result->wait_status)))
			break;
		/* A shell must see its job stop. But whoever sends a SIGSTOP would not continue us.
		 */
		if (changed && (WSTOPSIG(result->wait_status) != SIGSTOP || was_asked_to_stop)) {
			take_signal(WSTOPSIG(result->wait_status));
			was_asked_to_stop = false;
		}

		siginfo_t received;
		if (sigwaitinfo(&signals, &received) < 0)
			continue;
		was_asked_to_stop |= received.si_signo == SIGTSTP;
		if (!is_for_command(&received, result->pid))
			continue;
		if (received.si_code == SI_QUEUE)
			sigqueue(result->pid, received.si_signo, received.si_value);
		else
			kill(result->pid, received.si_signo);
	}
	/* What came as the command ended was meant for it, and must not end us in its place. */
	while (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0)
		;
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

bool launch_run(char **arguments, char **environment, launch_result *result, GError **error)
{
	inherited_signals inherited;
	sigset_t signals = passed_signals();
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited.on_child);
	sigprocmask(SIG_BLOCK, &signals, &inherited.mask);

	int report[2];
	*result = (launch_result){ .pid = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1,
				   .failure = LAUNCH_FAILED };
	if (result->pid < 0) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "cannot start a process: %s",
			    g_strerror(errno));
		return false;
	}
	if (result->pid == 0)
		become(arguments, environment, &inherited, report[1]);

	close(report[1]);
	int cause = 0;
	bool has_failed = read(report[0], &cause, sizeof(cause)) > 0;
	close(report[0]);
	let_go_of_descriptors();
	wait_passing_signals(result);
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
	take_signal(number);
	return 128 + number;
}
