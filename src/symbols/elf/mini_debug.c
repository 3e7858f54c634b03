#include "symbols/elf/mini_debug.h"

#include "base/files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static bool write_all(int fd, byte_span bytes)
{
	g_auto(file_size_guard) guard = file_size_guard_begin();
	while (span_size(bytes) > 0) {
		ssize_t written = write(fd, bytes.at, span_size(bytes));
		if (written < 0)
			return false;
		take_bytes(&bytes, written);
	}
	return true;
}

Elf *mini_debug_open(const elf_file *binary)
{
	byte_span compressed = elf_file_section_bytes(binary, ".gnu_debugdata");
	if (span_size(compressed) == 0)
		return NULL;

	/* libdw decompresses xz, but only from a descriptor. */
	int fd = memfd_create("dmprof", MFD_CLOEXEC);
	bool is_written = fd >= 0 && write_all(fd, compressed);
	const char *cause =
		is_written ? "it is damaged, or libdw was built without xz" : g_strerror(errno);
	Elf *embedded = is_written ? dwelf_elf_begin(fd) : NULL;
	if (fd >= 0)
		close(fd);
	if (elf_kind(embedded) == ELF_K_ELF)
		return embedded;
	elf_end(embedded);
	g_warning("%s: cannot read .gnu_debugdata (%s), so functions that are not exported show "
		  "offsets",
		  binary->path, cause);
	return NULL;
}
