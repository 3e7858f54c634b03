#include "control/inject/target.h"

#include "base/error.h"
#include "control/inject/target_code.h"
#include "control/inject/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SNAPSHOT_WORKS "; dmprof snapshot PID still works"

enum {
	/* A program that has just been started may have yet to load its libraries. */
	START_TRIES = 100,
	START_PAUSE_MICROSECONDS = 10000,
};

bool target_refuse(pid_t pid, GError **error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "cannot attach to process %d: %s", pid,
		    cause);
	return false;
}

static const char *explain_permission(pid_t pid)
{
	g_autofree char *scope = NULL;
	g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
	if (scope && scope[0] == '3')
		return "Yama forbids all tracing until the next boot (kernel.yama.ptrace_scope is 3); "
		       "restart the program under dmprof record";
	if (geteuid() == 0)
		return "tracing it takes CAP_SYS_PTRACE; run this on the host, or give the container "
		       "--cap-add SYS_PTRACE";
	if (thread_status_number(pid, pid, "Uid") != geteuid())
		return "it belongs to another user; run this as root";
	if (scope && scope[0] != '0')
		return "Yama lets only root trace it (kernel.yama.ptrace_scope is not 0); run this as "
		       "root, or have root run sysctl kernel.yama.ptrace_scope=0";
	return "it has changed its user or made itself undumpable, or a security module other than "
	       "Yama forbids ptrace; run this as root";
}

bool target_refuse_for(pid_t pid, int cause, GError **error)
{
	if (cause == EPERM || cause == EACCES)
		return target_refuse(pid, error, "permission denied: %s", explain_permission(pid));
	return target_refuse(pid, error, "%s", g_strerror(cause == ENOENT ? ESRCH : cause));
}

static bool check_threads(pid_t pid, GError **error)
{
	g_autoptr(GArray) tids = threads_list(pid);
	for (size_t i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		long tracer = thread_status_number(pid, tid, "TracerPid");
		if (tracer)
			return target_refuse(
				pid, error,
				"it is traced by process %ld; detach that debugger or tracer first",
				tracer);
		g_autofree char *state = thread_status(pid, tid, "State");
		if (state[0] == 'T')
			return target_refuse(pid, error,
					     "it is stopped; continue it with kill -CONT %d", pid);
	}
	return true;
}

static GBytes *read_image(pid_t pid, pid_t tid)
{
	g_autofree char *path = thread_path(pid, tid, "auxv");
	char *vector = NULL;
	size_t size_bytes = 0;
	g_file_get_contents(path, &vector, &size_bytes, NULL);
	return g_bytes_new_take(vector, size_bytes);
}

bool target_has_same_image(const target *process, pid_t tid)
{
	g_autoptr(GBytes) now = read_image(process->pid, tid);
	return g_bytes_equal(now, process->image);
}

uint64_t target_auxiliary_value(const target *process, uint64_t type)
{
	size_t size_bytes;
	const Elf64_auxv_t *vector = g_bytes_get_data(process->image, &size_bytes);
	for (size_t i = 0; i < size_bytes / sizeof(*vector); i++)
		if (vector[i].a_type == type)
			return vector[i].a_un.a_val;
	return 0;
}

static const char *find_obstacle(const target *process, const code_traits *traits)
{
	g_autofree char *features =
		thread_status(process->pid, process->tid, "x86_Thread_features");
	g_autofree char *own_proc = thread_path(process->pid, process->tid, "root/proc/self");
	if (traits->is_foreign)
		return "it is built for another architecture than the runtime" SNAPSHOT_WORKS;
	if (traits->has_musl)
		return "it uses musl, and the runtime needs glibc" SNAPSHOT_WORKS;
	if (traits->is_static)
		return "it is statically linked, so it cannot load a library" SNAPSHOT_WORKS;
	if (!process->libc.end)
		return "it has not loaded glibc, which the runtime needs" SNAPSHOT_WORKS;
	if (!traits->has_new_glibc)
		return "its glibc is older than 2.28, which the runtime needs" SNAPSHOT_WORKS;
	if (!process->functions[LIBC_PTHREAD_CREATE] || !process->functions[LIBC_DLOPEN])
		return "it has not loaded both libpthread and libdl, without which a glibc before "
		       "2.34 cannot load the runtime; restart it under dmprof record" SNAPSHOT_WORKS;
	if (traits->has_sanitizer)
		return "it uses a sanitizer, which has hooks of its own" SNAPSHOT_WORKS;
	if (strstr(features, "shstk"))
		return "it has a shadow stack, which forbids calls from outside; restart it under "
		       "dmprof record";
	if (!g_file_test(own_proc, G_FILE_TEST_IS_SYMLINK))
		return "it has no /proc under its root, and the runtime reads that; mount one "
		       "there" SNAPSHOT_WORKS;
	return NULL;
}

static target *inspect(pid_t pid, code_traits *traits, GError **error)
{
	g_autoptr(target) process = g_new(target, 1);
	*process = (target){ .pid = pid,
			     .tid = threads_find_alive(pid),
			     .memory = -1,
			     .unsafe_code = g_array_new(FALSE, FALSE, sizeof(address_range)),
			     .libc_variables = g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	long leader = thread_status_number(pid, pid, "Tgid");
	if (leader && leader != pid) {
		target_refuse(pid, error, "it is a thread; give the id of its process, %ld",
			      leader);
		return NULL;
	}
	if (leader && !process->tid) {
		target_refuse(pid, error, "it has ended");
		return NULL;
	}
	g_autofree char *path = thread_path(pid, process->tid, "mem");
	if ((process->memory = open(path, O_RDWR | O_CLOEXEC)) < 0) {
		target_refuse_for(pid, errno, error);
		return NULL;
	}
	if (!check_threads(pid, error))
		return NULL;
	process->image = read_image(pid, process->tid);
	*traits = target_read_code(process);
	return g_steal_pointer(&process);
}

target *target_open(pid_t pid, GError **error)
{
	for (int tries = 1;; tries++) {
		code_traits traits;
		g_autoptr(target) process = inspect(pid, &traits, error);
		if (!process)
			return NULL;
		const char *obstacle = find_obstacle(process, &traits);
		if (!obstacle)
			return g_steal_pointer(&process);
		bool may_be_starting = !target_has_same_image(process, process->tid) ||
				       (!process->libc.end && !traits.is_static &&
					!traits.has_musl && !traits.is_foreign);
		if (!may_be_starting || tries == START_TRIES) {
			target_refuse(pid, error, "%s", obstacle);
			return NULL;
		}
		g_usleep(START_PAUSE_MICROSECONDS);
	}
}

void target_free(target *process)
{
	if (!process)
		return;
	if (process->memory >= 0)
		close(process->memory);
	dwfl_end(process->unwinder);
	g_bytes_unref(process->image);
	g_array_unref(process->unsafe_code);
	g_array_unref(process->libc_variables);
	g_free(process);
}
