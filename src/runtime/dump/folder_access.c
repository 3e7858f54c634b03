#include "runtime/dump/folder_access.h"

#include "capture/run_files.h"
#include "runtime/core/descriptors.h"

long folder_access_begin(void)
{
	uid_t real = 0, effective = 0, saved = 0;
	SYSTEM_CALL(SYS_getresuid, &real, &effective, &saved);
	if ((real == effective && saved == effective) ||
	    run_folder_check(descriptor_get(DESCRIPTOR_FOLDER)) == 0)
		return -1;
	return SYSTEM_CALL(SYS_setfsuid, saved && real != effective ? real : saved);
}

void folder_access_end(const long *old_user)
{
	if (*old_user >= 0)
		SYSTEM_CALL(SYS_setfsuid, *old_user);
}
