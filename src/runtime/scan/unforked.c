#include "runtime/scan/unforked.h"

#include "capture/proc/lines.h"
#include "capture/proc/listing.h"
#include "capture/sys/output.h"
#include "runtime/scan/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

/* Copying this much takes some tens of milliseconds. */
enum {
	COPY_LIMIT_BYTES = 64 << 20,
	GROWTH_BYTES = 1 << 20
};

static const mapping *mapping_of(const unforked_roots *roots, const piece *part)
{
	return &roots->space->mappings.items[part->mapping];
}

static bool is_shared(const unforked_roots *roots, const piece *part)
{
	return part->kind != KIND_PROFILER && part->resident_bytes &&
	       strncmp(mapping_of(roots, part)->permissions, "rw", 2) == 0 &&
	       mapping_of(roots, part)->permissions[3] == 's' &&
	       !mapping_of(roots, part)->is_unforked;
}

static bool is_left_out(const unforked_roots *roots, const piece *part)
{
	return part->kind != KIND_PROFILER && part->resident_bytes &&
	       mapping_of(roots, part)->is_unforked;
}

/* More than that is read in the child, while the program may be changing it. */
static bool copies_shared(const unforked_roots *roots)
{
	return roots->private_bytes + roots->shared_bytes <= COPY_LIMIT_BYTES;
}

static void note_if_epoll(int folder, const char *number, void *data)
{
	static const char name[] = "anon_inode:[eventpoll]";
	unforked_roots *roots = data;
	char target[sizeof(name)] = { 0 };
	SYSTEM_CALL(SYS_readlinkat, folder, number, target, sizeof(target) - 1);
	if (strcmp(target, name) == 0)
		roots->ran_out |= !VECTOR_PUSH(&roots->epolls, text_read_number(&number, 10));
}

int unforked_prepare(unforked_roots *roots, const address_space *space, pid_t pid)
{
	roots->space = space;
	roots->pid = pid;
	roots->private_bytes = roots->shared_bytes = roots->epolls.count = 0;
	roots->ran_out = false;
	for (const piece *part = space->pieces.items;
	     part < space->pieces.items + space->pieces.count; part++) {
		roots->private_bytes += is_left_out(roots, part) ? part->resident_bytes : 0;
		roots->shared_bytes += is_shared(roots, part) ? part->resident_bytes : 0;
	}
	if (roots->private_bytes > COPY_LIMIT_BYTES)
		return EFBIG;
	uint64_t size_bytes =
		roots->private_bytes + (copies_shared(roots) ? roots->shared_bytes : 0);
	roots->buffer_bytes = size_bytes ? page_ceiling(2 * size_bytes) + GROWTH_BYTES : 0;
	roots->buffer = size_bytes ? map_unlocked_pages(roots->buffer_bytes) : NULL;
	listing_read(space->target.proc, "self/fd", note_if_epoll, roots);
	return roots->ran_out || (size_bytes && !roots->buffer) ? ENOMEM : 0;
}

/* By a system call, since the range may have been unmapped since it was listed. */
static void copy_range(uintptr_t start, uintptr_t end, void *data)
{
	unforked_roots *roots = data;
	roots->ran_out |= end - start > roots->buffer_bytes - roots->used_bytes;
	if (roots->ran_out)
		return;
	long length =
		SYSTEM_CALL(SYS_process_vm_readv, SYSTEM_CALL(SYS_getpid),
			    (&(struct iovec){ roots->buffer + roots->used_bytes, end - start }), 1,
			    (&(struct iovec){ (void *)start, end - start }), 1, 0);
	if (length <= 0) {
		roots->ran_out = length != -EFAULT;
		return;
	}
	roots->used_bytes += length;
	roots->ran_out = !VECTOR_PUSH(&roots->copied, (address_range){ start, start + length });
}

static void read_epoll_line(const char *line, size_t length, void *data)
{
	(void)length;
	unforked_roots *roots = data;
	const char *word = strstr(line, " data:");
	if (!word)
		return;
	word += strlen(" data:");
	word += strspn(word, " ");
	roots->ran_out |= !VECTOR_PUSH(&roots->epoll_words, text_read_number(&word, 16));
}

bool unforked_copy(unforked_roots *roots)
{
	const address_space *space = roots->space;
	roots->used_bytes = roots->copied.count = roots->epoll_words.count = 0;
	for (const piece *part = space->pieces.items;
	     part < space->pieces.items + space->pieces.count; part++)
		if (is_left_out(roots, part) || (is_shared(roots, part) && copies_shared(roots)))
			pages_visit(space->target.pagemap, part->start, part->end, copy_range,
				    roots);
	for (size_t i = 0; i < roots->epolls.count; i++) {
		char path[64];
		output out = OUTPUT_OVER(path);
		output_format(&out, "%d/fdinfo/%lu", roots->pid, roots->epolls.items[i]);
		lines_read(space->target.proc, ".", output_string(&out), read_epoll_line, roots);
	}
	return !roots->ran_out;
}

/* A child's page tables begin empty for a shared mapping. The kernel reads without SIGBUS. */
static void map_shared_pages(const address_space *space, const piece *part)
{
	for (size_t i = address_space_resident_after(space, part->start);
	     i < space->resident.count && space->resident.items[i].start < part->end; i++)
		for (uintptr_t page = larger(space->resident.items[i].start, part->start);
		     page < smaller(space->resident.items[i].end, part->end); page += page_size())
			system_can_read((const void *)page);
}

bool unforked_restore(const unforked_roots *roots)
{
	const address_space *space = roots->space;
	for (const piece *part = space->pieces.items;
	     part < space->pieces.items + space->pieces.count; part++) {
		/* A block may reach into the pages that were not resident. */
		if (part->kind != KIND_PROFILER && mapping_of(roots, part)->is_unforked)
			SYSTEM_CALL(SYS_mmap, part->start, part->end - part->start, PROT_READ,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
		if (is_shared(roots, part) && !copies_shared(roots))
			map_shared_pages(space, part);
	}
	char *next = roots->buffer;
	for (size_t i = 0; i < roots->copied.count; i++) {
		size_t size_bytes = roots->copied.items[i].end - roots->copied.items[i].start;
		if (system_failed(SYSTEM_CALL(SYS_mremap, next, size_bytes, size_bytes,
					      MREMAP_MAYMOVE | MREMAP_FIXED,
					      roots->copied.items[i].start)))
			return false;
		next += size_bytes;
	}
	return true;
}

void unforked_release(unforked_roots *roots)
{
	if (roots->buffer)
		SYSTEM_CALL(SYS_munmap, roots->buffer, roots->buffer_bytes);
	roots->buffer = NULL;
}
