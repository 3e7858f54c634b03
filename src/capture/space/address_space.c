/* The lookups that the steps of reading an address space share. Each step has its own file. */
#include "capture/space/address_space.h"

#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>

void address_space_claim(address_space *space, claim_layer layer, claim claimed)
{
	if (claimed.start < claimed.end && !VECTOR_PUSH(&space->layers[layer], claimed))
		space->ran_out = true;
}

uint32_t address_space_keep_text(address_space *space, const char *text, size_t length)
{
	if (!VECTOR_RESERVE(&space->text, length + 1)) {
		space->ran_out = true;
		return 0;
	}
	uint32_t place = space->text.count;
	memcpy(space->text.items + place, text, length);
	space->text.items[place + length] = '\0';
	space->text.count += length + 1;
	return place;
}

uint32_t address_space_thread_name(address_space *space, pid_t tid)
{
	char path[64], name[64];
	output out = OUTPUT_OVER(path);
	output_format(&out, tid ? "%s/task/%d/comm" : "%s/comm", space->target.process, tid);
	size_t length =
		system_read_text(space->target.proc, output_string(&out), name, sizeof(name));
	return length ? address_space_keep_text(space, name, length - 1) : 0;
}

/* Each item starts with an address_range's two fields. */
static size_t first_after(const void *items, size_t count, size_t item_bytes, uintptr_t address)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = (low + count) / 2;
		address_range range;
		memcpy(&range, (const char *)items + middle * item_bytes, sizeof(range));
		if (range.end <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

size_t address_space_resident_after(const address_space *space, uintptr_t address)
{
	return first_after(space->resident.items, space->resident.count, sizeof(address_range),
			   address);
}

size_t address_space_shared_after(const address_space *space, uintptr_t address)
{
	return first_after(space->shared.items, space->shared.count, sizeof(shared_range), address);
}

size_t address_space_piece_after(const address_space *space, uintptr_t address)
{
	return first_after(space->pieces.items, space->pieces.count, sizeof(piece), address);
}

const mapping *address_space_mapping_at(const address_space *space, uintptr_t address)
{
	const mapping *areas = space->mappings.items;
	size_t index = first_after(areas, space->mappings.count, sizeof(mapping), address);
	return index < space->mappings.count && areas[index].start <= address ? &areas[index]
									      : NULL;
}

uint64_t address_space_resident_bytes(const address_space *space, uintptr_t start, uintptr_t end)
{
	uint64_t size_bytes = 0;
	for (size_t i = address_space_resident_after(space, start); i < space->resident.count;
	     i++) {
		const address_range *range = &space->resident.items[i];
		if (range->start >= end)
			break;
		size_bytes += smaller(range->end, end) - larger(range->start, start);
	}
	return size_bytes;
}
