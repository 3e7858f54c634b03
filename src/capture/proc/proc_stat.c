#include "capture/proc/proc_stat.h"

#include "capture/proc/lines.h"
#include "capture/sys/output.h"

#include <string.h>

enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_CHILDREN_FAULTS = 11,
	FIELD_THREADS = 20,
	FIELD_START = 22,
	FIELD_LAST_CPU = 39,
	FIELD_ARGUMENTS_START = 48,
	FIELD_ARGUMENTS_END = 49,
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
	return proc_stat_parse(text, found);
}

bool proc_stat_parse(const char *text, proc_stat *found)
{
	/* The name, in parentheses, may hold anything. */
	const char *state = text ? strrchr(text, ')') : NULL;
	*found = (proc_stat){ 0 };
	if (!state || !*++state)
		return false;
	state++;
	*found = (proc_stat){
		.state = *state,
		.parent = (pid_t)read_field(state, FIELD_PARENT),
		.flags = (uint32_t)read_field(state, FIELD_FLAGS),
		.children_faults = read_field(state, FIELD_CHILDREN_FAULTS),
		.thread_count = read_field(state, FIELD_THREADS),
		.start_ticks = read_field(state, FIELD_START),
		.last_cpu = read_field(state, FIELD_LAST_CPU),
		.wait_status = (int)read_field(state, FIELD_WAIT_STATUS),
		.arguments_start = read_field(state, FIELD_ARGUMENTS_START),
		.arguments_end = read_field(state, FIELD_ARGUMENTS_END),
	};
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
