#include "runtime/python/interpreter.h"

#include "runtime/core/dynamic.h"
#include "runtime/python/free_lists.h"

#include <string.h>

#define EVALUATOR "_PyEval_EvalFrameDefault"
#define THREAD_STATE "PyGILState_GetThisThreadState"

python_state python;

static void *find(const struct link_map *file, const char *name)
{
	dynamic_tables tables = dynamic_read(file->l_addr, file->l_ld);
	const ElfW(Sym) *symbol = dynamic_find(&tables, name);
	return symbol ? (void *)(file->l_addr + symbol->st_value) : NULL;
}

/* An executable that uses a library's variable may hold the copy that everyone uses. */
static void *find_variable(const struct link_map *file, const char *name)
{
	return find(_r_debug.r_map, name) ?: find(file, name);
}

/* Before 3.11 the version is not exported, but each release added functions. */
static unsigned minor_version(const struct link_map *file)
{
	const unsigned long *version = find(file, "Py_Version");
	if (version)
		return *version >> 24 == 3 ? *version >> 16 & 0xff : 0;
	return find(file, "PyModule_AddObjectRef")    ? 10
	       : find(file, "PyInterpreterState_Get") ? 9
						      : 0;
}

static void free_code(void *code)
{
	++*python_code_generation((uintptr_t)code);
	python.code_epoch++;
	if ((uintptr_t)code == LOAD(python.import_code))
		STORE(python.import_code, 0);
	python.free_code(code);
}

static bool find_functions(const struct link_map *file)
{
	python.is_finalizing = find(file, "Py_IsFinalizing") ?: find(file, "_Py_IsFinalizing");
	python.thread_state = find(file, THREAD_STATE);
	python.running_state = find(file, "PyThreadState_GetUnchecked")
				       ?: find(file, "_PyThreadState_UncheckedGet");
	python.newest_interpreter = find(file, "PyInterpreterState_Head");
	python.main_interpreter = find(file, "PyInterpreterState_Main");
	python.get_allocator = find(file, "PyMem_GetAllocator");
	python.set_allocator = find(file, "PyMem_SetAllocator");
	python.get_arena_allocator = find(file, "PyObject_GetArenaAllocator");
	python.allocator_name = find(file, "_PyMem_GetCurrentAllocatorName");
	return python.is_finalizing && python.get_allocator && python.set_allocator &&
	       python.get_arena_allocator && python.running_state && python.newest_interpreter &&
	       python.main_interpreter;
}

/*
 * Free-threaded builds have a longer head in every object. So have those before 3.13 that trace
 * references, for which there is no layout.
 */
static const python_layout *find_layout(const struct link_map *file, const void *code_type)
{
	if (!code_type)
		return NULL;
	bool is_usual = !strcmp(PYTHON_FIELD(const char *, code_type, PYTHON_TYPE_NAME), "code");
	return python_layout_of(minor_version(file), is_usual ? 0 : PYTHON_FREE_THREADED_HEAD);
}

static void bypass_free_lists(const struct link_map *file, const python_layout *layout)
{
	static const char *const names[] = PYTHON_CONTAINER_TYPES;
	for (python_container container = 0; container < PYTHON_CONTAINER_COUNT; container++) {
		void *type = find_variable(file, names[container]);
		if (type)
			python_bypass_free_list(layout, container, type);
	}
}

static void **code_deallocator(const python_layout *layout)
{
	return &PYTHON_MEMBER(void *, layout, python.code_type, PYTHON_TYPE_DEALLOC);
}

static void hook_types(const struct link_map *file, const python_layout *layout)
{
	if (*code_deallocator(layout) != (void *)free_code)
		python.free_code = *code_deallocator(layout);
	__atomic_store_n(code_deallocator(layout), (void *)free_code, __ATOMIC_RELEASE);
	bypass_free_lists(file, layout);
}

void python_examine(const module *added)
{
	const struct link_map *file = LOAD(added->loaded);
	if (LOAD(python.layout)) {
		/* It was unloaded and has come back, with none of our changes to it. */
		if (added == python.module) {
			STORE(python.layout, NULL);
			python.is_unsupported = true;
		}
		return;
	}
	if (python.is_unsupported || !find(file, THREAD_STATE))
		return;
	dynamic_tables tables = dynamic_read(file->l_addr, file->l_ld);
	const ElfW(Sym) *evaluator = dynamic_find(&tables, EVALUATOR);
	python.code_type = find_variable(file, "PyCode_Type");
	const python_layout *layout = find_layout(file, python.code_type);
	if (!layout || !evaluator || !find_functions(file)) {
		python.is_unsupported = true;
		return;
	}
	uintptr_t start = added->bias + added->alias + evaluator->st_value;
	python.evaluator = (address_range){ start, start + evaluator->st_size };
	python.module = added;
	hook_types(file, layout);
	STORE(python.layout, layout);
}

static int locate_if_interpreter(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes, (void)data;
	dynamic_tables tables = dynamic_read_file(file);
	const ElfW(Sym) *symbol = dynamic_find(&tables, THREAD_STATE);
	if (symbol)
		modules_locate(file->dlpi_addr + symbol->st_value + 1);
	return symbol != NULL;
}

python_heap python_plain_heap(void)
{
	/* The name of either may be followed by "_debug". */
	const char *name = (python.allocator_name ? python.allocator_name() : NULL) ?: "";
	return strstr(name, "pymalloc")   ? PYTHON_HEAP_PYMALLOC
	       : strstr(name, "mimalloc") ? PYTHON_HEAP_MIMALLOC
					  : PYTHON_HEAP_UNKNOWN;
}

python_heap python_find_heap(void)
{
	return LOAD(python.layout)->extra_head ? PYTHON_HEAP_MIMALLOC : python_plain_heap();
}

bool python_attach(void)
{
	dynamic_each_file(locate_if_interpreter, NULL);
	if (!python_is_loaded())
		return false;
	const struct link_map *file = LOAD(python.module->loaded);
	/* Code objects may have been freed unseen. */
	python.code_epoch++;
	for (size_t i = 0; i < PYTHON_GENERATION_COUNT; i++)
		python.code_generations[i]++;
	STORE(python.import_code, 0);
	hook_types(file, LOAD(python.layout));
	int (*is_initialized)(void) = find(file, "Py_IsInitialized");
	return is_initialized && is_initialized() && python_find_heap();
}

void python_detach(void)
{
	if (!python_is_loaded())
		return;
	const python_layout *layout = LOAD(python.layout);
	if (*code_deallocator(layout) == (void *)free_code)
		__atomic_store_n(code_deallocator(layout), (void *)python.free_code,
				 __ATOMIC_RELEASE);
	python_restore_free_lists();
}

const char *python_trouble(void)
{
	return python.is_unsupported ? "this version or build of Python is not supported, so its "
				       "stacks have native frames only"
				     : NULL;
}
