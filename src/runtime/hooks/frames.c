/*
 * The calls with which a JIT compiler gives libgcc the unwind data of the code that it generates.
 */
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/unwind/rules.h"

EXPORTED void __register_frame(const void *section);
EXPORTED void __register_frame_info(const void *section, void *object);
EXPORTED void __deregister_frame(const void *section);
EXPORTED void *__deregister_frame_info(const void *section);

REAL_DECLARE(__register_frame);
REAL_DECLARE(__register_frame_info);
REAL_DECLARE(__deregister_frame);
REAL_DECLARE(__deregister_frame_info);

/* LLVM's libunwind has these names too, but takes a single entry with nothing to mark its end. */
static bool is_section(const void *section, const void *real_function)
{
	return section && runtime_prepare() && process_is_watched() &&
	       range_holds(code_ranges.libgcc, (uintptr_t)real_function) &&
	       lock_may_take(LOCK_MODULES);
}

void __register_frame(const void *section)
{
	REAL(__register_frame)(section);
	if (is_section(section, REAL(__register_frame)))
		unwind_rules_register(section);
}

void __register_frame_info(const void *section, void *object)
{
	REAL(__register_frame_info)(section, object);
	if (is_section(section, REAL(__register_frame_info)))
		unwind_rules_register(section);
}

void __deregister_frame(const void *section)
{
	if (is_section(section, REAL(__deregister_frame)))
		unwind_rules_deregister(section);
	REAL(__deregister_frame)(section);
}

void *__deregister_frame_info(const void *section)
{
	if (is_section(section, REAL(__deregister_frame_info)))
		unwind_rules_deregister(section);
	return REAL(__deregister_frame_info)(section);
}
