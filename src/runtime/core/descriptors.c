#include "runtime/core/descriptors.h"

#include "capture/run_files.h"
#include "capture/sys/output.h"
#include "format/format.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/this_thread.h"

#include <linux/close_range.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

typedef struct {
	int fd;
	file_identity identity;
} kept_file;

static struct {
	kept_file shared[DESCRIPTOR_COUNT];  /* In the table that the program's threads use. */
	kept_file helpers[DESCRIPTOR_COUNT]; /* In the helper's private table. */
	bool helper_has_own, has_made_folder;
	char subfolder[24]; /* "/uid-N" once the run has moved there. */
} descriptors;

file_identity descriptor_identity(int fd)
{
	struct stat file = { 0 };
	SYSTEM_CALL(SYS_fstat, fd, &file);
	return (file_identity){ file.st_dev, file.st_ino };
}

bool descriptor_is(int fd, file_identity identity)
{
	file_identity found = descriptor_identity(fd);
	return (found.device || found.inode) && found.device == identity.device &&
	       found.inode == identity.inode;
}

bool descriptors_are_private(void)
{
	return this_thread.is_helper && descriptors.helper_has_own;
}

static bool is_open(const kept_file *file)
{
	return file->fd > 0 && descriptor_is(file->fd, file->identity);
}

static int keep(kept_file *file, int fd)
{
	*file = (kept_file){ 0 };
	if (fd < 0)
		return fd;
	uint64_t top = smaller(system_limit(RLIMIT_NOFILE), 1024);
	int high =
		(int)SYSTEM_CALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, top > 48 ? top - 32 : top / 2 + 3);
	/* A busy server may have every high number in use. */
	if (high < 0)
		high = (int)SYSTEM_CALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 3);
	system_close(fd);
	if (high > 0)
		*file = (kept_file){ high, descriptor_identity(high) };
	return high;
}

static int open_folder(void)
{
	int folder = (descriptors.has_made_folder ? run_folder_reopen
						  : run_folder_open)(settings.folder);
	descriptors.has_made_folder |= folder >= 0;
	if (folder < 0 || !descriptors.subfolder[0])
		return folder;
	int inner =
		system_open(folder, descriptors.subfolder + 1, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	system_close(folder);
	return inner;
}

static int get(kept_file *files, descriptor_name name)
{
	if (is_open(&files[name]))
		return files[name].fd;
	if (name == DESCRIPTOR_CLIENT)
		return -EBADF;
	if (name == DESCRIPTOR_FOLDER)
		return keep(&files[name], open_folder());
	if (name == DESCRIPTOR_PROC)
		return keep(&files[name], system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY));
	int proc = get(files, DESCRIPTOR_PROC);
	const char *path = name == DESCRIPTOR_PAGEMAP ? "thread-self/pagemap" : "thread-self/statm";
	return keep(&files[name], proc < 0 ? proc : system_open(proc, path, O_RDONLY));
}

static kept_file *files_here(void)
{
	return descriptors_are_private() ? descriptors.helpers : descriptors.shared;
}

int descriptor_get(descriptor_name name)
{
	LOCKED(LOCK_DESCRIPTORS);
	return get(files_here(), name);
}

void descriptors_open_all(void)
{
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		descriptor_get(name);
}

static void drop(kept_file *file)
{
	if (is_open(file))
		system_close(file->fd);
	*file = (kept_file){ 0 };
}

void descriptors_close_all(void)
{
	LOCKED(LOCK_DESCRIPTORS);
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT && !descriptors_are_private();
	     name++)
		drop(&descriptors.shared[name]);
}

void descriptors_adopt(int folder, int client)
{
	descriptors_close_all();
	LOCKED(LOCK_DESCRIPTORS);
	descriptors.subfolder[0] = '\0';
	descriptors.has_made_folder = true;
	keep(&descriptors.shared[DESCRIPTOR_FOLDER], folder);
	keep(&descriptors.shared[DESCRIPTOR_CLIENT],
	     (int)SYSTEM_CALL(SYS_fcntl, client, F_DUPFD_CLOEXEC, 0));
}

