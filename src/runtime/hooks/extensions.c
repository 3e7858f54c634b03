/*
 * Hooks for an allocator's further entry points, such as mi_malloc, tc_free and its own strdup.
 * They are put in place by rebinding or patching, and only for the functions that the program's
 * allocator has. Every one takes at most six words and returns at most one, which lets one
 * signature serve them all.
 */
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"
#include "runtime/rebind/rebind.h"
#include "runtime/track/blocks.h"

#include <string.h>
#include <unwind.h>

__thread uintptr_t inner_calls;

typedef enum {
	ALLOCATES,
	ALLOCATES_PAGES, /* It rounds the size up to whole pages. */
	ALLOCATES_INTO,  /* The block argument points to the result, and it returns an error number.
			  */
	COPIES_STRING,   /* It allocates, unless the block argument gives it a buffer. */
	COPIES_STRING_INTO,
	COPIES_WIDE_STRING, /* Of 16-bit units. */
	RESIZES,
	RESIZES_OR_FREES, /* It frees the block if it fails. */
	RESIZES_INTO,
	FREES,
	DESTROYS_HEAP, /* It frees every block of one of mimalloc's heaps. */
} effect;

enum {
	ARGUMENT_COUNT = 6,
	NONE = ARGUMENT_COUNT
};

typedef uintptr_t word;
typedef void *any_function(word, word, word, word, word, word);

typedef struct {
	char name[32]; /* A pointer would cost a relocation. */
	any_function *hook;
	effect does;
	uint8_t block, count, size;
} extension;

enum {
#define EXTENSION(name, ...) INDEX_OF_##name,
#include "runtime/hooks/extension_list.h"
#undef EXTENSION
	EXTENSION_COUNT
};

static const extension extensions[EXTENSION_COUNT];

typedef bool heap_visitor(const void *heap, const void *area, void *block, size_t size_bytes,
			  void *data);

static struct {
	any_function *functions[EXTENSION_COUNT];
	bool (*visit_heap)(const void *heap, bool visits_blocks, heap_visitor *visit, void *data);
} originals;

/* The personality routine of call_original(), for an exception from a function such as mi_new. */
__attribute__((used)) static _Unwind_Reason_Code leave_original(void)
{
	inner_calls = 0;
	return _URC_CONTINUE_UNWIND;
}

/* A cleanup attribute would use libgcc's routine, which fails under another unwinder. */
static NEVER_INLINE void *call_original(size_t index, const word *arguments)
{
	/* 0x1b says that the address is stored as a distance of four bytes. */
	__asm__(".cfi_personality 0x1b, leave_original");
	return WITHOUT_INNER_HOOKS(originals.functions[index](arguments[0], arguments[1],
							      arguments[2], arguments[3],
							      arguments[4], arguments[5]));
}

static size_t string_bytes(const void *text, effect does)
{
	if (does != COPIES_WIDE_STRING)
		return strlen(text) + 1;
	size_t length = 0;
	while (((const uint16_t *)text)[length++])
		;
	return length * sizeof(uint16_t);
}

/* Calls the original, and returns the block that it made, or NULL. */
static void *make_block(size_t index, const word *arguments, void **result)
{
	const extension *called = &extensions[index];
	*result = call_original(index, arguments);
	if (called->does != ALLOCATES_INTO && called->does != COPIES_STRING_INTO &&
	    called->does != RESIZES_INTO)
		return *result;
	return (int)(word)*result ? NULL : *(void **)arguments[called->block];
}

static void *resize(size_t index, const word *arguments, size_t size_bytes, const call_site *caller)
{
	const extension *called = &extensions[index];
	void *block = (void *)arguments[called->block], *result;
	live_block old = block_resize_begin(
		called->does == RESIZES_INTO && block ? *(void **)block : block, size_bytes);
	void *moved = make_block(index, arguments, &result);
	if (!moved && size_bytes && called->does != RESIZES_OR_FREES &&
	    memory_limit_give_way(size_bytes))
		moved = make_block(index, arguments, &result);
	(moved || !size_bytes || called->does == RESIZES_OR_FREES ? block_resize_done
								  : block_resize_failed)(&old);
	block_record(moved, size_bytes, caller);
	return result;
}

