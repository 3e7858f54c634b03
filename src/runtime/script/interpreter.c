#include "runtime/script/interpreter.h"

#include "runtime/core/settings.h"
#include "runtime/unwind/modules.h"

interpreter_choice interpreters;

static void examine(const module *added)
{
	FOR_EACH_INTERPRETER (each)
		(*each)->examine(added);
}

void interpreters_start(void)
{
	if (!settings.no_script_frames)
		modules_watch(examine);
}

void interpreter_use(const interpreter_table *found, uintptr_t code)
{
	STORE(interpreters.code, code);
	STORE(interpreters.in_use, found);
}

const char *interpreters_trouble(void)
{
	const char *trouble = NULL;
	FOR_EACH_INTERPRETER (each)
		trouble = trouble ?: (*each)->trouble();
	return trouble;
}

bool interpreters_notice_mapping(uintptr_t start, size_t size_bytes, uintptr_t caller_pc)
{
	FOR_EACH_INTERPRETER (each) {
		if ((*each)->notice_mapping &&
		    (*each)->notice_mapping(start, size_bytes, caller_pc))
			return true;
	}
	return false;
}
