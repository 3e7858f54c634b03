#include "runtime/lifecycle/attachment.h"

#include "format/attach.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/dump/dump.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/track/recorder.h"
#include "runtime/track/tables.h"
#include "runtime/unwind/modules.h"

#include <string.h>
#include <sys/socket.h>

enum {
	LONGEST_WAIT_MILLISECONDS = 3000
};

static void (*remove_hooks)(void);

static bool is_vacant(void)
{
	return !process.is_attached && process.phase < PHASE_ATTACHING;
}

bool attachment_await_vacancy(void)
{
	/* Until the runtime is prepared, a fork goes unnoticed. */
	if (process_is_prepared())
		process_is_ours();
	if (!process.is_attached && process_writes_dumps())
		return false;
	for (int waited = 0; !is_vacant() && waited < LONGEST_WAIT_MILLISECONDS; waited++)
		system_sleep(MILLISECOND);
	return is_vacant();
}

const char *attachment_claim(void (*hook_remover)(void))
{
	if (!is_vacant())
		return "it is already being recorded";
	if (process.is_injected) {
		if (!tables_release())
			return "it has a thread stuck inside the library";
		if (!tables_create()) {
			tables_release();
			return "it has no memory for the profiler";
		}
		modules_recheck();
	} else if (!process_has_tables()) {
		return "its library has given up its memory under a limit";
	}
	remove_hooks = hook_remover;
	process.is_attached = true;
	process.phase = PHASE_ATTACHING;
	return NULL;
}

void attachment_tell_client(const char *text)
{
	DESCRIPTORS_HELD();
	SYSTEM_CALL(SYS_sendto, descriptor_get(DESCRIPTOR_CLIENT), text, strlen(text),
		    MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool detach_is_due(void)
{
	char byte;
	return process.phase == PHASE_DETACHING ||
	       (process.is_attached && (!process_writes_dumps() ||
					SYSTEM_CALL(SYS_recvfrom, descriptor_get(DESCRIPTOR_CLIENT),
						    &byte, 1, MSG_DONTWAIT | MSG_PEEK) != -EAGAIN));
}

void detach_begin(const char *cause)
{
	request_send(&(request){ REQUEST_DETACH, "detach", ENDING_STOPPED, .cause = cause });
}

static void unhook(void *data)
{
	(void)data;
	remove_hooks();
	tables_release();
}

void detach_finish(void)
{
	dump_close_run();
	fatal_signals_stop();
	if (process.is_injected)
		loader_lock_run(unhook, NULL);
	if (!process.is_forked)
		attachment_tell_client(ATTACH_ENDED);
	descriptors_close_all();
	process_move(PHASE_DETACHING, PHASE_TRACKING);
	process.is_attached = false;
}

void detach_abandon(void)
{
	fatal_signals_stop();
	recorder_stop();
	process_stop_watching(process.is_injected ? PHASE_IDLE : PHASE_TRACKING);
	process.is_attached = false;
	descriptors_close_all();
}
