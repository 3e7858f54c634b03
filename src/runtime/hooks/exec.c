/* The calls that run another program, in this process or in a new one. */
#include "runtime/core/preload.h"
#include "runtime/core/real_functions.h"
#include "runtime/dump/unrecorded.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/next_program.h"

#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

REAL_DECLARE(execve);
REAL_DECLARE(execvpe);
REAL_DECLARE(fexecve);
REAL_DECLARE(popen);
REAL_DECLARE(posix_spawn);
REAL_DECLARE(posix_spawnp);
REAL_DECLARE(system);

typedef struct launch_call launch_call;
struct launch_call {
	program_launch launch;
	/* Calls the real function, and returns its result. */
	int (*run)(const launch_call *call, char *const *environment);
	char *const *arguments;
	int folder, flags; /* As for execveat. */
	pid_t *child;      /* It is set only for posix_spawn, as are the next two. */
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int run_as_planned(const launch_call *call, const launch_plan *plan)
{
	char *const *given = call->launch.environment;
	if (!plan->unwanted_entry)
		return call->run(call, given);
	size_t count = 0, kept = 0;
	while (given[count])
		count++;
	char **environment = alloca((count + 1) * sizeof(*given));
	char *others = alloca(strlen(*plan->unwanted_entry) + 1);
	for (size_t i = 0; i <= count; i++) {
		if (&given[i] != plan->unwanted_entry)
			environment[kept++] = given[i];
		else if (preload_remove(given[i], plan->library, others))
			environment[kept++] = others;
	}
	return call->run(call, environment);
}

static int replace_image(const launch_call *call)
{
	launch_plan plan = next_program_plan(&call->launch);
	const char *path = call->launch.path ?: "";
	/*
	 * The child of vfork has no run of its own. A search of PATH tries files that do not exist.
	 */
	if (plan.obstacle && !process_is_ours() &&
	    (path[0] != '/' || SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, F_OK) != -ENOENT))
		unrecorded_note(path, (pid_t)SYSTEM_CALL(SYS_getpid), UNRECORDED_ERROR, plan.error);
	else if (plan.gap && !plan.obstacle)
		unrecorded_note(path, (pid_t)SYSTEM_CALL(SYS_getpid), plan.gap, 0);
	ending_before_exec(plan.obstacle);
	int result = run_as_planned(call, &plan);
	system_close(plan.folder);
	ending_exec_failed();
	return result;
}

static int run_file(const launch_call *call, char *const *environment)
{
	return (call->launch.searches_path ? REAL(execvpe) : REAL(execve))(
		call->launch.path, call->arguments, environment);
}

static int exec_file(const char *path, char *const arguments[], char *const environment[])
{
	return replace_image(&(launch_call){
		{ path, .environment = environment }, run_file, .arguments = arguments });
}

static int exec_from_path(const char *name, char *const arguments[], char *const environment[])
{
	return replace_image(&(launch_call){
		{ name, true, .environment = environment }, run_file, .arguments = arguments });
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

static int run_descriptor(const launch_call *call, char *const *environment)
{
	return REAL(fexecve)(call->folder, call->arguments, environment);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
	return replace_image(&(launch_call){
		{ "", .environment = environment }, run_descriptor, arguments, .folder = fd });
}

static int run_at(const launch_call *call, char *const *environment)
{
	return (int)result_as_libc(system_call6(SYS_execveat, call->folder, (long)call->launch.path,
						(long)call->arguments, (long)environment,
						call->flags, 0));
}

static int run_raw(const launch_call *call, char *const *environment)
{
	return (int)result_as_libc(system_call6(SYS_execve, (long)call->launch.path,
						(long)call->arguments, (long)environment, 0, 0, 0));
}

EXPORTED int execveat(int folder, const char *path, char *const arguments[],
		      char *const environment[], int flags)
{
	return replace_image(&(launch_call){
		{ path, .environment = environment }, run_at, arguments, folder, .flags = flags });
}

long hooked_exec_call(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_execve)
		return replace_image(&(launch_call){ { (char *)a, .environment = (char **)c },
						     run_raw,
						     .arguments = (char **)b });
	return replace_image(&(launch_call){ { (char *)b, .environment = (char **)d },
					     run_at,
					     (char **)c,
					     (int)a,
					     .flags = (int)e });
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

static int run_spawn(const launch_call *call, char *const *environment)
{
	return (call->launch.searches_path ? REAL(posix_spawnp) : REAL(posix_spawn))(
		call->child, call->launch.path, call->actions, call->attributes, call->arguments,
		environment);
}

static int spawn(launch_call call)
{
	pid_t child;
	call.child = call.child ?: &child;
	launch_plan plan = next_program_plan(&call.launch);
	int error = run_as_planned(&call, &plan);
	system_close(plan.folder);
	if (!error && (plan.obstacle || plan.gap))
		unrecorded_note(call.launch.path, *call.child,
				plan.obstacle ? UNRECORDED_ERROR : plan.gap, plan.error);
	return error;
}

#define DEFINE_SPAWN(name, searches_path)                                                          \
	EXPORTED int name(pid_t *child, const char *path,                                          \
			  const posix_spawn_file_actions_t *actions,                               \
			  const posix_spawnattr_t *attributes, char *const arguments[],            \
			  char *const environment[])                                               \
	{                                                                                          \
		return spawn((launch_call){ { path, searches_path, environment, true },            \
					    run_spawn,                                             \
					    arguments,                                             \
					    .child = child,                                        \
					    .actions = actions,                                    \
					    .attributes = attributes });                           \
	}

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

/* glibc gives the shell environ itself. Returns a descriptor to close afterwards, or -1. */
static int prepare_for_shell(void)
{
	static char others[PATH_MAX];
	launch_plan plan = next_program_plan(&(program_launch){ .environment = environ });
	if (plan.unwanted_entry && strlen(*plan.unwanted_entry) < sizeof(others)) {
		preload_remove(*plan.unwanted_entry, plan.library, others);
		*(char **)plan.unwanted_entry = others;
	}
	return plan.folder;
}

EXPORTED int system(const char *command)
{
	int folder = prepare_for_shell(), status = REAL(system)(command);
	system_close(folder);
	return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	int folder = prepare_for_shell();
	FILE *stream = REAL(popen)(command, mode);
	system_close(folder);
	return stream;
}
