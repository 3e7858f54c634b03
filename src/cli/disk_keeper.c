#include "cli/disk_keeper.h"

#include "base/error.h"
#include "run/thinning/thinning.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct disk_keeper {
	pid_t pid;
};

static const struct timespec step = { .tv_nsec = 500000000 };

/* No later pass makes up for the last one, so it waits this long for readers. */
static const unsigned last_wait_seconds = 5;

static void thin(const char *folder, uint64_t limit_bytes, unsigned wait_seconds)
{
	static bool has_warned;
	g_autoptr(GError) error = NULL;
	if (!thinning_run(folder, limit_bytes, wait_seconds, &error) && !has_warned)
		g_warning("cannot keep to --max-disk: %s", error->message);
	has_warned |= error != NULL;
}

/* It must hold no pipe or socket of the command's open. */
static void close_all_but_stderr(void)
{
	int null = open("/dev/null", O_RDWR);
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
	int highest = null;
	for (const char *name; listing && (name = g_dir_read_name(listing));)
		highest = MAX(highest, (int)g_ascii_strtoll(name, NULL, 10));
	g_clear_pointer(&listing, g_dir_close);
	for (int fd = STDERR_FILENO + 1; fd <= highest; fd++)
		close(fd);
}

G_GNUC_NORETURN static void keep(const char *folder, uint64_t limit_bytes, const sigset_t *ending)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	close_all_but_stderr();
	while (sigtimedwait(ending, NULL, &step) < 0)
		thin(folder, limit_bytes, 0);
	thin(folder, limit_bytes, last_wait_seconds);
	/* The child of this fork stays with the daemon, and record does not wait for it. */
	if (thinning_has_writers(folder) && fork() == 0) {
		dup2(STDOUT_FILENO, STDERR_FILENO);
		while (sigtimedwait(ending, NULL, &step) < 0 && thinning_has_writers(folder))
			thin(folder, limit_bytes, 0);
		thin(folder, limit_bytes, last_wait_seconds);
	}
	_exit(0);
}

disk_keeper *disk_keeper_start(const char *folder, uint64_t limit_bytes, GError **error)
{
	if (!thinning_prepare(folder, error))
		return NULL;
	sigset_t ending, before;
	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, &before);
	disk_keeper keeper = { fork() };
	if (keeper.pid == 0)
		keep(folder, limit_bytes, &ending);
	if (keeper.pid < 0)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "cannot start a process for --max-disk: %s", g_strerror(errno));
	sigprocmask(SIG_SETMASK, &before, NULL);
	return keeper.pid < 0 ? NULL : g_memdup2(&keeper, sizeof(keeper));
}

void disk_keeper_finish(disk_keeper *keeper)
{
	kill(keeper->pid, SIGTERM);
	waitpid(keeper->pid, NULL, 0);
	g_free(keeper);
}
