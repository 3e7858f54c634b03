/* CPython's table of operations; see runtime/script/interpreter.h. */
#include "capture/write/dump_text.h"
#include "runtime/python/hooks.h"
#include "runtime/python/stack.h"

#include <dlfcn.h>
#include <string.h>

static const interpreter_table operations;

/* Its objects are recorded one by one, so Python takes over from an interpreter that embeds it. */
static void examine(const module *added)
{
	python_examine(added);
	if (added == python.module && LOAD(python.layout))
		interpreter_use(&operations, python.evaluator.start);
}

static uint64_t walk(void **stack, thread_unwinder *native, const call_site *caller,
		     walk_purpose purpose)
{
	(void)native;
	return python_stack_key((python_stack **)stack, caller, purpose == WALK_EVERY_BLOCK);
}

static uint64_t short_key(void *stack, thread_unwinder *native, const call_site *caller,
			  size_t size_bytes)
{
	return python_stack_short_key(stack, native, caller, size_bytes);
}

static uint64_t sure_key(void *stack, thread_unwinder *native, const call_site *caller)
{
	return python_stack_sure_key(stack, native, caller);
}

static uint32_t node(void *stack, thread_unwinder *native)
{
	return python_stack_node(stack, native);
}

static bool check(void *stack, thread_unwinder *native, const call_site *caller, uint32_t expected)
{
	return python_stack_check(stack, native, caller, expected);
}

/* The files of one installed package have the same hash. Any other file has its own. */
static uint32_t package_of(const char *path)
{
	const char *folder = strstr(path, "-packages/");
	const char *name = folder ? folder + strlen("-packages/") : path;
	return text_hash(name, folder ? strcspn(name, "/") : strlen(name));
}

static bool is_extension(const char *path)
{
	return strstr(path, "-packages/") || strstr(path, ".cpython-");
}

/* Python's own modules wait for input and timers, and so do the threads of a notebook's kernel. */
static bool starts_no_work(const char *path)
{
	return (strstr(path, "/lib-dynload/") && !strstr(path, "/_ctypes.")) ||
	       strstr(path, "-packages/zmq/");
}

static void attach(void)
{
	python_hooks_attach();
	gil_hooks_install();
}

/* It does from 3.12 on. */
static bool warns_of_threads(void)
{
	const unsigned long *version = dlsym(RTLD_DEFAULT, "Py_Version");
	while (!version && dlerror())
		;
	return version && *version >= 0x030c0000;
}

static const interpreter_table operations = {
	.examine = examine,
	.trouble = python_trouble,
	.frames = { walk, short_key, sure_key, node, check },
	.extensions = &(const extension_rules){ package_of, is_extension, starts_no_work },
	.start = gil_hooks_install,
	.attach = attach,
	.detach = python_hooks_detach,
	.notice_mapping = python_hooks_notice_mapping,
	.before_unmapping = python_hooks_await_walks,
	.warns_of_threads = warns_of_threads,
	.largest_object_bytes = python_hooks_largest_bytes,
	/* CPython's mimalloc is inlined, so it could not be patched. */
	.covered_module_symbol = "Py_Initialize",
	.has_heap_graph = true,
};
INTERPRETER(operations);
