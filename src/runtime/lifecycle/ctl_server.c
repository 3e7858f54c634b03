#include "runtime/lifecycle/ctl_server.h"

#include "format/control.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/lifecycle/actions.h"
#include "runtime/scan/scan.h"

#include <sys/socket.h>
#include <sys/un.h>

static int scan(const char **refusal)
{
	*refusal = process_writes_dumps() ? scan_find_obstacle() : NULL;
	int error = *refusal ? 0 : dump_take_scanned("scan", NULL, refusal);
	return *refusal ? ECANCELED : error;
}

/* Sets *cause to a text for an error, if there is more to say than its number. */
static int act(control_action action, const char **cause)
{
	switch (action) {
	case CONTROL_START:
		return action_start(settings.sample_bytes);
	case CONTROL_STOP:
		return action_stop();
	case CONTROL_DUMP:
		return dump_take("ctl", NULL);
	case CONTROL_PURGE:
		return action_purge();
	case CONTROL_SCAN:
		return scan(cause);
	default:
		return EINVAL;
	}
}

void ctl_serve(uint64_t value)
{
	const char *cause = NULL;
	int error = act((uint8_t)value, &cause);
	static char text[PATH_MAX + RUN_FILE_BYTES];
	output answer = OUTPUT_OVER(text);
	output_format(&answer, "%d ", error);
	if (cause)
		output_format(&answer, "no scan was made, because %s", cause);
	if (!error && ((uint8_t)value == CONTROL_DUMP || (uint8_t)value == CONTROL_SCAN))
		dump_write_last_path(&answer);

	struct sockaddr_un address = { .sun_family = AF_UNIX };
	output name = OUTPUT_OVER(address.sun_path);
	output_bytes(&name, "", 1);
	output_format(&name, CONTROL_SOCKET_PREFIX "%016lx", value);
	int fd = (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	SYSTEM_CALL(SYS_sendto, fd, text, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL, &address,
		    offsetof(struct sockaddr_un, sun_path) + name.length);
	system_close(fd);
}