static void use_subfolder(int fd, uid_t user)
{
	output out = OUTPUT_OVER(descriptors.subfolder);
	output_format(&out, "/" FORMAT_USER_FOLDER_PREFIX "%u", user);
	output_string(&out);
	drop(&descriptors.shared[DESCRIPTOR_FOLDER]);
	int kept = keep(&descriptors.shared[DESCRIPTOR_FOLDER], fd);
	/* The programs that this user runs can reach the folder in no other way. */
	if (!process.is_attached)
		SYSTEM_CALL(SYS_fcntl, kept, F_SETFD, 0);
}

void descriptors_use_subfolder(int fd, uid_t user)
{
	LOCKED(LOCK_DESCRIPTORS);
	use_subfolder(fd, user);
}

bool descriptors_inherit_subfolder(void)
{
	LOCKED(LOCK_DESCRIPTORS);
	static char target[PATH_MAX];
	char name[32], link[32];
	uid_t user = (uid_t)SYSTEM_CALL(SYS_geteuid);
	output wanted = OUTPUT_OVER(name);
	output_format(&wanted, "/" FORMAT_USER_FOLDER_PREFIX "%u", user);
	for (int fd = 3; fd < 1024; fd++) {
		long flags = SYSTEM_CALL(SYS_fcntl, fd, F_GETFL);
		if (flags < 0 || !(flags & O_PATH))
			continue;
		output out = OUTPUT_OVER(link);
		output_format(&out, "self/fd/%d", fd);
		long length = SYSTEM_CALL(SYS_readlinkat, get(descriptors.shared, DESCRIPTOR_PROC),
					  output_string(&out), target, sizeof(target));
		if (length >= (long)wanted.length &&
		    memcmp(target + length - wanted.length, name, wanted.length) == 0) {
			use_subfolder(fd, user);
			return true;
		}
	}
	return false;
}

const char *descriptors_subfolder(void)
{
	return descriptors.subfolder;
}

int descriptors_folder_after_exec(void)
{
	const kept_file *kept = &descriptors.shared[DESCRIPTOR_FOLDER];
	if (is_open(kept) && SYSTEM_CALL(SYS_fcntl, kept->fd, F_GETFD) == 0 &&
	    run_folder_check(kept->fd) == 0)
		return 0;
	int folder = run_folder_reopen(settings.folder);
	int error = folder < 0 ? -folder : run_folder_check(folder);
	system_close(folder);
	return error;
}

void descriptors_after_fork(void)
{
	drop(&descriptors.shared[DESCRIPTOR_PAGEMAP]);
	drop(&descriptors.shared[DESCRIPTOR_STATM]);
}

void descriptors_make_private(void)
{
	LOCKED(LOCK_DESCRIPTORS);
	memcpy(descriptors.helpers, descriptors.shared, sizeof(descriptors.helpers));
	unsigned highest = 0;
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		highest = larger(highest, descriptors.helpers[name].fd);
	descriptors.helper_has_own =
		SYSTEM_CALL(SYS_close_range, highest + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;

	/* A copy of the program's pipe or socket would keep it open. */
	for (unsigned first = 0; descriptors.helper_has_own && first <= highest;) {
		unsigned kept = highest + 1;
		for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
			if ((unsigned)descriptors.helpers[name].fd >= first &&
			    is_open(&descriptors.helpers[name]))
				kept = smaller(kept, descriptors.helpers[name].fd);
		if (kept > first)
			SYSTEM_CALL(SYS_close_range, first, kept - 1, 0);
		first = kept + 1;
	}
}

long descriptor_read(descriptor_name name, void *buffer, size_t size_bytes, uint64_t offset)
{
	LOCKED(LOCK_DESCRIPTORS);
	kept_file *files = files_here();
	long length = SYSTEM_CALL(SYS_pread64, get(files, name), buffer, size_bytes, offset);
	/* statm fails, or starts with a size of 0, once the thread that opened it has ended. */
	if (name != DESCRIPTOR_STATM || (length > 0 && *(char *)buffer != '0'))
		return length;
	drop(&files[name]);
	return SYSTEM_CALL(SYS_pread64, get(files, name), buffer, size_bytes, offset);
}
