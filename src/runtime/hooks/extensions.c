/*
 * Hooks for a shared allocator's further entry points, such as mi_malloc, tc_free and its own
 * strdup. They are put in place by rebinding or patching, and only for the functions that the
 * program's allocator has.
 */
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/entries.h"
#include "runtime/hooks/hooks.h"
#include "runtime/rebind/rebind.h"

#include <string.h>

enum {
	/* The rows of the table that change blocks, and that the runtime exports no hook for. */
	FIRST_EXTENSION = ENTRY___libc_malloc,
	END_OF_EXTENSIONS = ENTRY_mi_usable_size,
	STUB_BYTES = 16,
};

static hooked_entry extensions[END_OF_EXTENSIONS - FIRST_EXTENSION];
_Static_assert(COUNT_OF(extensions) <= 160, "each has one of the stubs below");

INTERNAL entry_result extension_enter(word a, word b, word c, word d, word e, size_t index);
entry_result extension_enter(word a, word b, word c, word d, word e, size_t index)
{
	return entry_serve(&extensions[index], (word[]){ a, b, c, d, e, 0, 0 }, &CALLER());
}

/* Only this function uses its sixth argument. */
static entry_result enter_with_six(word a, word b, word c, word d, word e, word f)
{
	return entry_serve(&extensions[ENTRY_mi_heap_recalloc_aligned_at - FIRST_EXTENSION],
			   (word[]){ a, b, c, d, e, f, 0 }, &CALLER());
}

/*
 * Each stub is a landing pad that goes to extension_enter(), with its index as the last argument.
 */
extern INTERNAL const char extension_stubs[];
__asm__(".pushsection .text.extension_stubs, \"ax\"\n"
	".balign 16\n"
	"extension_stubs:\n"
	".cfi_startproc\n"
	".set .Lindex, 0\n"
	".rept 160\n"
#ifdef __x86_64__
	"endbr64; mov $.Lindex, %r9d; jmp extension_enter\n"
#else
	"hint 34; mov w5, .Lindex; b extension_enter\n"
#endif
	".balign 16\n"
	".set .Lindex, .Lindex + 1\n"
	".endr\n"
	".cfi_endproc\n"
	".popsection");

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
	size_t row = FIRST_EXTENSION + index;
	if (row >= END_OF_EXTENSIONS)
		return false;
	*name = allocator_entry_name(&allocator_entries[row]);
	*hook = row == ENTRY_mi_heap_recalloc_aligned_at
			? (void *)enter_with_six
			: (void *)(extension_stubs + index * STUB_BYTES);
	return true;
}

void extension_hook_redirect(size_t index, void *original)
{
	hooked_entry *hooked = &extensions[index];
	hooked->kind = &allocator_entries[FIRST_EXTENSION + index];
	hooked->original = (entry_function *)original;
	if (original && hooked->kind->does == DESTROYS_HEAP)
		hooked->heap_visitor = (void *)find_heap_visitor();
}

static bool choose_hook(const char *name, uintptr_t *address)
{
	const char *known;
	void *hook;
	for (size_t i = 0; extension_hook_at(i, &known, &hook); i++) {
		if (strcmp(name, known) == 0) {
			/* An earlier attach may have left a patch at this address. */
			if (!extensions[i].original)
				extension_hook_redirect(i, (void *)*address);
			*address = (uintptr_t)hook;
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
