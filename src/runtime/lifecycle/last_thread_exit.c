#include "runtime/lifecycle/last_thread_exit.h"

#include "runtime/core/descriptors.h"
#include "runtime/core/signals.h"
#include "runtime/dump/dump.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

/* Of /proc/PID/stat, as proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_THREADS = 20,
	FIELD_WAIT_STATUS = 52
};

static uint64_t read_field(const char *state, int number)
{
	for (int field = FIELD_STATE; field < number && *state; state++)
		field += *state == ' ';
	return text_read_number(&state, 10);
}

static void die_of(int number)
{
	uint64_t only = signal_bit(number);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &only, NULL, sizeof(only));
	SYSTEM_CALL(SYS_kill, SYSTEM_CALL(SYS_getpid), number);
}

void exit_if_last_thread(void)
{

	char text[1024];
	system_read_text(descriptor_get(DESCRIPTOR_PROC), "self/stat", text, sizeof(text));
	const char *name_end = strrchr(text, ')');
	/* A main thread that has ended is still counted. */
	if (!name_end || strncmp(name_end, ") Z", 3) != 0 ||
	    read_field(name_end + 2, FIELD_THREADS) != 2)
		return;
	dump_take("exit", NULL);
	int status = (int)read_field(name_end + 2, FIELD_WAIT_STATUS);
	if (WIFSIGNALED(status))
		die_of(WTERMSIG(status));
	SYSTEM_CALL(SYS_exit_group, WEXITSTATUS(status));
}
