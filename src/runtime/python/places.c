/* Finds the function, file and line of a Python frame, and caches them for the thread. */
#include "capture/write/dump_text.h"
#include "runtime/python/jit.h"
#include "runtime/python/stack_state.h"
#include "runtime/script/script_frames.h"

#include <string.h>

enum {
	FUNCTION_NAME_BYTES = 256
};

static bool is_alive(const python_layout *layout, uintptr_t object)
{
	/* The low two bits of the shared count are flags. */
	return layout->extra_head ? PYTHON_FIELD(uint32_t, object, PYTHON_LOCAL_COUNT) ||
					    PYTHON_FIELD(uint64_t, object, PYTHON_SHARED_COUNT) >> 2
				  : PYTHON_FIELD(uint32_t, object, 0);
}

/* Returns a frame's code object, or NULL if it has none that is alive. */
static const void *code_of(const python_layout *layout, const python_frame *frame)
{
	uintptr_t code = python_untagged(frame->code);
	bool is_code = is_pointer(code) &&
		       PYTHON_MEMBER(const void *, layout, code, PYTHON_TYPE) == python.code_type &&
		       is_alive(layout, code);
	return is_code ? (const void *)code : NULL;
}

/* Before 3.12 a comprehension is a function of its own, whose name ends in one of these. */
static bool names_comprehension(const char *name)
{
	const char *last = strrchr(name, '<') ?: name;
	return !strcmp(last, "<listcomp>") || !strcmp(last, "<dictcomp>") ||
	       !strcmp(last, "<setcomp>");
}

/* Returns NULL if there is no room for the name. */
static const char *read_name(python_stack *stack, const python_layout *layout, const void *code,
			     size_t offset, size_t capacity_bytes)
{
	python_copy_text(layout, PYTHON_FIELD(const void *, code, offset), stack->text,
			 capacity_bytes);
	return script_name(stack->text);
}

static known_code *describe(python_stack *stack, const python_layout *layout,
			    const python_frame *frame)
{
	uint64_t key = key_mix(code_identity(frame), 0);
	known_code *known = &stack->codes[key % PYTHON_CODE_COUNT];
	if (known->key == key)
		return known;
	const void *code = code_of(layout, frame);
	if (!code)
		return NULL;
	*known = (known_code){ key,
			       read_name(stack, layout, code, layout->name, FUNCTION_NAME_BYTES),
			       read_name(stack, layout, code, layout->file, sizeof(stack->text)),
			       .role = CODE_OWN };
	if (known->function && known->file) {
		known->role = python_code_role(known->function, known->file);
		known->is_comprehension =
			layout->minor < 12 && names_comprehension(known->function);
	}
	return known;
}

const known_code *python_describe_code(python_stack *stack, const python_layout *layout,
				       const python_frame *frame)
{
	static const known_code none = { .role = CODE_LIBRARY };
	return (is_shim(layout, frame->frame) ? NULL : describe(stack, layout, frame)) ?: &none;
}

/* Returns the start of the bytecode that a frame runs. */
static uintptr_t bytecode_of(const python_layout *layout, const void *code, uintptr_t frame)
{
	size_t number =
		layout->bytecodes ? PYTHON_FIELD(uint32_t, frame, layout->bytecode_number) : 0;
	if (!number)
		return (uintptr_t)code + layout->instructions;
	/* The table begins with its length. */
	const uintptr_t *table = PYTHON_FIELD(const uintptr_t *, code, layout->bytecodes);
	return number < table[0] ? table[1 + number] : 0;
}

/* Returns 0 for a frame that is still being set up, whose allocations are its caller's. */
static uint64_t name_frame(python_stack *stack, const python_layout *layout,
			   const python_frame *frame)
{
	const void *code = code_of(layout, frame);
	if (!code)
		return 0;
	int64_t index = (int32_t)frame->position;
	if (layout->minor >= 11) {
		index = (int64_t)(frame->position - bytecode_of(layout, code, frame->frame)) / 2;
		if (index < PYTHON_FIELD(int, code, layout->first_traceable))
			return 0;
	}
	known_code *known = describe(stack, layout, frame);
	const char *file = known->file;
	bool is_own = known->role == CODE_OWN;
	uint32_t line = python_line(layout, code, index, &known->cursor);
	/* A comprehension takes the name of the function that it is in, as it does since 3.12. */
	while (known->is_comprehension && code_of(layout, frame - 1))
		known = describe(stack, layout, --frame);
	return script_frame_address(known->function, file, line, is_own)
		       ?: MADE_UP_FRAME(MADE_UP_CUT);
}

uint64_t python_place_of(python_stack *stack, const python_layout *layout,
			 const python_frame *frame)
{
	if (is_shim(layout, frame->frame))
		return 0;
	uint64_t key = key_mix(code_identity(frame), frame->position);
	known_place *known = &stack->places[key % PYTHON_PLACE_COUNT];
	if (known->key != key)
		*known = (known_place){ key, name_frame(stack, layout, frame) };
	return known->address;
}

uint64_t python_place_in_jit(python_stack *stack, const python_layout *layout,
			     const python_frame *frame, uintptr_t pc)
{
	const void *code = is_shim(layout, frame->frame) ? NULL : code_of(layout, frame);
	if (!code)
		return 0;
	uintptr_t start = bytecode_of(layout, code, frame->frame);
	size_t length = PYTHON_MEMBER(size_t, layout, code, PYTHON_LENGTH);
	python_frame moved = *frame;
	moved.position = python_jit_position(layout->minor, pc,
					     (address_range){ start, start + 2 * length });
	return moved.position ? python_place_of(stack, layout, &moved) : 0;
}
