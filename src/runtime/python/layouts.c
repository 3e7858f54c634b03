#include "runtime/python/layouts.h"

#include "runtime/core/runtime.h"

/* clang-format off */
static const python_layout layouts[] = {
	{ .minor = 9, .top = 24, .previous = 24, .code = 32, .position = 104, .name = 112, .line_table = 120, .file = 104, .first_line = 40, .ascii_text = 48, .wide_text = 72, .locals = 360 },
	{ .minor = 10, .top = 24, .previous = 24, .code = 32, .position = 96, .name = 112, .line_table = 120, .file = 104, .first_line = 40, .ascii_text = 48, .wide_text = 72, .locals = 352 },
	{ .minor = 11, .top = 56, .cframe_top = 8, .code = 32, .position = 56, .entry = 68, .previous = 48, .name = 128, .instructions = 184, .first_traceable = 168, .line_table = 136, .file = 112, .first_line = 72, .ascii_text = 48, .wide_text = 72, .locals = 72 },
	{ .minor = 12, .top = 56, .cframe_top = 0, .code = 0, .position = 56, .entry = 70, .previous = 8, .name = 128, .instructions = 192, .first_traceable = 176, .line_table = 136, .file = 112, .first_line = 68, .ascii_text = 40, .wide_text = 56, .locals = 72 },
	{ .minor = 13, .top = 72, .code = 0, .position = 56, .entry = 70, .previous = 8, .name = 128, .instructions = 200, .first_traceable = 184, .line_table = 136, .file = 112, .first_line = 68, .ascii_text = 40, .wide_text = 56, .locals = 72 },
	{ .minor = 14, .top = 72, .code = 0, .position = 56, .entry = 74, .previous = 8, .name = 128, .instructions = 208, .first_traceable = 192, .line_table = 136, .file = 112, .first_line = 68, .ascii_text = 40, .wide_text = 56, .locals = 80 },
	{ .minor = 14, .extra_head = 16, .bytecodes = 224, .bytecode_number = 72, .top = 72, .code = 0, .position = 56, .entry = 78, .previous = 8, .name = 144, .instructions = 232, .first_traceable = 208, .line_table = 152, .file = 128, .first_line = 84, .ascii_text = 56, .wide_text = 72, .locals = 80 },
	{ .minor = 15, .top = 72, .code = 0, .position = 56, .base = 80, .entry = 74, .previous = 8, .name = 128, .instructions = 208, .first_traceable = 192, .line_table = 136, .file = 112, .first_line = 68, .ascii_text = 40, .wide_text = 56, .locals = 80 },
	{ .minor = 15, .extra_head = 16, .bytecodes = 224, .bytecode_number = 72, .top = 72, .code = 0, .position = 56, .base = 80, .entry = 78, .previous = 8, .name = 144, .instructions = 232, .first_traceable = 208, .line_table = 152, .file = 128, .first_line = 84, .ascii_text = 56, .wide_text = 72, .locals = 80 },
};
/* clang-format on */

const python_layout *python_layout_of(unsigned minor, unsigned extra_head)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].extra_head == extra_head)
			return &layouts[i];
	return NULL;
}
