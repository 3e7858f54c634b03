#include "capture/arenas/window.h"

#include "capture/sys/system.h"

#include <string.h>

static char page[MEMORY_READ_LIMIT];

static bool move_to(memory_window *window, uintptr_t start)
{
	window->start = 0;
	if (window->has_stopped || window->reads >= window->read_limit)
		return false;
	window->has_stopped = !window->may_read(window->reads++);
	if (window->has_stopped || !address_space_is_in_ram(window->space, start) ||
	    memory_read_each(&window->space->memory, &start, 1, sizeof(page), page) != 1)
		return false;
	window->start = start;
	return true;
}

bool window_read(memory_window *window, uintptr_t address, void *copy, size_t size_bytes)
{
	for (size_t done = 0, length; done < size_bytes; done += length, address += length) {
		size_t offset = address % sizeof(page);
		if ((!window->start || address - offset != window->start) &&
		    !move_to(window, address - offset))
			return false;
		length = smaller(size_bytes - done, sizeof(page) - offset);
		memcpy((char *)copy + done, page + offset, length);
	}
	return true;
}

bool window_read_afresh(memory_window *window, uintptr_t address, void *copy, size_t size_bytes)
{
	window->start = 0;
	return window_read(window, address, copy, size_bytes);
}
