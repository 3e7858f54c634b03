#include "heap/image/copy.h"

#include "capture/proc/page_map.h"
#include "capture/stop/timeout.h"

#include <stdatomic.h>
#include <sys/uio.h>

enum {
	BATCH_BYTES = 2 << 20,
	BYTES_PER_THREAD = 16 << 20,
	THREAD_LIMIT = 8,
	SAMPLE_BYTES = 8 << 20,
	/* At best, process_vm_readv is so many times faster than /proc/PID/mem. */
	DIRECT_SPEEDUP = 2,
};

/* The extents lie one after another in the copy, which threads take in batches. */
typedef struct {
	const image_source *source;
	const uint8_t *start;
	uint64_t size_bytes, deadline;
	bool is_stopped;
	_Atomic uint64_t next;
} copying;

static const mapping *mapping_at(const address_space *space, uint64_t address)
{
	size_t low = 0;
	for (size_t high = space->mappings.count - 1; low < high;) {
		size_t middle = (low + high) / 2;
		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return &space->mappings.items[low];
}

/* The page map may call a whole huge page exclusive when only its first part is. */
static bool is_exclusive(const address_space *space, uint64_t start, uint64_t end)
{
	const mapping *area = mapping_at(space, start);
	if (end <= area->end && area->private_bytes == area->rss_bytes)
		return true;
	if (end > area->end || area->huge_bytes)
		return false;
	uint64_t entries[BATCH_BYTES / IMAGE_PAGE_BYTES] = { 0 };
	page_walk walk = PAGE_WALK(space->target.pagemap, start, end, entries);
	while (page_walk_next(&walk))
		if (!(walk.entry & PAGE_EXCLUSIVE))
			return false;
	return page_walk_is_whole(&walk);
}

/* process_vm_readv pins pages, which would give the process its own copy of a shared one. */
static void copy_range(const copying *work, uint64_t address, uint8_t *bytes, size_t size_bytes)
{
	const address_space *space = work->source->space;
	if (work->is_stopped && is_exclusive(space, address, address + size_bytes) &&
	    process_vm_readv((pid_t)g_ascii_strtoll(space->target.thread, NULL, 10),
			     &(struct iovec){ bytes, size_bytes }, 1,
			     &(struct iovec){ (void *)address, size_bytes }, 1,
			     0) == (ssize_t)size_bytes)
		return;
	for (size_t done = 0; done < size_bytes;) {
		ssize_t length = pread(work->source->memory, bytes + done, size_bytes - done,
				       (off_t)(address + done));
		/* The process has unmapped the page meanwhile. */
		if (length <= 0)
			memset(bytes + done, 0, length = IMAGE_PAGE_BYTES);
		done += length;
	}
}

static void *copy_batches(void *data)
{
	copying *work = data;
	const image_extent *extent = (const image_extent *)work->source->extents->data;
	for (uint64_t offset;
	     timeout_now() < work->deadline &&
	     (offset = atomic_fetch_add(&work->next, BATCH_BYTES)) < work->size_bytes;) {
		const uint8_t *end = work->start + smaller(offset + BATCH_BYTES, work->size_bytes);
		for (const uint8_t *at = work->start + offset; at < end;) {
			while (extent->bytes + (extent->end - extent->start) <= at)
				extent++;
			uint64_t address = extent->start + (at - extent->bytes);
			size_t length = smaller(end - at, extent->end - address);
			copy_range(work, address, (uint8_t *)at, length);
			at += length;
		}
	}
	return NULL;
}

static copying begin(const image_source *source)
{
	if (!source->extents->len)
		return (copying){ .source = source };
	const image_extent *first = (const image_extent *)source->extents->data,
			   *last = first + source->extents->len - 1;
	return (copying){ source, first->bytes,
			  last->bytes + (last->end - last->start) - first->bytes,
			  .deadline = UINT64_MAX };
}

static size_t count_threads(uint64_t size_bytes)
{
	return smaller(smaller(g_get_num_processors(), THREAD_LIMIT),
		       1 + size_bytes / BYTES_PER_THREAD);
}

uint64_t copy_extents(const image_source *source, uint64_t done_bytes, bool is_stopped,
		      uint64_t deadline)
{
	copying work = begin(source);
	work.next = done_bytes;
	work.is_stopped = is_stopped;
	work.deadline = deadline;
	GThread *threads[THREAD_LIMIT] = { 0 };
	for (size_t i = 1; i < count_threads(work.size_bytes - done_bytes); i++)
		threads[i] = g_thread_try_new("copy", copy_batches, &work, NULL);
	copy_batches(&work);
	for (size_t i = 1; i < THREAD_LIMIT; i++)
		if (threads[i])
			g_thread_join(threads[i]);
	return smaller(work.next, work.size_bytes);
}

static uint64_t thread_nanoseconds(void)
{
	struct timespec now = { 0 };
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

uint64_t copy_estimate(const image_source *source, uint64_t size_bytes)
{
	copying work = begin(source);
	work.size_bytes = smaller(work.size_bytes, SAMPLE_BYTES);
	uint64_t start = thread_nanoseconds();
	copy_batches(&work);
	double each = (double)(thread_nanoseconds() - start) / (double)larger(work.size_bytes, 1);
	return (uint64_t)(each * (double)size_bytes) / DIRECT_SPEEDUP / count_threads(size_bytes);
}