static bool forget_heap_block(const void *heap, const void *area, void *block, size_t size_bytes,
			      void *data)
{
	(void)heap, (void)area, (void)data;
	/* The program has an aligned block by an address inside the one that mimalloc reports. */
	for (word at = (word)block; block && at < (word)block + size_bytes; at += at & -at)
		if (block_forget((void *)at))
			break;
	return true;
}

static NEVER_INLINE void *serve(size_t index, const word *arguments, const call_site *caller)
{
	const extension *called = &extensions[index];
	size_t size_bytes = product_or_max(called->count == NONE ? 1 : arguments[called->count],
					   arguments[called->size]);
	void *result, *block;
	switch (called->does) {
	case FREES:
		block_forget((void *)arguments[called->block]);
		return call_original(index, arguments);
	case DESTROYS_HEAP:
		if (originals.visit_heap && arguments[0])
			originals.visit_heap((void *)arguments[0], true, forget_heap_block, NULL);
		return call_original(index, arguments);
	case RESIZES:
	case RESIZES_OR_FREES:
	case RESIZES_INTO:
		return resize(index, arguments, size_bytes, caller);
	case COPIES_STRING:
	case COPIES_STRING_INTO:
	case COPIES_WIDE_STRING:
		block = make_block(index, arguments, &result);
		if (block && (word)block != arguments[called->block])
			block_record(block, string_bytes(block, called->does), caller);
		return result;
	default:
		block = GIVING_WAY(make_block(index, arguments, &result), NULL, size_bytes);
		block_record(block,
			     called->does == ALLOCATES_PAGES ? page_ceiling(size_bytes)
							     : size_bytes,
			     caller);
		return result;
	}
}

/* The argument at NONE is 0. */
#define EXTENSION(name, ...)                                                                       \
	static void *hook_##name(word a, word b, word c, word d, word e, word f)                   \
	{                                                                                          \
		return serve(INDEX_OF_##name, (word[]){ a, b, c, d, e, f, 0 }, &CALLER());         \
	}
#include "runtime/hooks/extension_list.h"
#undef EXTENSION

static const extension extensions[EXTENSION_COUNT] = {
#define EXTENSION(name, ...) { #name, hook_##name, __VA_ARGS__ },
#include "runtime/hooks/extension_list.h"
#undef EXTENSION
};

/* This avoids dlsym, as it may run while the allocator initializes itself. */
static uintptr_t find_heap_visitor(void)
{
	const struct link_map *file = dynamic_file_at((void *)code_ranges.allocator.start);
	dynamic_tables tables = dynamic_read(file->l_addr, file->l_ld);
	const ElfW(Sym) *symbol = dynamic_find(&tables, "mi_heap_visit_blocks");
	return symbol ? file->l_addr + symbol->st_value : 0;
}

bool extension_hook_at(size_t index, const char **name, void **hook)
{
	if (index >= EXTENSION_COUNT)
		return false;
	*name = extensions[index].name;
	*hook = (void *)extensions[index].hook;
	return true;
}

void extension_hook_redirect(size_t index, void *original)
{
	originals.functions[index] = (any_function *)original;
	if (original && extensions[index].does == DESTROYS_HEAP)
		originals.visit_heap = (__typeof__(originals.visit_heap))find_heap_visitor();
}

static bool choose_hook(const char *name, uintptr_t *address)
{
	for (size_t i = 0; i < EXTENSION_COUNT; i++) {
		if (strcmp(name, extensions[i].name) == 0) {
			/* An earlier attach may have left a patch at this address. */
			if (!originals.functions[i])
				extension_hook_redirect(i, (void *)*address);
			*address = (uintptr_t)extensions[i].hook;
			return true;
		}
	}
	return false;
}

void extension_hooks_install(rebind_scope scope)
{
	if (code_ranges.allocator.end && !rebind_library(code_ranges.allocator, choose_hook, scope))
		diagnostics_mark(
			"the allocator's own entry points could not be hooked, so blocks "
			"that pass through them are missing, or stay after they are freed");
}
