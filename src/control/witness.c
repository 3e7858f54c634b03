#include "control/witness.h"

#include "capture/proc/proc_stat.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TITLE "signal-witness"

enum {
	/* A report is one byte: a signal's number, or this once all pending ones are reported. */
	REPORT_END = 0,
	ANSWER_MILLISECONDS = 2000,
};

/*
 * Whoever picks processes by name must pick the witness only along with the command. So it loses
 * our name, and its command line becomes one that `pkill -f` matches when it matches the command's.
 */
static void take_title(char **arguments)
{
	prctl(PR_SET_NAME, TITLE);
	proc_stat self;
	proc_stat_read(AT_FDCWD, "/proc/self", &self);
	char *start = GSIZE_TO_POINTER(self.arguments_start);
	char *end = GSIZE_TO_POINTER(self.arguments_end);
	g_autofree char *command = g_strjoinv(" ", arguments);
	if (!start || end <= start)
		return;
	memset(start, 0, end - start);
	/* pidof takes the first word for the program's name. */
	int length = g_snprintf(start, end - start, "witness") + 1;
	if (length < end - start)
		g_strlcpy(start + length, command, end - start - length);
}

static void report(int socket, uint8_t number)
{
	if (send(socket, &number, 1, MSG_NOSIGNAL) != 1)
		_exit(0);
}

G_GNUC_NORETURN static void report_signals(int socket)
{
	sigset_t all;
	sigfillset(&all);
	struct pollfd watched[] = { { socket, POLLIN, 0 }, { signalfd(-1, &all, 0), POLLIN, 0 } };
	for (;;) {
		if (poll(watched, G_N_ELEMENTS(watched), -1) < 0)
			continue;
		uint8_t request;
		if (watched[0].revents && read(socket, &request, 1) != 1)
			_exit(0);
		for (int number; (number = sigtimedwait(&all, NULL, &(struct timespec){ 0 })) > 0;)
			report(socket, (uint8_t)number);
		if (watched[0].revents)
			report(socket, REPORT_END);
	}
}

witness witness_start(char **arguments)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return (witness){ .socket = -1 };
	witness child = { fork(), ends[0] };
	/*
	 * Another thread may have held a lock of GLib's, so the child uses none of its containers.
	 */
	if (child.pid == 0) {
		dup2(ends[1], STDIN_FILENO);
		closefrom(STDOUT_FILENO);
		take_title(arguments);
		/* That hides the path of our binary from those who pick processes by it. */
		prctl(PR_SET_DUMPABLE, 0);
		report_signals(STDIN_FILENO);
	}
	close(ends[1]);
	/* The answer shows that it has its title. */
	witness_collect(&child, (unsigned[NSIG]){ 0 });
	return child;
}

void witness_end(witness *child)
{
	if (child->socket >= 0)
		close(child->socket);
	if (child->pid > 0 && kill(child->pid, SIGKILL) == 0)
		waitpid(child->pid, NULL, 0);
	*child = (witness){ .socket = -1 };
}

void witness_collect(witness *child, unsigned counts[NSIG])
{
	struct pollfd answer = { child->socket, POLLIN, 0 };
	uint8_t number = REPORT_END;
	if (child->socket >= 0 && send(child->socket, &number, 1, MSG_NOSIGNAL) == 1) {
		while (poll(&answer, 1, ANSWER_MILLISECONDS) > 0 &&
		       read(child->socket, &number, 1) == 1 && number < NSIG) {
			if (number == REPORT_END)
				return;
			counts[number]++;
		}
	}
	witness_end(child);
}
