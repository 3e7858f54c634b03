#include "runtime/control.h"

#include "format/control.h"
#include "runtime/dump.h"
#include "runtime/next.h"
#include "runtime/peak.h"
#include "runtime/recorder.h"
#include "runtime/settings.h"

#include <sys/socket.h>
#include <sys/un.h>

static int act(control_action action)
{
	if (action == CONTROL_START)
		return recorder_start(settings.sample_bytes);
	if (action == CONTROL_DUMP)
		return dump_take("ctl", NULL);
	if (action != CONTROL_STOP && action != CONTROL_PURGE)
		return EINVAL;

	/* After either, a peak that no dump has seen would be lost. */
	if (!recorder_is_paused() && peak_is_due())
		dump_take("peak", NULL);
	if (action == CONTROL_PURGE)
		return allocator_purge();
	recorder_stop();
	return 0;
}

void control_serve(uint64_t value)
{
	int error = act((uint8_t)value);
	static char text[PATH_MAX + RUN_FILE_BYTES];
	output answer = OUTPUT_OVER(text);
	output_format(&answer, "%d ", error);
	if (!error && (uint8_t)value == CONTROL_DUMP)
		dump_write_last_path(&answer);

	struct sockaddr_un address = { .sun_family = AF_UNIX };
	output name = OUTPUT_OVER(address.sun_path);
	output_bytes(&name, "", 1);
	output_format(&name, CONTROL_SOCKET_PREFIX "%016x", value);
	int fd = (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	SYSTEM_CALL(SYS_sendto, fd, text, answer.length, MSG_DONTWAIT | MSG_NOSIGNAL, &address,
		    offsetof(struct sockaddr_un, sun_path) + name.length);
	system_close(fd);
}
