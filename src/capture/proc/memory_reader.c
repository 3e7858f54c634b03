#include "capture/proc/memory_reader.h"

#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <sys/uio.h>

memory_reader memory_reader_open(int proc, const char *thread, bool is_own)
{
	if (is_own) {
		int ends[2] = { -1, -1 };
		int result = (int)SYSTEM_CALL(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK);
		return (memory_reader){ result < 0 ? result : ends[0], ends[1], NULL };
	}
	char path[64];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%s/mem", thread);
	return (memory_reader){ system_open(proc, output_string(&out), O_RDONLY), -1, NULL };
}

void memory_reader_close(const memory_reader *reader)
{
	system_close(reader->fd);
	system_close(reader->pipe_end);
}

/* Returns the bytes that it copied, or a negative error number. */
static long read_through_pipe(const memory_reader *reader, const uintptr_t *addresses, size_t count,
			      size_t size_bytes, void *copy)
{
	static struct iovec ranges[MEMORY_RANGE_LIMIT];
	for (size_t i = 0; i < count; i++)
		ranges[i] = (struct iovec){ (void *)addresses[i], size_bytes };
	long length = SYSTEM_CALL(SYS_writev, reader->pipe_end, ranges, count);
	/* A write that faults may still leave a buffer in the pipe, which only a read takes out. */
	long drained = SYSTEM_CALL(SYS_read, reader->fd, copy, count * size_bytes);
	return length <= 0 ? length : drained;
}

long memory_read_each(const memory_reader *reader, const uintptr_t *addresses, size_t count,
		      size_t size_bytes, void *copy)
{
	if (reader->saved)
		return reader->saved->read_each(reader->saved, addresses, count, size_bytes, copy);
	if (reader->fd < 0)
		return reader->fd;
	bool is_own = reader->pipe_end >= 0;
	if (is_own && count > 1 &&
	    read_through_pipe(reader, addresses, count, size_bytes, copy) ==
		    (long)(count * size_bytes))
		return (long)count;

	for (size_t i = 0; i < count; i++) {
		char *place = (char *)copy + i * size_bytes;
		long length =
			is_own ? read_through_pipe(reader, &addresses[i], 1, size_bytes, place)
			       : SYSTEM_CALL(SYS_pread64, reader->fd, place, size_bytes,
					     addresses[i]);
		if (length != (long)size_bytes)
			return length >= 0 || length == -EFAULT || length == -EIO ? (long)i
										  : length;
	}
	return (long)count;
}
