/* Evaluates DWARF's expressions for where a variable or a saved register is. */
#pragma once

#include "capture/sys/system.h"
#include "heap/image/modules.h"

#include <elfutils/libdw.h>

enum {
	FRAME_REGISTERS = MAX(DWARF_STACK_POINTER, DWARF_RETURN_ADDRESS) + 1,
	/* Of a larger variable that is in pieces, the rest is left out. */
	VALUE_LIMIT_BYTES = 512,
};

/* What an expression may refer to. An address that is not known is 0. */
typedef struct {
	heap_image *image;
	const image_module *module;
	uint64_t pc; /* In a frame that has called another, an address inside the call. */
	uint64_t registers[FRAME_REGISTERS];
	uint64_t known_registers; /* A bit for each. */
	uint64_t call_frame, frame_base, thread_locals;
} location_context;

typedef struct {
	uint64_t address; /* 0 for a value that is in registers, is in pieces or was worked out. */
	uint8_t value[VALUE_LIMIT_BYTES]; /* The pieces that are not known are zeros. */
} location;

/* attribute is the one that the operations came from, or NULL for those of unwind data. */
bool location_evaluate(const location_context *context, Dwarf_Attribute *attribute,
		       const Dwarf_Op *operations, size_t count, location *found);

/* Evaluates an attribute of a DIE, such as DW_AT_location, at the context's pc. */
bool location_of(const location_context *context, Dwarf_Die *die, unsigned name, location *found);

/* Returns the address, or else the first word of the value. */
uint64_t location_number(const location *found);

/* Tells whether a variable has a fixed address in its file, or an offset among each thread's. */
bool location_is_static(Dwarf_Die *variable, uint64_t *address, bool *is_thread_local);
