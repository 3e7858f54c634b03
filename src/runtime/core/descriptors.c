#include "runtime/core/descriptors.h"

#include "capture/proc/listing.h"
#include "capture/sys/output.h"
#include "capture/write/run_files.h"
#include "format/format.h"
#include "runtime/core/descriptor_loan.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/settings.h"
#include "runtime/core/this_thread.h"

#include <linux/close_range.h>
#include <linux/mount.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

typedef struct {
	int fd;
	file_identity identity; /* Zero if there is no file. */
} kept_file;

/* The values of this_thread.descriptor_table. */
enum {
	TABLE_OF_PROGRAM,
	TABLE_OF_HELPER,
	TABLE_OF_ATTACH,
	TABLE_COUNT
};

static struct {
	kept_file tables[TABLE_COUNT][DESCRIPTOR_COUNT];
	/* What "/" and "/proc" were when the run began. */
	file_identity root, proc;
	bool has_made_folder;
	char subfolder[24]; /* "/uid-N" once the run has moved there. */
	struct {
		unsigned holds; /* Of the program's table. */
		bool is_parked, is_helper_sharing;
	} per_process;
} descriptors;

static kept_file *const programs = descriptors.tables[TABLE_OF_PROGRAM];

static file_identity identity_at(int folder, const char *path)
{
	struct stat file = { 0 };
	SYSTEM_CALL(SYS_newfstatat, folder, path, &file, AT_EMPTY_PATH);
	return (file_identity){ file.st_dev, file.st_ino };
}

static bool is_same(file_identity a, file_identity b)
{
	return (a.device || a.inode) && a.device == b.device && a.inode == b.inode;
}

file_identity descriptor_identity(int fd)
{
	return identity_at(fd, "");
}

bool descriptor_is(int fd, file_identity identity)
{
	return (identity.device || identity.inode) && is_same(identity, descriptor_identity(fd));
}

bool descriptors_are_private(void)
{
	return this_thread.descriptor_table == TABLE_OF_HELPER;
}

static kept_file *files_here(void)
{
	return descriptors.tables[this_thread.descriptor_table];
}

static bool is_open(const kept_file *file)
{
	return descriptors_are_private() ? file->identity.inode
					 : descriptor_is(file->fd, file->identity);
}

static void drop(kept_file *file)
{
	if (is_open(file))
		system_close(file->fd);
	*file = (kept_file){ 0 };
}

static int keep(kept_file *file, int fd)
{
	if (fd < 0)
		return fd;
	drop(file);
	fd = descriptors_are_private() ? fd : descriptor_move_up(fd);
	*file = (kept_file){ fd, descriptor_identity(fd) };
	return fd;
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

static int open_proc(void)
{
	if (!descriptors.root.inode) {
		descriptors.root = identity_at(AT_FDCWD, "/");
		descriptors.proc = identity_at(AT_FDCWD, "/proc");
	}
	return system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY);
}

static int get(descriptor_name name)
{
	kept_file *file = &files_here()[name];
	if (is_open(file))
		return file->fd;
	/* The folder's path is the one that `attach` knows it by. */
	if (name == DESCRIPTOR_CLIENT || (name == DESCRIPTOR_FOLDER && process.is_attached))
		return -EBADF;
	if (name == DESCRIPTOR_FOLDER || name == DESCRIPTOR_PROC)
		return keep(file, name == DESCRIPTOR_FOLDER ? open_folder() : open_proc());
	int proc = get(DESCRIPTOR_PROC);
	const char *path = name == DESCRIPTOR_PAGEMAP ? "thread-self/pagemap" : "thread-self/statm";
	return keep(file, proc < 0 ? proc : system_open(proc, path, O_RDONLY));
}

int descriptor_get(descriptor_name name)
{
	if (this_thread.descriptor_table != TABLE_OF_PROGRAM)
		return get(name);
	if (!this_thread.descriptor_holds)
		return -EBADF;
	LOCKED(LOCK_DESCRIPTORS);
	return get(name);
}

bool descriptors_lead_out(void)
{
	return descriptors.root.inode && !is_same(descriptors.root, identity_at(AT_FDCWD, "/"));
}

int descriptors_check_path(void)
{
	long result =
		SYSTEM_CALL(SYS_faccessat2, AT_FDCWD, settings.folder, W_OK | X_OK, AT_EACCESS);
	return result == -EACCES || result == -EROFS || result == -ENOENT ? (int)-result : 0;
}

static bool paths_will_do(void)
{
	return !process.is_attached && !descriptors.subfolder[0] && !descriptors_check_path() &&
	       !descriptors_lead_out() && is_same(descriptors.proc, identity_at(AT_FDCWD, "/proc"));
}

