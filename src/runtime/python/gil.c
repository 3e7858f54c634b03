/* The calls by which Python's extensions release the GIL; see runtime/track/waiter.h. */
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"
#include "runtime/python/hooks.h"
#include "runtime/rebind/rebind.h"
#include "runtime/track/waiter.h"

#include <string.h>

#define RELEASE "PyEval_SaveThread"

static struct {
	void *(*release)(void);
	void (*take_back)(void *thread);
} real;

static void *release(void)
{
	waiter_begin(&CALLER());
	return real.release();
}

static void take_back(void *thread)
{
	real.take_back(thread);
	waiter_end();
}

static bool choose_hook(const char *name, uintptr_t *address)
{
	if (strcmp(name, RELEASE) == 0) {
		real.release = (__typeof__(real.release))*address;
		*address = (uintptr_t)release;
	} else if (strcmp(name, "PyEval_RestoreThread") == 0) {
		real.take_back = (__typeof__(real.take_back))*address;
		*address = (uintptr_t)take_back;
	} else {
		return false;
	}
	return true;
}

static int find_release(struct dl_phdr_info *file, size_t file_bytes, void *address)
{
	(void)file_bytes;
	dynamic_tables tables = dynamic_read_file(file);
	const ElfW(Sym) *symbol = dynamic_find(&tables, RELEASE);
	if (symbol)
		*(uintptr_t *)address = file->dlpi_addr + symbol->st_value;
	return symbol != NULL;
}

/* The interpreter's own calls, as in time.sleep(), start no work in other threads. */
void gil_hooks_install(void)
{
	uintptr_t address = 0;
	if (settings.no_script_frames || !dynamic_each_file(find_release, &address))
		return;
	waiter_forget();
	rebind_library(code_range_of((void *)address), choose_hook, REBIND_OTHERS_CALLS);
}
