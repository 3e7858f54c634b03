/* Measures what a tree of processes costs the machine, without allocating. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline char *read_proc_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY);
	ssize_t length = read(fd, text, size - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return text;
}

/* Files are left out, since their share depends on what else the machine runs. */
static inline long summed_pss_kib(long pid)
{
	char path[64], text[2048];
	snprintf(path, sizeof(path), "/proc/%ld/smaps_rollup", pid);
	const char *anonymous = strstr(read_proc_file(path, text, sizeof(text)), "Pss_Anon:");
	long sum = anonymous ? strtol(anonymous + strlen("Pss_Anon:"), NULL, 10) : 0;
	snprintf(path, sizeof(path), "/proc/%ld/task/%ld/children", pid, pid);
	for (char *at = read_proc_file(path, text, sizeof(text)); (pid = strtol(at, &at, 10));)
		sum += summed_pss_kib(pid);
	return sum;
}

/*
 * Adds the summed Pss of this process and its descendants to the file that assert_unharmed names.
 */
static inline void weigh(void)
{
	const char *path = getenv("PSS_FILE");
	int fd = path ? open(path, O_WRONLY | O_APPEND) : -1;
	if (fd < 0)
		return;
	char line[32];
	int length = snprintf(line, sizeof(line), "%ld\n", summed_pss_kib(getpid()));
	if (write(fd, line, length) != length)
		abort();
	close(fd);
}
