#include "runtime/dump/stack_packer.h"

#include "format/packed.h"
#include "runtime/script/interpreter.h"
#include "runtime/unwind/stack_tree.h"
#include "runtime/unwind/unwind.h"

static struct {
	uint32_t last_node;
	uint64_t last_address;
	uint64_t slots[PACKED_FRAME_SLOTS];
} packer;

void stack_packer_begin(void)
{
	RESET(packer);
	packer.last_node = NODE_ROOT;
}

static void write_frame(output *out, uint64_t address)
{
	uint32_t slot = address % PACKED_FRAME_SLOTS;
	if (packer.slots[slot] == address) {
		output_packed(out, slot);
	} else {
		packer.slots[slot] = address;
		output_character(out, PACKED_NEW_FRAME);
		output_packed(out, packed_from_difference(address - packer.last_address));
	}
	packer.last_address = address;
}

void stack_packer_write(output *out, uint32_t node)
{
	static uint32_t added[STACK_DEPTH_LIMIT + SCRIPT_DEPTH_LIMIT + 4];
	size_t added_count = 0, dropped_count = 0;
	/* A node's number is higher than its parent's, so this ends at the last shared frame. */
	for (uint32_t last = packer.last_node, own = node; last != own;) {
		if (last > own) {
			last = node_at(last)->parent;
			dropped_count++;
		} else {
			added[added_count++] = own;
			own = node_at(own)->parent;
		}
	}
	packer.last_node = node;
	output_packed(out, dropped_count);
	while (added_count)
		write_frame(out, node_at(added[--added_count])->address);
}
