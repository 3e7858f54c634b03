#include "control/relay.h"

#include "capture/proc/proc_stat.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * A sender may go through the processes one by one, as systemd does, or signal us and then our
 * group, as timeout(1) does. So a signal is held for the shorter time, and up to the longer while
 * its sender is still at work, to see whether the witness gets it too.
 */
enum {
	SHORTEST_HOLD_MICROSECONDS = 20000,
	LONGEST_HOLD_MICROSECONDS = 250000,
	STEP_MILLISECONDS = 5,
};

typedef struct {
	siginfo_t received;
	int64_t time;
} held_signal;

typedef struct {
	pid_t command;
	witness *beside;
	GArray *held; /* Of held_signal, oldest first. */
	/* By number: what the witness has got and we have not, and when the last of those came. */
	unsigned witnessed[NSIG];
	int64_t witnessed_times[NSIG];
	bool was_asked_to_stop;
} relay;

void relay_take_signal(int number)
{
	sigset_t only, mask;
	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, &mask);
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

static bool receive(siginfo_t *received)
{
	sigset_t all;
	sigfillset(&all);
	return sigtimedwait(&all, received, &(struct timespec){ 0 }) > 0;
}

/* Forgets up to most of the held signals with this number, and returns how many. */
static unsigned drop_held(relay *state, int number, unsigned most)
{
	unsigned count = 0;
	for (unsigned i = state->held->len; i-- > 0 && count < most;) {
		if (g_array_index(state->held, held_signal, i).received.si_signo == number) {
			g_array_remove_index(state->held, i);
			count++;
		}
	}
	return count;
}

static void hold_received(relay *state)
{
	for (held_signal next; receive(&next.received);) {
		int number = next.received.si_signo;
		state->was_asked_to_stop |= number == SIGTSTP;
		/* As in the kernel, SIGCONT discards the requests to stop that came before it. */
		static const int stopping[] = { SIGTSTP, SIGTTIN, SIGTTOU };
		for (size_t i = 0; number == SIGCONT && i < G_N_ELEMENTS(stopping); i++)
			drop_held(state, stopping[i], UINT_MAX);
		next.time = g_get_monotonic_time();
		if (number != SIGCHLD || next.received.si_code <= 0)
			g_array_append_val(state->held, next);
	}
}

static void collect_witnessed(relay *state)
{
	unsigned counts[NSIG] = { 0 };
	witness_collect(state->beside, counts);
	/*
	 * A command that has left our group misses the group's signals. In our place as the group's
	 * leader it could not have left, so then they are passed on.
	 */
	if (getpgrp() == getpid() && getpgid(state->command) != getpid())
		memset(counts, 0, sizeof(counts));
	int64_t now = g_get_monotonic_time();
	for (int number = 1; number < NSIG; number++) {
		if (now - state->witnessed_times[number] > LONGEST_HOLD_MICROSECONDS)
			state->witnessed[number] = 0;
		if (counts[number])
			state->witnessed_times[number] = now;
		state->witnessed[number] += counts[number];
	}
}

/* Real-time signals are counted, whereas several of an ordinary one merge while they wait. */
static void drop_witnessed(relay *state)
{
	for (int number = 1; number < NSIG; number++) {
		unsigned *count = &state->witnessed[number];
		if (number >= SIGRTMIN)
			*count -= drop_held(state, number, *count);
		else if (*count && drop_held(state, number, UINT_MAX))
			*count = 0;
	}
}

static bool is_due(const held_signal *held, int64_t now)
{
	int64_t age = now - held->time;
	if (age < SHORTEST_HOLD_MICROSECONDS)
		return false;
	if (age >= LONGEST_HOLD_MICROSECONDS || held->received.si_code > 0)
		return true;
	char folder[32];
	snprintf(folder, sizeof(folder), "/proc/%d", held->received.si_pid);
	proc_stat sender;
	return !proc_stat_read(AT_FDCWD, folder, &sender) || sender.state != 'R';
}

static bool is_for_command(const relay *state, const siginfo_t *received)
{
	if (received->si_code <= 0)
		return received->si_pid != state->command && received->si_pid != getpid();
	/* A terminal signals the whole group, but its hang-up goes to the session's leader. */
	return state->beside->socket >= 0 ||
	       (received->si_signo == SIGHUP && getsid(0) == getpid());
}

static void pass_on_due(relay *state)
{
	/* The witness is asked afterwards, so that it has all that an idle sender has sent. */
	int64_t now = g_get_monotonic_time(), due_time = -1;
	for (unsigned i = 0; i < state->held->len; i++) {
		const held_signal *held = &g_array_index(state->held, held_signal, i);
		if (!is_due(held, now))
			break;
		due_time = held->time;
	}
	collect_witnessed(state);
	hold_received(state);
	drop_witnessed(state);

	for (; state->held->len; g_array_remove_index(state->held, 0)) {
		const held_signal *held = &g_array_index(state->held, held_signal, 0);
		if (held->time > due_time)
			break;
		if (!is_for_command(state, &held->received))
			continue;
		if (held->received.si_code == SI_QUEUE)
			sigqueue(state->command, held->received.si_signo, held->received.si_value);
		else
			kill(state->command, held->received.si_signo);
	}
}

int relay_until_end(pid_t command, witness *beside)
{
	g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(held_signal));
	relay state = { command, beside, .held = held };
	sigset_t all;
	sigfillset(&all);
	int pending = signalfd(-1, &all, SFD_CLOEXEC), status = 0;
	for (;;) {
		pass_on_due(&state);
		pid_t changed = waitpid(command, &status, WNOHANG | WUNTRACED);
		if (changed && (changed < 0 || !WIFSTOPPED(status)))
			break;
		/*
		 * A shell must see its job stop. But whoever sends SIGSTOP would not continue us.
		 */
		if (changed && (WSTOPSIG(status) != SIGSTOP || state.was_asked_to_stop)) {
			relay_take_signal(WSTOPSIG(status));
			state.was_asked_to_stop = false;
		}
		struct pollfd watched[] = { { pending, POLLIN, 0 }, { beside->socket, POLLIN, 0 } };
		poll(watched, G_N_ELEMENTS(watched),
		     held->len || pending < 0 ? STEP_MILLISECONDS : -1);
	}
	if (pending >= 0)
		close(pending);
	witness_end(beside);
	/* What came as the command ended was meant for it, and must not end us in its place. */
	for (siginfo_t late; receive(&late);)
		;
	return status;
}
