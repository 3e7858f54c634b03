#include "runtime/core/process.h"

#include "capture/sys/output.h"
#include "capture/write/dump_text.h"
#include "runtime/core/lock.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>

process_state process;

static void begin_life(void)
{
	RESET(process.per_process);
	process.per_process.birth = dump_clock();
	process.per_process.pid = (pid_t)SYSTEM_CALL(SYS_getpid);
}

void process_start(void (*on_fork)(void))
{
	begin_life();
	process.on_fork = on_fork;
	const char *path = (const char *)getauxval(AT_EXECFN) ?: "program";
	const char *slash = strrchr(path, '/');
	output out = OUTPUT_OVER(process.name);
	output_format(&out, "%s", slash ? slash + 1 : path);
	output_string(&out);
}

void process_set_arguments(int count, char **arguments)
{
	output out = OUTPUT_OVER(process.command_line);
	for (int i = 0; i < count && arguments[i]; i++)
		output_format(&out, "%s%s", i ? " " : "", arguments[i]);
	output_string(&out);
}

void process_restart(int proc)
{
	process.per_process.birth = dump_clock();
	process.is_forked = false;
	char *line = process.command_line;
	size_t length =
		system_read_text(proc, "thread-self/cmdline", line, sizeof(process.command_line));
	while (length && !line[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!line[i])
			line[i] = ' ';
}

void process_stop_watching(process_phase to)
{
	process_phase now = process.phase;
	while (now >= PHASE_TRACKING && !atomic_compare_exchange_weak(&process.phase, &now, to))
		;
}

static void notice_fork(bool is_sure)
{
	if (!locks_notice_fork(is_sure))
		return;
	begin_life();
	process.is_forked = true;
	process.on_fork();
}

void process_notice_fork(void)
{
	/* Without system calls, a sandboxed process could not tell, and it records nothing. */
	if (!system_is_forbidden)
		notice_fork(process.per_process.pid != SYSTEM_CALL(SYS_getpid));
}

bool process_is_ours(void)
{
	notice_fork(false);
	return SYSTEM_CALL(SYS_getpid) == process.per_process.pid;
}

unsigned process_thread_count(void)
{
	/* The folder has a link for each thread, besides the usual two. */
	struct stat tasks = { 0 };
	SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
	return tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

void process_await_thread_exit(pid_t tid)
{
	long pid = SYSTEM_CALL(SYS_getpid);
	for (int tries = 0; tid && tries < 2000 && SYSTEM_CALL(SYS_tgkill, pid, tid, 0) == 0;
	     tries++)
		system_sleep(10000);
}

uint64_t process_age(void)
{
	struct timespec now = { 0 };
	/* seccomp's strict mode makes the vDSO's instruction fault too. */
	if (LIKELY(!process.lacks_cycle_counter && !system_is_forbidden))
		clock_gettime(CLOCK_MONOTONIC, &now);
	else if (SYSTEM_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, &now) != 0)
		return 0;
	return now.tv_sec * (uint64_t)SECOND + now.tv_nsec - process.per_process.birth;
}
