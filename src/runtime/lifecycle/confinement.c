#include "runtime/lifecycle/confinement.h"

#include "capture/sys/filter_check.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/process.h"
#include "runtime/core/this_thread.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/lifecycle/ending.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/track/recorder.h"

bool confinement_before_change(uid_t new_user, bool changes_root)
{
	if (!helper_suspend())
		return false;
	if (!process_writes_dumps())
		return true;
	BUSY();
	descriptors_park_all();
	if (new_user != UNCHANGED && !requests_have_server())
		request_send_if_recording((request){ REQUEST_MOVE, .number = new_user });
	if (changes_root)
		descriptors_confine();
	return true;
}

filter_effect confinement_before_filter(const struct sock_fprog *program)
{
	static const char cause[] = "the program installs a seccomp filter";
	if (!process_is_ours())
		return FILTER_IGNORED;
	BUSY();
	if (program &&
	    !filter_find_obstacle(program->filter, program->len, process.is_attached).call)
		return helper_suspend() ? FILTER_SUITS : FILTER_IGNORED;
	if (!helper_suspend())
		return FILTER_IGNORED;
	request_send_if_recording(
		(request){ REQUEST_LAST, "sandbox", ENDING_STOPPED, .cause = cause });
	if (process.is_attached) {
		detach_begin(cause);
		detach_finish();
	}
	if (process_writes_dumps())
		diagnostics_print("recording stopped:", cause, 0);
	descriptors_unpark();
	fatal_signals_stop();
	/* Its hooks are out, so it will not hear of the program again. */
	if (process.is_injected) {
		helper_resume();
		return FILTER_IGNORED;
	}
	system_is_forbidden = true;
	return FILTER_STOPS;
}

void confinement_after_filter(filter_effect effect, bool is_installed)
{
	if (effect == FILTER_IGNORED)
		return;
	BUSY();
	if (effect == FILTER_STOPS && is_installed) {
		recorder_give_up();
		return;
	}
	system_is_forbidden = false;
	if (effect == FILTER_STOPS && process_writes_dumps()) {
		diagnostics_print("recording goes on: the kernel refused the filter", NULL, 0);
		request_send_if_recording((request){ .type = REQUEST_BEGIN });
		fatal_signals_start();
	}
	helper_resume();
}
