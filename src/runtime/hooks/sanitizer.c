/*
 * A program that is built with ASan, TSan or their kin cannot run beside the library: the sanitizer
 * must be the first to see every call, and starts before any constructor. So the library steps
 * aside while the loader is still relocating it, and runs the program again without itself in
 * LD_PRELOAD. Nothing here may call libc, whose functions the sanitizer has replaced.
 */
#include "format/sanitizers.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/preload.h"

#include <sys/stat.h>

extern void *__libc_stack_end;

static bool is_sanitizer(const struct link_map *file)
{
	static const char *const names[] = { SANITIZER_SYMBOLS };
	dynamic_tables tables = dynamic_read(file->l_addr, file->l_ld);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (dynamic_find(&tables, names[i]))
			return true;
	return !file->l_prev && dynamic_find(&tables, SANITIZER_SYMBOL_OF_PROGRAM);
}

static const char *path_of_exec(char **environment)
{
	while (*environment)
		environment++;
	const ElfW(auxv_t) *entry = (const void *)(environment + 1);
	while (entry->a_type != AT_EXECFN && entry->a_type != AT_NULL)
		entry++;
	return (const char *)entry->a_un.a_val;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, a, &first, 0) == 0 &&
	       SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, b, &second, 0) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino; /* NOLINT */
}

static void run_again_without(const char *library)
{
	static const char image[] = "/proc/self/exe";
	uintptr_t *argument_count = __libc_stack_end;
	char **arguments = (char **)argument_count + 1,
	     **environment = arguments + *argument_count + 1;
	const char *path = path_of_exec(environment);
	char **entry = (char **)preload_find(environment, library);
	if (!entry)
		return;
	if (!preload_remove(*entry, library, *entry)) {
		for (; entry > environment; entry--)
			*(char *volatile *)entry = entry[-1];
		environment++;
	}
	/*
	 * For a script, the kernel has put the interpreter and its option before the script's path.
	 */
	for (size_t i = 1; !is_same_file(path, image) && i <= 2 && i < *argument_count; i++)
		if (is_same_file(path, arguments[i]))
			SYSTEM_CALL(SYS_execve, path, arguments + i, environment);
	if (is_same_file(path, image))
		SYSTEM_CALL(SYS_execve, path, arguments, environment);
	SYSTEM_CALL(SYS_execve, image, arguments, environment);
}

static void do_nothing(void)
{
}

/* The loader calls an indirect function's resolver as it relocates the library. */
__attribute__((used)) static void (*step_aside(void))(void)
{
	const struct link_map *own = NULL;
	bool has_sanitizer = false;
	for (const struct link_map *file = _r_debug.r_map; file; file = file->l_next) {
		has_sanitizer |= is_sanitizer(file);
		own = file->l_ld == _DYNAMIC ? file : own;
	}
	if (has_sanitizer && own)
		run_again_without(own->l_name);
	return do_nothing;
}

static void check_for_sanitizer(void) __attribute__((ifunc("step_aside")));
__attribute__((used)) static void (*const volatile checked)(void) = check_for_sanitizer;
