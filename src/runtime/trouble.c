#include "runtime/trouble.h"

#include "capture/sys/output.h"
#include "runtime/descriptors.h"
#include "runtime/process.h"
#include "runtime/signals.h"

#include <string.h>

static file_identity first_stderr;
static const char *_Atomic reported;
static char unsaid[512];
static _Atomic size_t unsaid_bytes;

void trouble_start(void)
{
	first_stderr = descriptor_identity(STDERR_FILENO);
}

static void write_if_stderr(int fd, const char *line, size_t length)
{
	SIGNALS_BLOCKED();
	if (descriptor_is(fd, first_stderr))
		SYSTEM_CALL(SYS_write, fd, line, length);
}

static void write_from_helper(const char *line, size_t length)
{
	int process = (int)SYSTEM_CALL(SYS_pidfd_open, SYSTEM_CALL(SYS_getpid), 0);
	int borrowed = (int)SYSTEM_CALL(SYS_pidfd_getfd, process, STDERR_FILENO, 0);
	if (borrowed >= 0) {
		write_if_stderr(borrowed, line, length);
	} else {
		memcpy(unsaid, line, length);
		unsaid_bytes = length;
	}
	system_close(borrowed);
	system_close(process);
}

void trouble_say(const char *what, const char *subject, int error)
{
	char line[sizeof(unsaid)];
	output out = OUTPUT_OVER(line);
	output_format(&out, "dmprof: %t[%u]: %s", process_name(), SYSTEM_CALL(SYS_getpid), what);
	if (subject)
		output_format(&out, " %t", subject);
	if (error)
		output_format(&out, ": %s", strerrordesc_np(error) ?: "unknown error");
	line[out.length++] = '\n';
	if (descriptors_are_private())
		write_from_helper(line, out.length);
	else
		write_if_stderr(STDERR_FILENO, line, out.length);
}

void trouble_report(const char *what, const char *subject, int error)
{
	const char *none = NULL;
	if (atomic_compare_exchange_strong(&reported, &none, what))
		trouble_say(what, subject, error);
}

const char *trouble_reported(void)
{
	return reported;
}

void trouble_flush(void)
{
	size_t length = atomic_exchange(&unsaid_bytes, 0);
	if (length)
		write_if_stderr(STDERR_FILENO, unsaid, length);
}

void trouble_after_fork(void)
{
	unsaid_bytes = 0;
}
