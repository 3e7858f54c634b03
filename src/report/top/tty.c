/* ncurses itself handles SIGTSTP and SIGWINCH. Every signal that ends a program is handled here. */
#include "report/top/tty.h"

#include "base/error.h"
#include "report/top/canvas.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

enum {
	ESCAPE_DELAY_MILLISECONDS = 50,
	/* If slow work keeps the loop from ending for this long, the handler ends the program. */
	PATIENCE_SECONDS = 2,
};

static const int ending_signals[] = { SIGHUP,  SIGINT,  SIGTERM, SIGQUIT, SIGILL,  SIGTRAP,
				      SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,
				      SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ, SIGSYS };

static struct {
	SCREEN *screen;
	struct termios modes;
	char reset[256]; /* What makes the terminal normal again, for a handler to write. */
	struct sigaction actions[NSIG];
	volatile sig_atomic_t ending_signal, is_continued;
} tty;

static void restore_at_once(void)
{
	/* In the background, the terminal is the shell's and has been restored already. */
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	tcsetattr(STDOUT_FILENO, TCSANOW, &tty.modes);
	ssize_t written G_GNUC_UNUSED = write(STDOUT_FILENO, tty.reset, strlen(tty.reset));
}

static void handle_ending(int number)
{
	if (!tty.ending_signal && (number == SIGHUP || number == SIGINT || number == SIGTERM)) {
		tty.ending_signal = number;
		alarm(PATIENCE_SECONDS);
		return;
	}
	if (number == SIGALRM && tty.ending_signal)
		number = tty.ending_signal;
	restore_at_once();
	sigaction(number, &tty.actions[number], NULL);
	raise(number);
}

static void handle_continue(int number G_GNUC_UNUSED)
{
	tty.is_continued = true;
}

static void catch_signals(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
		int number = ending_signals[i];
		sigaction(number, NULL, &tty.actions[number]);
		if (tty.actions[number].sa_handler != SIG_IGN)
			sigaction(number,
				  &(struct sigaction){ .sa_handler = handle_ending,
						       .sa_flags = SA_RESTART },
				  NULL);
	}
	sigaction(SIGCONT,
		  &(struct sigaction){ .sa_handler = handle_continue, .sa_flags = SA_RESTART },
		  &tty.actions[SIGCONT]);
}

static void release_signals(void)
{
	alarm(0);
	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
		sigaction(ending_signals[i], &tty.actions[ending_signals[i]], NULL);
	sigaction(SIGCONT, &tty.actions[SIGCONT], NULL);
}

static void prepare_reset(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);
		/* $<N> asks for a delay, and is not for the terminal to see. */
		for (; sequence && *sequence; sequence++)
			if (g_str_has_prefix(sequence, "$<") && strchr(sequence, '>'))
				sequence = strchr(sequence, '>');
			else
				g_strlcat(tty.reset, (char[]){ *sequence, '\0' },
					  sizeof(tty.reset));
	}
}

bool tty_open(GError **error)
{
	tcgetattr(STDOUT_FILENO, &tty.modes);
	/* Before ncurses starts, or it would install handlers of its own that exit. */
	catch_signals();
	/* The terminal's own size counts, even if a shell has exported LINES and COLUMNS. */
	g_unsetenv("LINES");
	g_unsetenv("COLUMNS");
	tty.screen = newterm(NULL, stdout, stdin);
	if (!tty.screen || !tigetstr("cup")) {
		tty_close();
		const char *name = g_getenv("TERM");
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "top cannot draw on a terminal of type \"%s\"; set TERM, as to xterm",
			    name ? name : "");
		return false;
	}
	prepare_reset();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MILLISECONDS);
	curs_set(0);
	canvas_start();
	return true;
}

int tty_close(void)
{
	if (tty.screen) {
		endwin();
		g_clear_pointer(&tty.screen, delscreen);
	}
	release_signals();
	return tty.ending_signal;
}

int tty_read_key(int64_t wait_microseconds)
{
	int key = getch();
	if (key == ERR && !tty.ending_signal) {
		struct pollfd input = { STDIN_FILENO, .events = POLLIN };
		poll(&input, 1, (int)((MAX(wait_microseconds, 0) + 999) / 1000));
		if (input.revents & (POLLHUP | POLLERR | POLLNVAL))
			return TTY_CLOSED;
		key = getch();
	}
	/* After SIGSTOP, which cannot be handled, a shell may have used the terminal. */
	if (tty.is_continued && !tty.ending_signal) {
		tty.is_continued = false;
		reset_prog_mode();
		clearok(curscr, TRUE);
	}
	return tty.ending_signal ? TTY_CLOSED : key == ERR ? TTY_NO_KEY : key;
}
