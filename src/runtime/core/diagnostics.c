#include "runtime/core/diagnostics.h"

#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/process.h"
#include "runtime/core/signals.h"

#include <string.h>

static struct {
	file_identity first_stderr;
	const char *_Atomic first_warning;
	struct {
		char pending[512]; /* A message that the helper thread could not print. */
		_Atomic size_t pending_bytes;
	} per_process;
} diagnostics;

void diagnostics_start(void)
{
	diagnostics.first_stderr = descriptor_identity(STDERR_FILENO);
}

static void write_if_stderr(int fd, const char *line, size_t length)
{
	SIGNALS_BLOCKED();
	if (descriptor_is(fd, diagnostics.first_stderr))
		SYSTEM_CALL(SYS_write, fd, line, length);
}

static void write_from_helper(const char *line, size_t length)
{
	int pidfd = (int)SYSTEM_CALL(SYS_pidfd_open, SYSTEM_CALL(SYS_getpid), 0);
	int borrowed = (int)SYSTEM_CALL(SYS_pidfd_getfd, pidfd, STDERR_FILENO, 0);
	if (borrowed >= 0) {
		write_if_stderr(borrowed, line, length);
	} else {
		memcpy(diagnostics.per_process.pending, line, length);
		diagnostics.per_process.pending_bytes = length;
	}
	system_close(borrowed);
	system_close(pidfd);
}

void diagnostics_print(const char *what, const char *subject, int error)
{
	char line[sizeof(diagnostics.per_process.pending)];
	output out = OUTPUT_OVER(line);
	output_format(&out, "dmprof: ");
	output_escaped(&out, process.name);
	output_format(&out, "[%ld]: %s%s", SYSTEM_CALL(SYS_getpid), what, subject ? " " : "");
	output_escaped(&out, subject ? subject : "");
	if (error)
		output_format(&out, ": %s", strerrordesc_np(error) ?: "unknown error");
	line[out.length++] = '\n';
	if (descriptors_are_private())
		write_from_helper(line, out.length);
	else
		write_if_stderr(STDERR_FILENO, line, out.length);
}

void diagnostics_warn(const char *what, const char *subject, int error)
{
	const char *none = NULL;
	if (atomic_compare_exchange_strong(&diagnostics.first_warning, &none, what))
		diagnostics_print(what, subject, error);
}

const char *diagnostics_first_warning(void)
{
	return diagnostics.first_warning;
}

void diagnostics_flush(void)
{
	size_t length = atomic_exchange(&diagnostics.per_process.pending_bytes, 0);
	if (length)
		write_if_stderr(STDERR_FILENO, diagnostics.per_process.pending, length);
}

void diagnostics_after_fork(void)
{
	RESET(diagnostics.per_process);
}
