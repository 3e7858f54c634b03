#include "capture/write/run_files.h"

#include "capture/sys/system.h"
#include "capture/write/dump_text.h"
#include "format/format.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum {
	DISK_PER_RESERVE = 10,
	MOST_RESERVED_BYTES = 256 << 20,
	MOST_RESERVED_FILES = 10000,
};

/* The files that come before a .heap file of their number. */
static const char *const companions[] = { "stacks", "buckets", "names" };

static bool is_trusted(uid_t owner)
{
	/* In a user namespace, root's files have another id. */
	struct stat root = { 0 };
	SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/", &root, 0);
	return !owner || owner == root.st_uid || owner == SYSTEM_CALL(SYS_geteuid);
}

static int enter_folder(int parent, const char *name, bool may_make)
{
	int folder = system_open(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	if (folder == -ENOENT && may_make) {
		int made = (int)SYSTEM_CALL(SYS_mkdirat, parent, name, 0700);
		if (made != 0 && made != -EEXIST)
			return made;
		folder = system_open(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	}
	struct stat link = { 0 };
	if (folder != -ENOTDIR ||
	    SYSTEM_CALL(SYS_newfstatat, parent, name, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISLNK(link.st_mode))
		return folder;
	return is_trusted(link.st_uid) ? system_open(parent, name, O_PATH | O_DIRECTORY) : -ELOOP;
}

static int follow_path(const char *path, bool may_make)
{
	if (!path[0])
		return -ENOENT;
	int folder = system_open(AT_FDCWD, path[0] == '/' ? "/" : ".", O_PATH | O_DIRECTORY);
	while (folder >= 0 && *(path += strspn(path, "/"))) {
		char name[NAME_MAX + 1] = { 0 };
		size_t length = strcspn(path, "/");
		memcpy(name, path, smaller(length, NAME_MAX));
		path += length;
		int parent = folder;
		folder = length > NAME_MAX ? -ENAMETOOLONG : enter_folder(parent, name, may_make);
		system_close(parent);
	}
	return folder;
}

int run_folder_open(const char *path)
{
	return follow_path(path, true);
}

int run_folder_reopen(const char *path)
{
	return follow_path(path, false);
}

int run_folder_check(int folder)
{
	/*
	 * Only the newer call goes by the effective ids and capabilities. Any other answer means
	 * that the kernel lacks it.
	 */
	long result = SYSTEM_CALL(SYS_faccessat2, folder, ".", W_OK | X_OK, AT_EACCESS);
	return result == -EACCES || result == -EROFS ? (int)-result : 0;
}

/*
 * Returns how much may be written before only the part of the disk that is left to others is free.
 */
static uint64_t room_bytes(int fd)
{
	struct statfs disk = { 0 };
	/* Some file systems have no size, or no count of files. */
	if (SYSTEM_CALL(SYS_fstatfs, fd, &disk) != 0 || !disk.f_blocks)
		return UINT64_MAX;
	if (disk.f_ffree < smaller(disk.f_files / DISK_PER_RESERVE, MOST_RESERVED_FILES))
		return 0;
	uint64_t free_bytes = disk.f_bavail * disk.f_bsize;
	return free_bytes -
	       smaller(free_bytes, smaller(disk.f_blocks * disk.f_bsize / DISK_PER_RESERVE,
					   MOST_RESERVED_BYTES));
}

bool run_folder_has_room(int folder, uint64_t size_bytes)
{
	return room_bytes(folder) > size_bytes;
}

void run_files_name(const run_files *files, uint32_t number, const char *extension,
		    char name[RUN_FILE_BYTES])
{
	output out = { .buffer = name, .capacity = RUN_FILE_BYTES - 1, .fd = -1 };
	output_format(&out, "%s", files->prefix);
	if (number)
		output_format(&out, ".%04u", number);
	output_format(&out, ".%s", extension);
	output_string(&out);
}

typedef struct {
	char text[32];
} hidden_name;

static hidden_name hidden_name_of(const run_files *files)
{
	hidden_name name;
	output out = OUTPUT_OVER(name.text);
	output_format(&out, ".%016lx.part", files->run_id);
	output_string(&out);
	return name;
}

static output *start_writing(run_files *files, int fd)
{
	static char buffer[64 * 1024];
	files->out = (output){ buffer, sizeof(buffer), .fd = fd, .error = fd < 0 ? -fd : 0 };
	files->earlier_bytes = 0;
	/* The .status file, which comes before the prefix, says why a run has nothing else. */
	files->out.limit_bytes = files->prefix[0] ? larger(room_bytes(fd), 1) : 0;
	return &files->out;
}

output *run_files_begin(run_files *files)
{
	hidden_name hidden = hidden_name_of(files);
	int fd = system_open(files->folder, hidden.text, O_RDWR | O_CREAT | O_EXCL);
	/* The program's umask may have closed it even to its owner. */
	SYSTEM_CALL(SYS_fchmod, fd, 0600);
	return start_writing(files, fd);
}

output *run_files_append(run_files *files, const char *extension)
{
	char name[RUN_FILE_BYTES];
	run_files_name(files, 0, extension, name);
	int fd = system_open(files->folder, name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
	struct stat file = { 0 };
	if (fd >= 0 &&
	    (SYSTEM_CALL(SYS_fstat, fd, &file) || !S_ISREG(file.st_mode) || file.st_nlink > 1)) {
		system_close(fd);
		fd = -EPERM;
	}
	output *out = start_writing(files, fd);
	files->earlier_bytes = file.st_size;
	return out;
}

static int finish_at(run_files *files, uint64_t unix_milliseconds)
{
	int error = output_flush(&files->out);
	if (files->out.fd < 0)
		return error;
	if (error)
		SYSTEM_CALL(SYS_ftruncate, files->out.fd, files->earlier_bytes);
	if (unix_milliseconds) {
		struct timespec time = { (time_t)(unix_milliseconds / 1000),
					 (long)(unix_milliseconds % 1000 * 1000000) };
		struct timespec times[] = { time, time };
		SYSTEM_CALL(SYS_utimensat, files->out.fd, NULL, times, 0);
	}
	int closing_error = (int)-SYSTEM_CALL(SYS_close, files->out.fd);
	return error ? error : closing_error;
}

int run_files_finish(run_files *files)
{
	return finish_at(files, 0);
}

static int rename_hidden(const run_files *files, uint32_t number, const char *extension, int flags)
{
	char name[RUN_FILE_BYTES];
	run_files_name(files, number, extension, name);
	hidden_name hidden = hidden_name_of(files);
	int folder = files->folder;
	long result = SYSTEM_CALL(SYS_renameat2, folder, hidden.text, folder, name, flags);
	/* NFS has no RENAME_NOREPLACE. */
	if (result == -EINVAL) {
		result = SYSTEM_CALL(SYS_linkat, folder, hidden.text, folder, name, 0);
		if (result == 0)
			SYSTEM_CALL(SYS_unlinkat, folder, hidden.text, 0);
	}
	return (int)-result;
}

static int discard_on(const run_files *files, int error)
{
	hidden_name hidden = hidden_name_of(files);
	if (error)
		SYSTEM_CALL(SYS_unlinkat, files->folder, hidden.text, 0);
	return error;
}

int run_files_publish(run_files *files, uint32_t number, const char *extension,
		      uint64_t unix_milliseconds)
{
	int error = finish_at(files, unix_milliseconds);
	return discard_on(files, error ? error
				       : rename_hidden(files, number, extension, RENAME_NOREPLACE));
}

static void remove_file(const run_files *files, uint32_t number, const char *extension)
{
	char name[RUN_FILE_BYTES];
	run_files_name(files, number, extension, name);
	SYSTEM_CALL(SYS_unlinkat, files->folder, name, 0);
}

/* Removes what was published of a dump that could not be finished. */
static void discard_dump(const run_files *files, uint32_t number)
{
	for (size_t i = 0; i < COUNT_OF(companions); i++)
		remove_file(files, number, companions[i]);
	if (number == 1)
		remove_file(files, 0, "maps");
}

static int write_numbered_files(run_files *files, uint32_t number, const dump_writers *writers,
				uint64_t unix_milliseconds)
{
	output *out = run_files_begin(files);
	output_format(out, FORMAT_STACKS_HEADER " %d\n", FORMAT_PACKED_VERSION);
	if (writers->stacks)
		writers->stacks(out);
	output_format(out, "end\n");
	int error = run_files_publish(files, number, "stacks", 0);
	if (error)
		return error;

	out = run_files_begin(files);
	if (number == 1)
		dump_write_first_buckets(out);
	if (writers->buckets)
		writers->buckets(out, writers->data);
	if ((error = run_files_publish(files, number, "buckets", 0)))
		return error;

	out = run_files_begin(files);
	output_format(out, FORMAT_NAMES_HEADER " %d\n", FORMAT_PACKED_VERSION);
	if (number == 1)
		dump_write_first_names(out);
	if (writers->names)
		writers->names(out, writers->data);
	output_format(out, "end\n");
	if ((error = run_files_publish(files, number, "names", 0)))
		return error;

	out = run_files_begin(files);
	writers->heap(out, writers->data);
	output_format(out, "END:\n");
	return run_files_publish(files, number, "heap", unix_milliseconds);
}

int run_files_write_dump(run_files *files, uint32_t number, const dump_writers *writers,
			 uint64_t unix_milliseconds)
{
	int error = write_numbered_files(files, number, writers, unix_milliseconds);
	if (error)
		discard_dump(files, number);
	return error;
}

int run_files_update_maps(run_files *files, const address_space *space)
{
	dump_write_maps(run_files_begin(files), space);
	int error = run_files_finish(files);
	error = discard_on(files, error ? error : rename_hidden(files, 0, "maps", 0));
	/*
	 * In a sticky folder, the user that we were before may own it. Modules are in .names too.
	 */
	return error == EPERM ? 0 : error;
}

static void set_prefix(run_files *files, const char *program, uint32_t attempt, pid_t pid)
{
	const char *slash = strrchr(program, '/');
	const char *name = slash ? slash + 1 : program;
	/* A leading dot would hide the run, and a login shell's dash would read as an option. */
	name += strspn(name, ".-");
	if (!*name)
		name = "program";

	output out = OUTPUT_OVER(files->prefix);
	for (size_t i = 0; name[i] && i < RUN_NAME_BYTES; i++)
		output_bytes(&out, (unsigned char)name[i] < ' ' ? "_" : &name[i], 1);
	if (attempt > 1)
		output_format(&out, "-%u", attempt);
	output_format(&out, ".%d", pid);
	output_string(&out);
}

static bool exists(const run_files *files, uint32_t number, const char *extension)
{
	char name[RUN_FILE_BYTES];
	run_files_name(files, number, extension, name);
	struct stat file;
	return SYSTEM_CALL(SYS_newfstatat, files->folder, name, &file, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool has_first_dump(const run_files *files)
{
	for (size_t i = 0; i < COUNT_OF(companions); i++)
		if (exists(files, 1, companions[i]))
			return true;
	return exists(files, 1, "heap");
}

int run_files_reserve(run_files *files, const char *program, pid_t pid, const char *extension)
{
	int error = 0;
	for (uint32_t attempt = 1; !error; attempt++) {
		set_prefix(files, program, attempt, pid);
		if (has_first_dump(files) || exists(files, 0, "maps") || exists(files, 0, "status"))
			continue;
		error = rename_hidden(files, 0, extension, RENAME_NOREPLACE);
		if (!error)
			return 0;
		if (error == EEXIST)
			error = 0;
	}
	files->prefix[0] = '\0';
	return discard_on(files, error);
}

void run_files_remove(const run_files *files, const char *extension)
{
	remove_file(files, 0, extension);
}

static void move_file(const run_files *files, uint32_t number, const char *extension, int folder,
		      uid_t owner)
{
	char name[RUN_FILE_BYTES];
	run_files_name(files, number, extension, name);
	/* The owner changes while the file is still where its new owner cannot replace it. */
	if (SYSTEM_CALL(SYS_fchownat, files->folder, name, owner, -1, AT_SYMLINK_NOFOLLOW) == 0)
		SYSTEM_CALL(SYS_renameat2, files->folder, name, folder, name, 0);
}

void run_files_move(run_files *files, uint32_t dump_count, int folder, uid_t owner)
{
	static const char *const unnumbered[] = { "maps", "events", "status" };
	for (size_t i = 0; files->prefix[0] && i < COUNT_OF(unnumbered); i++)
		move_file(files, 0, unnumbered[i], folder, owner);
	for (uint32_t number = 1; number <= dump_count; number++) {
		for (size_t i = 0; i < COUNT_OF(companions); i++)
			move_file(files, number, companions[i], folder, owner);
		move_file(files, number, "heap", folder, owner);
	}
}
