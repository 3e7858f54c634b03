/* The table of descriptors, which a program may take to be its own. */
#include "steps.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	FIRST = 3,
	MOST = 1024
};

/* The inode that the program has put at each number, or 0. */
static ino_t held[MOST];

static ino_t inode_at(int number)
{
	struct stat status;
	return fstat(number, &status) == 0 ? status.st_ino : 0;
}

void descriptors_check(void)
{
	for (int number = FIRST; number < MOST; number++) {
		if (held[number] && inode_at(number) != held[number]) {
			report("descriptor %d was %s behind the program's back", number,
			       inode_at(number) ? "replaced" : "closed");
			held[number] = 0;
		}
	}
}

/* Uses a new file for a moment, and then closes it or leaves it open. */
static void use(int number, ino_t inode)
{
	if (number < 0 || number >= MOST)
		return;
	held[number] = inode;
	pause_briefly();
	descriptors_check();
	if (random_below(4) != 0) {
		held[number] = 0;
		close(number);
	}
}

/* A shell's redirection takes a number without asking whether it is free. */
void step_fixed_descriptor(void)
{
	static const int high[] = { 10, 63, 100, 255, 1000, 1023 };
	int number = random_below(4) ? FIRST + (int)random_below(7) : PICK(high);
	int file = memfd_create("fixed", 0);
	ino_t inode = inode_at(file);
	int result = dup2(file, number);
	report("dup2 to %d: %s", number, outcome(result));
	if (file != number)
		close(file);
	use(result, inode);
}

void step_lowest_descriptor(void)
{
	int file = memfd_create("lowest", random_below(2) ? MFD_CLOEXEC : 0);
	report("gets %d", file);
	use(file, inode_at(file));
}

void step_close_all(void)
{
	bool is_by_range = random_below(2);
#ifdef SYS_close_range
	if (is_by_range)
		syscall(SYS_close_range, FIRST, ~0U, 0);
#endif
	int count = 0;
	for (int number = FIRST; number < MOST; number++) {
		held[number] = 0;
		count += close(number) == 0;
	}
	report("by range %d, and %d one by one", is_by_range, count);
}

void step_list_descriptors(void)
{
	char text[1000] = "";
	size_t length = 0;
	DIR *folder = opendir("/proc/self/fd");
	if (!folder) {
		report("opendir: %s", outcome(-1));
		return;
	}
	for (struct dirent *entry; length < sizeof(text) - 20 && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			length += snprintf(text + length, 20, " %.10s", entry->d_name);
	closedir(folder);
	report("has descriptors%s", text);
}