/* Otherwise only root may open its page map. */
static bool is_dumpable(void)
{
	return SYSTEM_CALL(SYS_prctl, PR_GET_DUMPABLE) == 1;
}

bool descriptors_would_be_lost(void)
{
	uid_t real = 0, effective = 0, saved = 0;
	SYSTEM_CALL(SYS_getresuid, &real, &effective, &saved);
	if (descriptors_lead_out())
		return true;
	/* See folder_access_begin(). */
	if (real != effective || saved != effective ||
	    (!descriptors.subfolder[0] && !descriptors_check_path()))
		return false;
	int folder = open_folder();
	bool is_lost = folder < 0 || run_folder_check(folder) != 0;
	system_close(folder);
	return is_lost;
}

static void close_unless_held(void)
{
	if (descriptors.per_process.holds || descriptors.per_process.is_parked)
		return;
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		drop(&programs[name]);
}

bool descriptors_hold(void)
{
	if (this_thread.descriptor_table != TABLE_OF_PROGRAM)
		return false;
	LOCKED(LOCK_DESCRIPTORS);
	this_thread.descriptor_holds++;
	descriptors.per_process.holds++;
	return true;
}

void descriptors_release(const bool *is_held)
{
	if (!*is_held)
		return;
	LOCKED(LOCK_DESCRIPTORS);
	this_thread.descriptor_holds--;
	descriptors.per_process.holds--;
	close_unless_held();
}

static void lend_all(int *fds)
{
	for (descriptor_name name = 0; name < DESCRIPTOR_STATM; name++)
		fds[name] = get(name);
}

static bool has_private_helper(void)
{
	return requests_have_server() && !descriptors.per_process.is_helper_sharing;
}

bool descriptors_are_at_hand(void)
{
	return this_thread.descriptor_table != TABLE_OF_PROGRAM || this_thread.descriptor_holds ||
	       (requests_have_server() && !has_private_helper());
}

/* Fetches those that come before this name. */
static void fetch(descriptor_name end)
{
	if (!has_private_helper())
		return;
	int fds[DESCRIPTOR_COUNT];
	descriptor_loan_take(lend_all, fds, end);
	for (descriptor_name name = 0; name < end; name++) {
		/* Another thread may be using the one that is there. */
		if (is_open(&programs[name]))
			system_close(fds[name]);
		else
			keep(&programs[name], fds[name]);
	}
}

void descriptors_fetch(void)
{
	if (paths_will_do())
		return;
	LOCKED(LOCK_DESCRIPTORS);
	fetch(DESCRIPTOR_PAGEMAP);
}

void descriptors_park(void)
{
	if (this_thread.descriptor_table != TABLE_OF_PROGRAM)
		return;
	LOCKED(LOCK_DESCRIPTORS);
	descriptors.per_process.is_parked = true;
	if (!paths_will_do() || !is_dumpable())
		fetch(DESCRIPTOR_STATM);
}

void descriptors_park_all(void)
{
	LOCKED(LOCK_DESCRIPTORS);
	for (descriptor_name name = 0; name < DESCRIPTOR_STATM; name++)
		get(name);
}

void descriptors_unpark(void)
{
	if (this_thread.descriptor_table != TABLE_OF_PROGRAM)
		return;
	LOCKED(LOCK_DESCRIPTORS);
	descriptors.per_process.is_parked = false;
	close_unless_held();
}

void descriptors_confine(void)
{
	LOCKED(LOCK_DESCRIPTORS);
	/* The usual seccomp filters forbid this call. */
	if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) != 0)
		return;
	for (descriptor_name name = 0; name <= DESCRIPTOR_FOLDER; name++)
		if (is_open(&programs[name]))
			keep(&programs[name],
			     (int)SYSTEM_CALL(SYS_open_tree, programs[name].fd, "",
					      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH));
}

void descriptors_close_all(void)
{
	if (this_thread.descriptor_table == TABLE_OF_PROGRAM) {
		LOCKED(LOCK_DESCRIPTORS);
		descriptors.per_process.holds -=
			this_thread.is_helper && this_thread.descriptor_holds;
		descriptors.per_process.is_parked &= process_writes_dumps();
		close_unless_held();
		return;
	}
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		drop(&files_here()[name]);
}

void descriptors_adopt(int folder, int client)
{
	this_thread.descriptor_table = TABLE_OF_ATTACH;
	RESET(descriptors.tables[TABLE_OF_ATTACH]);
	RESET(descriptors.root);
	descriptors.subfolder[0] = '\0';
	keep(&files_here()[DESCRIPTOR_FOLDER], folder);
	keep(&files_here()[DESCRIPTOR_CLIENT],
	     (int)SYSTEM_CALL(SYS_fcntl, client, F_DUPFD_CLOEXEC, 0));
}

