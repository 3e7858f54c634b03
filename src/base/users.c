#include "base/users.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdint.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
	GROUP_LIMIT = 1024,
	NO_GROUP = 65534,
};

typedef struct {
	int count; /* At least one. */
	gid_t ids[GROUP_LIMIT + 1];
} group_list;

bool user_is_other(uid_t uid)
{
	return uid != 0 && uid != geteuid();
}

/* The last answer is kept, since the user database can be slow, and a run has few owners. */
static const group_list *groups_of(const file_user *user)
{
	static _Thread_local file_user last;
	static _Thread_local group_list groups;
	if (groups.count && last.uid == user->uid && last.gid == user->gid)
		return &groups;
	last = *user;
	/* A file that root has given away may still be of root's group. */
	groups = (group_list){ 1, { user->gid ? user->gid : NO_GROUP } };
	struct passwd entry, *found = NULL;
	char strings[4096];
	int count = GROUP_LIMIT;
	getpwuid_r(user->uid, &entry, strings, sizeof(strings), &found);
	if (found && getgrouplist(found->pw_name, found->pw_gid, groups.ids + 1, &count) >= 0)
		groups.count += count;
	return &groups;
}

static int open_plainly(int folder, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags, .resolve = resolve };
	int fd = resolve ? (int)syscall(SYS_openat2, folder, path, &how, sizeof(how)) : -1;
	/* openat2 is missing before Linux 5.6, and under older seccomp profiles. */
	if (resolve && (fd >= 0 || (errno != ENOSYS && errno != EPERM)))
		return fd;
	bool skips_root = resolve & RESOLVE_IN_ROOT && g_path_is_absolute(path);
	return openat(folder, skips_root ? g_path_skip_root(path) : path, flags);
}

/* What a change of the ids for file access overwrites. All of it belongs to the calling thread. */
typedef struct {
	group_list groups;
	struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
	int death_signal;
} own_rights;

static bool call_with_capabilities(long call, struct __user_cap_data_struct *sets)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	return syscall(call, &header, sets) == 0;
}

static void take_back(own_rights *own)
{
	call_with_capabilities(SYS_capset, own->capabilities);
	setfsuid(geteuid());
	setfsgid(getegid());
	syscall(SYS_setgroups, own->groups.count, own->groups.ids);
	/* A return to root's id has raised capabilities that we may not have had. */
	call_with_capabilities(SYS_capset, own->capabilities);
	prctl(PR_SET_PDEATHSIG, own->death_signal);
}

/* glibc's setgroups() would change every thread, so the system call is made directly. */
static bool take_rights_of(const file_user *user, own_rights *own)
{
	const group_list *groups = groups_of(user);
	own->groups.count = getgroups(GROUP_LIMIT, own->groups.ids);
	prctl(PR_GET_PDEATHSIG, &own->death_signal);
	if (own->groups.count < 0 || !call_with_capabilities(SYS_capget, own->capabilities) ||
	    syscall(SYS_setgroups, groups->count, groups->ids) != 0)
		return false;
	setfsgid(groups->ids[0]);
	setfsuid(user->uid);
	struct __user_cap_data_struct none[] = { own->capabilities[0], own->capabilities[1] };
	none[0].effective = none[1].effective = 0;
	if ((uid_t)setfsuid(-1) == user->uid && (gid_t)setfsgid(-1) == groups->ids[0] &&
	    call_with_capabilities(SYS_capset, none))
		return true;
	take_back(own);
	return false;
}

/* wanted is a permission bit for others, such as S_IROTH. */
static bool mode_allows(const file_user *user, const struct stat *file, mode_t wanted)
{
	const group_list *groups = groups_of(user);
	for (int i = 0; i < groups->count && file->st_uid != user->uid; i++)
		if (groups->ids[i] == file->st_gid)
			return file->st_mode & wanted << 3;
	return file->st_uid == user->uid || file->st_mode & wanted;
}

static bool modes_allow(const file_user *user, int fd)
{
	struct stat file;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	if (!path || fstat(fd, &file) != 0 || !mode_allows(user, &file, S_IROTH))
		return false;
	for (char *end; file.st_uid != user->uid && (end = strrchr(path, '/')) && end > path;) {
		struct stat above;
		*end = '\0';
		if (stat(path, &above) != 0 || !mode_allows(user, &above, S_IXOTH))
			return false;
	}
	return true;
}

int user_open(const file_user *user, int folder, const char *path, int flags, bool is_in_root)
{
	uint64_t resolve = is_in_root ? RESOLVE_IN_ROOT : 0;
	if (!user)
		return open_plainly(folder, path, flags, resolve);

	own_rights own = { 0 };
	bool has_their_rights = take_rights_of(user, &own);
	int fd = open_plainly(folder, path, flags, resolve | RESOLVE_NO_MAGICLINKS), cause = errno;
	if (has_their_rights)
		take_back(&own);
	errno = cause;
	/* /proc/self is open to us under any user's id. */
	struct statfs system;
	if (fd < 0 || (fstatfs(fd, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
		       (has_their_rights || modes_allow(user, fd))))
		return fd;
	close(fd);
	errno = EACCES;
	return -1;
}
