/* What the files that walk, name and merge a thread's Python stack share. */
#pragma once

#include "runtime/python/code.h"
#include "runtime/python/imports.h"
#include "runtime/python/stack.h"

enum {
	PYTHON_CHECKPOINT_LIMIT = 128,
	PYTHON_PLACE_COUNT = 1024,
	PYTHON_CODE_COUNT = 512,
	FIRST_SHIM_OWNER = 3,
	PLACE_UNKNOWN = 1
};

typedef struct {
	uintptr_t frame, position, code;
	uint64_t key;    /* The hash of the stack from the outermost frame to this one. */
	uint16_t import; /* The index of the innermost import, from this frame outwards; or 0. */
	/*
	 * That of the last frame which that import keeps, or 0 if the user's own code came since.
	 */
	uint16_t last_kept;
	bool is_in_package; /* A package's top-level line has come since the user's own code. */
	/*
	 * For an import: the hash of the module's name, and the node of the stack up to it, or 0.
	 */
	uint32_t name, node;
	/* What merging has found out about it, which holds for as long as it is remembered. */
	bool is_decoded, is_comprehension;
	uint8_t role;   /* A code_role. */
	uint64_t place; /* From python_place_of(), or PLACE_UNKNOWN. */
} python_frame;

/* The script frame that a position in a code object has. */
typedef struct {
	uint64_t key, address;
} known_place;

typedef struct {
	uint64_t key;
	const char *function, *file; /* From script_name(). */
	line_cursor cursor;
	uint8_t role; /* A code_role. */
	bool is_comprehension;
} known_code;

typedef struct {
	uint64_t address;
	uint32_t node;
} merged_frame;

/* How far the Python frames and the native ones have been merged. */
typedef struct {
	uint32_t node;
	uint16_t depth, next; /* How many frames are merged, and the next Python frame. */
	bool is_in_import;    /* No frame of the user's own has come since the last import. */
} merge_state;

/* The state before a frame of the evaluator, which holds for any stack that begins the same. */
typedef struct {
	merge_state state;
	uint16_t native_depth;
	uint64_t native_key, python_key;
} merge_checkpoint;

struct python_stack {
	const python_layout *layout; /* That of the last walk. */
	uintptr_t state;             /* Likewise the thread state, or 0. */
	size_t count;
	uint64_t epoch; /* The sum of python.code_epoch and unwind_rules.epoch at the last walk. */
	bool is_cut;
	bool ends_at_import;   /* python_stack_end_at_import() was called since the last walk. */
	python_stack *checker; /* Where python_stack_check() walks. */
	/*
	 * Depths in the thread's remembered native stack: the innermost frame that is kept outside
	 * the innermost call of the evaluator, and the outermost call of the evaluator.
	 */
	uint16_t kept_depth, first_evaluator_depth;
	uintptr_t evaluator_sp;        /* Of the innermost call, or 0 if it was not reached. */
	uint64_t key_without_shortcut; /* The last Python stack under which it was not. */
	python_frame known[PYTHON_DEPTH_LIMIT + 1]; /* The outermost frame is at 1. */
	uintptr_t fresh[PYTHON_DEPTH_LIMIT];        /* The innermost frame is first. */

	known_place places[PYTHON_PLACE_COUNT];
	known_code codes[PYTHON_CODE_COUNT];
	char text[1024];

	uint64_t jit_place; /* While merging: what stands for the innermost frame's place, or 0. */
	size_t merged_count, checkpoint_count;
	known_extension extension;
	uint64_t native[STACK_ADDRESS_LIMIT];
	uint16_t native_depths[STACK_ADDRESS_LIMIT];
	merge_checkpoint checkpoints[PYTHON_CHECKPOINT_LIMIT]; /* Along the last merged stack. */
	/* The last stack that was looked up in the tree. The next mostly begins as it does. */
	merged_frame merged[STACK_ADDRESS_LIMIT + PYTHON_DEPTH_LIMIT];
};

static inline bool is_pointer(uintptr_t value)
{
	return value - (1 << 16) < (UINT64_C(1) << USER_ADDRESS_BITS) - (1 << 16) && value % 8 == 0;
}

/* Whether a frame is the interpreter's own mark for a call from C, which runs no code. */
static inline bool is_shim(const python_layout *layout, uintptr_t frame)
{
	return layout->minor >= 12 &&
	       PYTHON_FIELD(uint8_t, frame, layout->entry) >= FIRST_SHIM_OWNER;
}

/* Returns a word that tells a frame's code object from earlier ones at the same address. */
static inline uint64_t code_identity(const python_frame *frame)
{
	return frame->code + ((uint64_t)LOAD(*python_code_generation(frame->code)) << 40);
}

/* Makes a frame's code python.import_code, and hashes the frames from that one inwards again. */
void python_stack_learn_import(python_stack *stack, const python_layout *layout, size_t index);

/*
 * Leaves out all native frames after the innermost import, and returns the hash of what remains.
 * The innermost frame must have a last_kept. Only an import's first call walks the native stack.
 */
uint64_t python_stack_end_at_import(python_stack *stack, thread_unwinder *native,
				    const call_site *caller);

/* Returns what is known of a frame's code. The next call may overwrite it. */
const known_code *python_describe_code(python_stack *stack, const python_layout *layout,
				       const python_frame *frame);

/* Returns the address of the script frame for a frame's line, or 0 if it has none. */
uint64_t python_place_of(python_stack *stack, const python_layout *layout,
			 const python_frame *frame);

/* The same for a frame whose compiled code has made a call that returns to pc; see jit.h. */
uint64_t python_place_in_jit(python_stack *stack, const python_layout *layout,
			     const python_frame *frame, uintptr_t pc);
