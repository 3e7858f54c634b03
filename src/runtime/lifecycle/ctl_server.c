#include "runtime/lifecycle/ctl_server.h"

#include "format/control.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/lifecycle/actions.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/scan/scan.h"
#include "runtime/script/interpreter.h"
#include "runtime/track/recorder.h"
#include "runtime/track/shadow.h"

#include <sys/socket.h>
#include <sys/un.h>

static int scan(const char **refusal)
{
	*refusal = process_writes_dumps() ? scan_find_obstacle() : NULL;
	int error = *refusal ? 0 : dump_take_scanned("scan", NULL, refusal);
	return *refusal ? ECANCELED : error;
}

/* Sets *cause to a text for an error, if there is more to say than its number. */
static int act(control_action action, int sample_bytes, const char **cause)
{
	if (detach_is_due())
		return action == CONTROL_DETACH ? 0 : ESHUTDOWN;
	switch (action) {
	case CONTROL_START:
		return action_start(sample_bytes > 0 ? (uint64_t)sample_bytes
						     : settings.sample_bytes);
	case CONTROL_STOP:
		return action_stop();
	case CONTROL_DUMP:
		return dump_take("ctl");
	case CONTROL_PURGE:
		return action_purge();
	case CONTROL_SCAN:
		return scan(cause);
	case CONTROL_DETACH:
		detach_begin(FORMAT_CAUSE_DETACHED);
		return 0;
	case CONTROL_STATE:
	case CONTROL_SHADOW:
		return process_writes_dumps() ? 0 : EIO;
	default:
		return EINVAL;
	}
}

void ctl_serve(const siginfo_t *received)
{
	uint64_t value = (uintptr_t)received->si_value.sival_ptr;
	const char *cause = NULL;
	int error = act((uint8_t)value, received->si_errno, &cause);
	static char text[PATH_MAX + RUN_FILE_BYTES];
	output answer = OUTPUT_OVER(text);
	output_format(&answer, "%d ", error);
	if (cause)
		output_format(&answer, "no scan was made, because %s", cause);
	if (!error && ((uint8_t)value == CONTROL_DUMP || (uint8_t)value == CONTROL_SCAN))
		dump_write_last_path(&answer);
	if (!error && (uint8_t)value == CONTROL_STATE && recorder_is_paused())
		output_format(&answer, CONTROL_PAUSED);
	if (!error && (uint8_t)value == CONTROL_SHADOW)
		output_format(&answer, "%x %lx %x %x %x", SHADOW_VERSION,
			      recorder.has_sampled ? 0 : (uintptr_t)shadow.branches, shadow.shift,
			      interpreter_in_use() && interpreter_in_use()->has_heap_graph,
			      !scan_find_obstacle());

	struct sockaddr_un address = { .sun_family = AF_UNIX };
	output name = OUTPUT_OVER(address.sun_path);
	output_bytes(&name, "", 1);
	output_format(&name, CONTROL_SOCKET_PREFIX "%016lx", value);
	int fd = (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	SYSTEM_CALL(SYS_sendto, fd, text, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL, &address,
		    offsetof(struct sockaddr_un, sun_path) + name.length);
	system_close(fd);
}
