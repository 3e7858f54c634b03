#include "serve/document.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	FRESH_MICROSECONDS = 500000,
	REST_PER_WORK = 2,
	WORK_LIMIT_SECONDS = 60,
};

static void set_body(served_document *made, GBytes *body, bool has_failed)
{
	g_clear_pointer(&made->body, g_bytes_unref);
	made->body = body;
	made->has_failed = has_failed;
	int64_t now = g_get_monotonic_time();
	made->fresh_until_microseconds =
		now + MAX(FRESH_MICROSECONDS, REST_PER_WORK * (now - made->start_microseconds));
}

static void fail(served_document *made, const char *what, const char *cause)
{
	char *text = g_strdup_printf("%s: %s\n", what, cause);
	set_body(made, g_bytes_new_take(text, strlen(text)), true);
}

/* The same warnings would fill the log at each scrape. The documents carry what matters of them. */
static void drop_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
	(void)domain, (void)level, (void)message, (void)data;
}

G_GNUC_NORETURN static void make(const served_document *wanted, int ending)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(WORK_LIMIT_SECONDS);
	/* A connection stays open for as long as any process has its socket. */
	dup2(wanted->file, STDOUT_FILENO);
	dup2(ending, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE, drop_message,
			  NULL);
	GError *error = NULL;
	bool is_made = wanted->write(stdout, wanted->data, &error);
	if (error)
		printf("%s\n", error->message);
	_exit(fflush(stdout) == 0 && is_made ? 0 : 1);
}

bool document_refresh(served_document *wanted)
{
	if (wanted->maker || g_get_monotonic_time() < wanted->fresh_until_microseconds)
		return !wanted->maker;
	wanted->start_microseconds = g_get_monotonic_time();
	int ends[2] = { -1, -1 };
	wanted->file = memfd_create("document", MFD_CLOEXEC);
	fflush(stdout);
	pid_t child = wanted->file >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	if (child == 0)
		make(wanted, ends[1]);
	if (child < 0) {
		fail(wanted, "cannot start a process", g_strerror(errno));
		close(wanted->file);
		close(ends[0]);
	}
	close(ends[1]);
	wanted->ending = ends[0];
	wanted->maker = MAX(child, 0);
	return child < 0;
}

void document_collect(served_document *made)
{
	int status = 0;
	waitpid(made->maker, &status, 0);
	g_autoptr(GError) error = NULL;
	g_autoptr(GMappedFile) contents = g_mapped_file_new_from_fd(made->file, FALSE, &error);
	if (WIFSIGNALED(status))
		fail(made, "reading the run failed",
		     WTERMSIG(status) == SIGALRM ? "it took too long"
						 : g_strsignal(WTERMSIG(status)));
	else if (!contents)
		fail(made, "reading the run failed", error->message);
	else
		set_body(made, g_mapped_file_get_bytes(contents), WEXITSTATUS(status) != 0);
	close(made->file);
	close(made->ending);
	made->maker = 0;
}