uint8_t descriptors_of_caller(void)
{
	return this_thread.descriptor_table;
}

static bool is_helpers(int fd)
{
	const kept_file *files = descriptors.tables[TABLE_OF_HELPER];
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		if (files[name].identity.inode && files[name].fd == fd)
			return true;
	return false;
}

static void close_if_programs(int listing, const char *number, void *data)
{
	(void)data;
	int fd = (int)text_read_number(&number, 10);
	if (fd != listing && !is_helpers(fd))
		system_close(fd);
}

/* A copy of the program's pipe or socket would keep it open. */
static bool unshare_table(void)
{
	const kept_file *files = descriptors.tables[TABLE_OF_HELPER];
	int end = 0;
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		if (files[name].identity.inode && files[name].fd >= end)
			end = files[name].fd + 1;
	if (SYSTEM_CALL(SYS_close_range, end, ~0U, CLOSE_RANGE_UNSHARE) == 0) {
		for (int first = 0, fd = 0; fd < end; fd++) {
			if (!is_helpers(fd))
				continue;
			if (fd > first)
				SYSTEM_CALL(SYS_close_range, first, fd - 1, 0);
			first = fd + 1;
		}
		return true;
	}
	/* Linux before 5.9 has no close_range. Filters often forbid this call. */
	if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) != 0 ||
	    SYSTEM_CALL(SYS_unshare, CLONE_FILES) != 0)
		return false;
	this_thread.descriptor_table = TABLE_OF_HELPER;
	if (!is_helpers(0))
		system_close(0); /* So that there is a number to list them with. */
	listing_read(get(DESCRIPTOR_PROC), "thread-self/fd", close_if_programs, NULL);
	return true;
}

void descriptors_make_private(uint8_t creators)
{
	LOCKED(LOCK_DESCRIPTORS);
	kept_file *helpers = descriptors.tables[TABLE_OF_HELPER],
		  *given = descriptors.tables[creators];
	/* statm is that of the thread which opened it. */
	drop(&given[DESCRIPTOR_STATM]);
	for (descriptor_name name = 0; name < DESCRIPTOR_COUNT; name++)
		helpers[name] = is_open(&given[name]) ? given[name] : (kept_file){ 0 };
	descriptors.per_process.is_helper_sharing = !unshare_table();
	if (!descriptors.per_process.is_helper_sharing) {
		this_thread.descriptor_table = TABLE_OF_HELPER;
		get(DESCRIPTOR_PROC);
		get(DESCRIPTOR_FOLDER);
		get(DESCRIPTOR_PAGEMAP);
		return;
	}
	RESET(descriptors.tables[creators]);
	memcpy(programs, helpers, sizeof(descriptors.tables[0]));
	RESET(descriptors.tables[TABLE_OF_HELPER]);
	this_thread.descriptor_holds++;
	descriptors.per_process.holds++;
}

static void use_subfolder(int fd, uid_t user)
{
	output out = OUTPUT_OVER(descriptors.subfolder);
	output_format(&out, "/" FORMAT_USER_FOLDER_PREFIX "%u", user);
	output_string(&out);
	SYSTEM_CALL(SYS_fcntl, keep(&programs[DESCRIPTOR_FOLDER], fd), F_SETFD, FD_CLOEXEC);
}

void descriptors_use_subfolder(int fd, uid_t user)
{
	LOCKED(LOCK_DESCRIPTORS);
	use_subfolder(fd, user);
}

static void lend_folder(int *fds)
{
	fds[0] = get(DESCRIPTOR_FOLDER);
}

int descriptors_lend_subfolder(void)
{
	if (!descriptors.subfolder[0] || descriptors_lead_out())
		return -1;
	LOCKED(LOCK_DESCRIPTORS);
	int fd = -1;
	if (has_private_helper())
		descriptor_loan_take(lend_folder, &fd, 1);
	else
		fd = open_folder();
	fd = descriptor_move_up(fd);
	return SYSTEM_CALL(SYS_fcntl, fd, F_SETFD, 0) == 0 ? fd : -1;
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
		long length = SYSTEM_CALL(SYS_readlinkat, get(DESCRIPTOR_PROC), output_string(&out),
					  target, sizeof(target));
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

void descriptors_after_fork(void)
{
	RESET(descriptors.per_process);
	RESET(descriptors.tables[TABLE_OF_HELPER]);
	descriptors.per_process.holds = this_thread.descriptor_holds;
	drop(&programs[DESCRIPTOR_PAGEMAP]);
	drop(&programs[DESCRIPTOR_STATM]);
	close_unless_held();
}
