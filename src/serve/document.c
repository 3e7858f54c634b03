#include "serve/document.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	FRESH_MICROSECONDS = 500000,
	REST_PER_WORK = 2,
	WORK_LIMIT_SECONDS = 60,
	/* A new maker knows nothing of the processes and dumps that are gone. */
	MAKER_LIFE_SECONDS = 3600,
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

static bool make(const served_document *wanted)
{
	alarm(WORK_LIMIT_SECONDS);
	rewind(stdout);
	g_autoptr(GError) error = NULL;
	bool is_made =
		ftruncate(STDOUT_FILENO, 0) == 0 && wanted->write(stdout, wanted->data, &error);
	if (error)
		printf("%s\n", error->message);
	alarm(0);
	return fflush(stdout) == 0 && is_made;
}

G_GNUC_NORETURN static void run_maker(const served_document *wanted, int channel)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A connection stays open for as long as any process has its socket. */
	dup2(wanted->file, STDOUT_FILENO);
	dup2(channel, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE, drop_message,
			  NULL);
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1; malloc_trim(0))
		send(STDIN_FILENO, &(char){ (char)make(wanted) }, 1, MSG_NOSIGNAL);
	_exit(0);
}

static bool start_maker(served_document *wanted)
{
	int ends[2] = { -1, -1 };
	wanted->file = memfd_create("document", MFD_CLOEXEC);
	fflush(stdout);
	pid_t child =
		wanted->file >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
			? fork()
			: -1;
	if (child == 0)
		run_maker(wanted, ends[1]);
	if (child < 0) {
		fail(wanted, "cannot start a process", g_strerror(errno));
		close(wanted->file);
		close(ends[0]);
	}
	close(ends[1]);
	wanted->channel = ends[0];
	wanted->maker = MAX(child, 0);
	wanted->maker_start_microseconds = wanted->start_microseconds;
	return child > 0;
}

/* Returns its wait status. */
static int end_maker(served_document *made)
{
	int status = 0;
	close(made->channel);
	close(made->file);
	waitpid(made->maker, &status, 0);
	made->maker = 0;
	return status;
}

static bool ask_maker(const served_document *wanted)
{
	return send(wanted->channel, "", 1, MSG_NOSIGNAL) == 1;
}

bool document_refresh(served_document *wanted)
{
	if (wanted->is_being_made || g_get_monotonic_time() < wanted->fresh_until_microseconds)
		return !wanted->is_being_made;
	wanted->start_microseconds = g_get_monotonic_time();
	/* It may have been killed while it rested. */
	if (wanted->maker && !ask_maker(wanted))
		end_maker(wanted);
	if (!wanted->maker && start_maker(wanted))
		ask_maker(wanted);
	wanted->is_being_made = wanted->maker;
	return !wanted->is_being_made;
}

void document_collect(served_document *made)
{
	made->is_being_made = false;
	char is_made;
	if (read(made->channel, &is_made, 1) != 1) {
		int status = end_maker(made);
		fail(made, "reading the run failed",
		     !WIFSIGNALED(status)          ? "its process ended"
		     : WTERMSIG(status) == SIGALRM ? "it took too long"
						   : g_strsignal(WTERMSIG(status)));
		return;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(GMappedFile) contents = g_mapped_file_new_from_fd(made->file, FALSE, &error);
	/* It is copied, since clients may still be taking it when the maker writes the next. */
	if (contents)
		set_body(made,
			 g_bytes_new(g_mapped_file_get_contents(contents),
				     g_mapped_file_get_length(contents)),
			 !is_made);
	else
		fail(made, "reading the run failed", error->message);
	if (!made->keeps_maker || made->start_microseconds - made->maker_start_microseconds >
					  (int64_t)MAKER_LIFE_SECONDS * G_USEC_PER_SEC)
		end_maker(made);
}
