/* Confines itself, or insists on having one thread. */
#include "capture/sys/arch.h"
#include "cases.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

NAMED void before_filter(void)
{
	keep(malloc(1000));
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

NAMED void rise_and_fall(void)
{
	free(keep(memset(keep(malloc(64 * MIB)), 1, 64 * MIB)));
	churn(1000);
}

/* What malloc and printf need. Any other call kills the process. */
static const int allowed_calls[] = { SYS_brk,   SYS_mmap,       SYS_munmap,    SYS_write,
				     SYS_fstat, SYS_newfstatat, SYS_exit_group };

static void install_allow_list(int by_prctl)
{
	before_filter();
	struct sock_filter steps[COUNT_OF(allowed_calls) + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[COUNT_OF(allowed_calls) + 1] = BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	for (size_t i = 0; i < COUNT_OF(allowed_calls); i++)
		steps[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed_calls[i],
							    COUNT_OF(allowed_calls) - i, 0);
	struct sock_fprog filter = { COUNT_OF(steps), steps };
	REQUIRE((by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
			  : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
	rise_and_fall();
}

static void by_prctl(void)
{
	install_allow_list(1);
}

static void by_syscall_function(void)
{
	install_allow_list(0);
}

/* Forbids one call, on pain of death. */
static void forbid(int number)
{
	before_filter();
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, number, 0) == 0);
	REQUIRE(seccomp_load(filter) == 0);
}

/* No thread may stay outside the filter. */
static void forbid_reboot(void)
{
	forbid(SYS_reboot);
	/* Unlike readdir, this shows the runtime's thread. */
	struct dirent **tasks;
	int count = scandir("/proc/self/task", &tasks, NULL, NULL);
	REQUIRE(count > 2);
	for (int i = 0; i < count; i++) {
		const struct dirent *task = tasks[i];
		char path[300], text[4096];
		snprintf(path, sizeof(path), "/proc/self/task/%s/status", task->d_name);
		REQUIRE(task->d_name[0] == '.' ||
			strstr(read_proc_file(path, text, sizeof(text)), "Seccomp:\t2"));
	}
	rise_and_fall();
}

/* As a sandbox's launcher does. */
static void forbid_and_exec(void)
{
	forbid(SYS_renameat2);
	execlp("echo", "echo", "started", NULL);
}

static void by_library(void)
{
	before_filter();
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	REQUIRE(seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0);
	for (size_t i = 0; i < COUNT_OF(allowed_calls); i++)
		REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0) == 0);
	REQUIRE(seccomp_load(filter) == 0);
	rise_and_fall();
}

/* No hook sees this filter. It kills only the calling thread, the last that the program has. */
static void by_system_call(void)
{
	before_filter();
	rise_and_fall();
	struct sock_filter kill_thread = BPF_STMT(BPF_RET, SECCOMP_RET_KILL_THREAD);
	system_call6(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
		     (long)&(struct sock_fprog){ 1, &kill_thread }, 0, 0, 0);
}

static void alone(void)
{
	before_filter();
	rise_and_fall();
	char text[4096];
	REQUIRE(strstr(read_proc_file("/proc/self/status", text, sizeof(text)), "Threads:\t1\n"));
}

/* As Chromium's zygote does, it makes sure that it has one thread, and then needs that to be so. */
static void unshare_alone(void)
{
	/* The links are ".", the entry in its parent, and one for each thread. */
	struct stat tasks;
	REQUIRE(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);
	REQUIRE(fstatat(open("/proc", O_RDONLY), "self/task/", &tasks, 0) == 0 &&
		tasks.st_nlink == 3);
	DIR *listing = opendir("/proc/self/task");
	REQUIRE(readdir(listing) && readdir(listing) && readdir(listing) && !readdir(listing));
	REQUIRE(syscall(SYS_unshare, CLONE_NEWUSER) == 0);
	before_filter();
}

static void strict(void)
{
	before_filter();
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	syscall(SYS_exit, 6);
}

static void no_cycle_counter(void)
{
	prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
	rise_and_fall();
}

static int exec_true(void *data)
{
	(void)data;
	return execve("/bin/true", (char *[]){ "true", NULL }, environ);
}

static void odd_execs(void)
{
	REQUIRE(execve("/bin/true", (char *[]){ "true", NULL }, (char **)opaque(8)) < 0 &&
		errno == EFAULT);
	char *pages = mmap(NULL, 128 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mprotect(pages + 64 * KIB, 64 * KIB, PROT_READ | PROT_WRITE) == 0);
	int status = -1;
	clone(exec_true, pages + 64 * KIB + 1536, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
	REQUIRE(wait(&status) > 0 && status == 0);
}

CASES({ "strict", strict }, { "no-cycle-counter", no_cycle_counter }, { "odd-execs", odd_execs },
      { "prctl", by_prctl }, { "syscall", by_syscall_function }, { "libseccomp", by_library },
      { "instruction", by_system_call }, { "forbid-reboot", forbid_reboot },
      { "forbid-and-exec", forbid_and_exec }, { "alone", alone }, { "unshare", unshare_alone })
