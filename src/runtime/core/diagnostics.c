#include "runtime/core/diagnostics.h"

#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/process.h"
#include "runtime/core/signals.h"

#include <string.h>
#include <sys/stat.h>

static struct {
	file_identity first_stderr;
	const char *_Atomic first_warning;
	struct {
		char pending[512]; /* A message that the helper thread could not print. */
		_Atomic size_t pending_bytes;
	} per_process;
} diagnostics;

const char *diagnostics_describe(int error)
{
	/* Its oldest version ends with EMEDIUMTYPE. Weak, so that programs can link with us. */
	extern const char *const error_texts[] __asm__("_sys_errlist") __attribute__((weak));
	return (error >= 0 && error <= EMEDIUMTYPE ? error_texts[error] : NULL) ?: "unknown error";
}

void diagnostics_start(void)
{
	diagnostics.first_stderr = descriptor_identity(STDERR_FILENO);
}

void diagnostics_restart_silently(void)
{
	RESET(diagnostics);
}

static bool write_if_stderr(int fd, const char *line, size_t length)
{
	SIGNALS_BLOCKED();
	return descriptor_is(fd, diagnostics.first_stderr) &&
	       SYSTEM_CALL(SYS_write, fd, line, length) > 0;
}

/*
 * The helper's table of descriptors lacks stderr. A pipe or a terminal can be opened again to the
 * same effect. A socket cannot, and a file would get a position of its own, so those lines wait.
 */
static void write_from_helper(const char *line, size_t length)
{
	int proc = descriptor_get(DESCRIPTOR_PROC), fd = -1;
	struct stat file = { 0 };
	if (SYSTEM_CALL(SYS_newfstatat, proc, "self/fd/2", &file, 0) == 0 &&
	    (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode)) &&
	    file.st_dev == diagnostics.first_stderr.device &&
	    file.st_ino == diagnostics.first_stderr.inode)
		fd = system_open(proc, "self/fd/2", O_WRONLY | O_NONBLOCK);
	if (!write_if_stderr(fd, line, length)) {
		memcpy(diagnostics.per_process.pending, line, length);
		diagnostics.per_process.pending_bytes = length;
	}
	system_close(fd);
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
		output_format(&out, ": %s", diagnostics_describe(error));
	line[out.length++] = '\n';
	if (descriptors_are_private())
		write_from_helper(line, out.length);
	else
		write_if_stderr(STDERR_FILENO, line, out.length);
}

bool diagnostics_mark(const char *what)
{
	const char *none = NULL;
	return atomic_compare_exchange_strong(&diagnostics.first_warning, &none, what);
}

void diagnostics_warn(const char *what, const char *subject, int error)
{
	if (diagnostics_mark(what))
		diagnostics_print(what, subject, error);
}

const char *diagnostics_first_warning(void)
{
	return diagnostics.first_warning;
}

bool diagnostics_are_pending(void)
{
	return diagnostics.per_process.pending_bytes;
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
