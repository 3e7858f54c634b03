#include "control/attach.h"

#include "base/error.h"
#include "control/attach_folder.h"
#include "control/ctl_client.h"
#include "control/handshake.h"
#include "control/inject/threads.h"
#include "control/recording.h"
#include "format/settings.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	CHILDREN_WAIT_MILLISECONDS = 3000
};

struct attachment {
	pid_t pid, run_pid;
	char *folder, *root;
	int connection; /* -1 for a process that is steered. */
	int root_fd, mounts_fd;
	char *copy_folder; /* Where a steered process's run is to be copied, or NULL. */
	bool was_paused, is_over, has_ended;
};

/* The namespace keeps the root's mounts in place after the container has ended. */
static void hold_root(attachment *attached, pid_t tid)
{
	pid_t pid = attached->pid;
	if (thread_shares(pid, tid, "ns/mnt") && thread_shares(pid, tid, "root"))
		return;
	g_autofree char *root = thread_path(pid, tid, "root");
	g_autofree char *mounts = thread_path(pid, tid, "ns/mnt");
	attached->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	attached->mounts_fd = open(mounts, O_RDONLY | O_CLOEXEC);
	if (attached->root_fd >= 0)
		attached->root = g_strdup_printf("/proc/%d/fd/%d", getpid(), attached->root_fd);
}

static bool steer(attachment *attached, const attach_options *options, const char *state,
		  GError **error)
{
	uint64_t sample_bytes = 0;
	if (options->sample)
		setting_read_size(options->sample, &sample_bytes);
	if (options->folder && !recording_make_folder(options->folder, error))
		return false;
	bool is_paused = g_str_equal(state, CONTROL_PAUSED);
	if (is_paused &&
	    !ctl_start(attached->pid, options->sample ? MAX(sample_bytes, 1) : 0, error))
		return false;
	attached->was_paused = is_paused;
	g_autofree char *dump = ctl_send(attached->pid, CONTROL_DUMP, error);
	if (!dump)
		return false;
	attached->folder = g_path_get_dirname(dump);
	attached->copy_folder = g_strdup(options->folder);
	if (options->interval || (options->sample && !is_paused))
		g_warning("process %d is being recorded already, and keeps its own %s",
			  attached->pid, is_paused ? "interval" : "interval and sampling");
	return true;
}

static char *default_folder(pid_t pid)
{
	g_autofree char *name = thread_read(pid, pid, "comm");
	return g_strdup_printf("dmprof-%s.%d",
			       name ? g_strdelimit(g_strchomp(name), "/ ", '_') : "process", pid);
}

static bool load(attachment *attached, const attach_options *options, GError **error)
{
	g_autoptr(target) process = target_open(attached->pid, error);
	if (!process)
		return false;
	attached->folder = g_strdup(options->folder) ?: default_folder(attached->pid);
	handshake_request asked = { options->library, .settings.version = ATTACH_VERSION,
				    .is_forced = options->is_forced };
	if (options->sample)
		setting_read_size(options->sample, &asked.settings.sample_bytes);
	asked.settings.has_interval =
		options->interval &&
		setting_read_seconds(options->interval, &asked.settings.interval_nanoseconds);

	bool is_new_folder = !g_file_test(attached->folder, G_FILE_TEST_EXISTS);
	asked.folder = attach_folder_open(attached->folder, process, attached->root,
					  asked.settings.folder, error);
	if (asked.folder < 0)
		return false;
	attached->connection = handshake_start(&process, &asked, error);
	close(asked.folder);
	if (attached->connection < 0 && is_new_folder) {
		rmdir(asked.settings.folder);
		rmdir(attached->folder);
	}
	return attached->connection >= 0;
}

attachment *attachment_start(const attach_options *options, GError **error)
{
	if (!recording_check_options(&(recording_options){ .interval = (char *)options->interval,
							   .sample = (char *)options->sample },
				     error))
		return NULL;
	g_autoptr(attachment) attached = g_new(attachment, 1);
	*attached = (attachment){ options->pid, .connection = -1, .root_fd = -1, .mounts_fd = -1,
				  .has_ended = true };
	g_autofree char *state = NULL;
	if (ctl_find_server(&attached->pid)) {
		g_autoptr(GError) failure = NULL;
		state = ctl_send(attached->pid, CONTROL_STATE, &failure);
		/* The last client may have just been killed, and then the process is detaching. */
		if (!state && !ctl_await_detach(attached->pid)) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return NULL;
		}
	}
	pid_t tid = threads_find_alive(attached->pid);
	attached->run_pid =
		(pid_t)thread_status_number(attached->pid, tid, "NStgid") ?: attached->pid;
	hold_root(attached, tid);
	if (!(state ? steer(attached, options, state, error) : load(attached, options, error)))
		return NULL;
	attached->has_ended = false;
	return g_steal_pointer(&attached);
}

const char *attachment_folder(const attachment *attached)
{
	return attached->folder;
}

pid_t attachment_run_pid(const attachment *attached)
{
	return attached->run_pid;
}

const char *attachment_root(const attachment *attached)
{
	return attached->root;
}

bool attachment_is_over(attachment *attached)
{
	/* All that can come now is ATTACH_ENDED, or the end of the connection. */
	attached->is_over |=
		poll(&(struct pollfd){ .fd = attached->connection, .events = POLLIN }, 1, 0) > 0 ||
		!threads_find_alive(attached->pid) ||
		(attached->connection < 0 && !ctl_find_server(&attached->pid));
	return attached->is_over;
}

static void detach(attachment *attached)
{
	g_autoptr(GError) error = NULL;
	if (!attachment_is_over(attached))
		g_free(ctl_send(attached->pid, CONTROL_DETACH, &error));
	if (error && !attachment_is_over(attached))
		g_warning("%s; it will detach by itself when it can", error->message);
	else
		ctl_await_detach(attached->pid);
	/* Its children see this, take their last dumps, and close their copies of the other end. */
	shutdown(attached->connection, SHUT_WR);
	poll(&(struct pollfd){ .fd = attached->connection }, 1, CHILDREN_WAIT_MILLISECONDS);
}

static void stop_steering(attachment *attached)
{
	g_autoptr(GError) error = NULL;
	if (!attachment_is_over(attached))
		g_free(ctl_send(attached->pid, CONTROL_DUMP, &error));
	if (!attached->is_over && attached->was_paused)
		g_free(ctl_send(attached->pid, CONTROL_STOP, error ? NULL : &error));
	if (error && !attachment_is_over(attached))
		g_warning("%s", error->message);
	g_clear_error(&error);
	if (!attached->copy_folder)
		return;
	if (attach_folder_copy_run(attached->folder, attached->run_pid, attached->copy_folder,
				   &error)) {
		g_free(attached->folder);
		attached->folder = g_steal_pointer(&attached->copy_folder);
	} else {
		g_warning("%s; the run is in %s", error->message, attached->folder);
	}
}

void attachment_end(attachment *attached)
{
	if (attached->has_ended)
		return;
	attached->has_ended = true;
	(attached->connection >= 0 ? detach : stop_steering)(attached);
}

void attachment_free(attachment *attached)
{
	if (!attached)
		return;
	attachment_end(attached);
	const int fds[] = { attached->connection, attached->root_fd, attached->mounts_fd };
	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	g_free(attached->folder);
	g_free(attached->copy_folder);
	g_free(attached->root);
	g_free(attached);
}
