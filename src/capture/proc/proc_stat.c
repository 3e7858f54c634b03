#include "capture/proc/proc_stat.h"

#include "capture/proc/lines.h"
#include "capture/sys/output.h"

#include <string.h>

enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_THREADS = 20,
	FIELD_START = 22,
	FIELD_WAIT_STATUS = 52
};

static uint64_t read_field(const char *state, int number)
{
	for (int field = FIELD_STATE; field < number && *state; state++)
		field += *state == ' ';
	return text_read_number(&state, 10);
}

bool proc_stat_read(int proc, const char *process, proc_stat *found)
{
	char text[1024];
	lines_read_start(proc, process, "stat", text, sizeof(text));
	/* The name, in parentheses, may hold anything. */
	const char *state = strrchr(text, ')');
	*found = (proc_stat){ 0 };
	if (!state || !*++state)
		return false;
	state++;
	*found = (proc_stat){ *state, (pid_t)read_field(state, FIELD_PARENT),
			      read_field(state, FIELD_THREADS), read_field(state, FIELD_START),
			      (int)read_field(state, FIELD_WAIT_STATUS) };
	return true;
}

uint64_t proc_status_bytes(int proc, const char *process, const char *key)
{
	static char text[8192];
	lines_read_start(proc, process, "status", text, sizeof(text));
	const char *at = strstr(strchrnul(text, '\n'), key);
	if (!at)
		return 0;
	at += strlen(key);
	at += strspn(at, " \t");
	return text_read_number(&at, 10) * 1024;
}
