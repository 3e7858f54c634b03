#include "runtime/dump/folder_access.h"

#include "capture/write/run_files.h"
#include "format/format.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/settings.h"

#include <sys/stat.h>

long folder_access_begin(void)
{
	uid_t real = 0, effective = 0, saved = 0;
	SYSTEM_CALL(SYS_getresuid, &real, &effective, &saved);
	if (real == effective && saved == effective)
		return -1;
	int folder = descriptor_get(DESCRIPTOR_FOLDER);
	if (folder >= 0 && run_folder_check(folder) == 0)
		return -1;
	return SYSTEM_CALL(SYS_setfsuid, saved && real != effective ? real : saved);
}

void folder_access_end(const long *old_user)
{
	if (*old_user >= 0)
		SYSTEM_CALL(SYS_setfsuid, *old_user);
}

int folder_make_for_user(uid_t user)
{
	int folder = descriptor_get(DESCRIPTOR_FOLDER);
	struct stat file = { 0 };
	if (SYSTEM_CALL(SYS_fstat, folder, &file) != 0 || file.st_uid == user ||
	    (file.st_mode & (S_IWOTH | S_IXOTH)) == (S_IWOTH | S_IXOTH) ||
	    descriptors_subfolder()[0])
		return -1;

	/* With no helper to hold a descriptor, the user must be able to get there by the path. */
	int opened = settings.no_thread ? system_open(folder, ".", O_RDONLY | O_DIRECTORY) : -1;
	SYSTEM_CALL(SYS_fchmod, opened, (file.st_mode & 07777) | S_IXGRP | S_IXOTH);
	system_close(opened);
	char name[32];
	output out = OUTPUT_OVER(name);
	output_format(&out, FORMAT_USER_FOLDER_PREFIX "%u", user);
	SYSTEM_CALL(SYS_mkdirat, folder, output_string(&out), 0700);
	int made = system_open(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	if (made >= 0 && SYSTEM_CALL(SYS_fchownat, made, "", user, -1, AT_EMPTY_PATH) == 0)
		return made;
	system_close(made);
	SYSTEM_CALL(SYS_unlinkat, folder, name, AT_REMOVEDIR);
	return -1;
}
