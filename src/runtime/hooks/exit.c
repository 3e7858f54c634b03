/* The ways in which a process image ends without running destructors: _exit and exec. */
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>

REAL_DECLARE(_exit);
REAL_DECLARE(execve);
REAL_DECLARE(execveat);
REAL_DECLARE(execvpe);
REAL_DECLARE(fexecve);

EXPORTED void _exit(int status)
{
	lifecycle_exit();
	REAL(_exit)(status);
	__builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
	lifecycle_exit();
	REAL(_exit)(status);
	__builtin_unreachable();
}

static int failed(int result)
{
	lifecycle_exec_failed();
	return result;
}

static int exec_file(const char *path, char *const arguments[], char *const environment[])
{
	lifecycle_before_exec(path);
	return failed(REAL(execve)(path, arguments, environment));
}

static int exec_from_path(const char *name, char *const arguments[], char *const environment[])
{
	lifecycle_before_exec(name);
	return failed(REAL(execvpe)(name, arguments, environment));
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
	return exec_file(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
	return exec_file(path, arguments, environ);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
	return exec_from_path(name, arguments, environment);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
	return exec_from_path(name, arguments, environ);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
	lifecycle_before_exec("");
	return failed(REAL(fexecve)(fd, arguments, environment));
}

EXPORTED int execveat(int folder, const char *path, char *const arguments[],
		      char *const environment[], int flags)
{
	lifecycle_before_exec(path);
	return failed(REAL(execveat)(folder, path, arguments, environment, flags));
}

static int exec_list(__typeof__(exec_file) *exec, const char *file, const char *first, va_list rest,
		     bool has_environment)
{
	size_t count = 1;
	va_list counted;
	va_copy(counted, rest);
	while (first && va_arg(counted, char *))
		count++;
	va_end(counted);

	char **arguments = alloca((count + 1) * sizeof(char *));
	arguments[0] = (char *)first;
	for (size_t i = 1; first && i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(file, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, exec, has_environment)                                              \
	EXPORTED int name(const char *file, const char *first, ...)                                \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		int result = exec_list(exec, file, first, rest, has_environment);                  \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

DEFINE_LIST_FORM(execl, exec_file, false)
DEFINE_LIST_FORM(execle, exec_file, true)
DEFINE_LIST_FORM(execlp, exec_from_path, false)
