/*
 * Calls each function of the runtime's list that the allocator has, and prints how many blocks and
 * bytes that should leave. The other arguments are chosen here by the function's name, as its
 * header has them.
 */
#include "cases.h"
#include "format/allocators.h"

#include <dlfcn.h>
#include <stdint.h>

typedef uintptr_t word;
typedef void *any_function(word, word, word, word, word, word);

static const char *const names[] = {
#define ENTRY(name, effect, ...) GROUP >= ENTRIES_LIBC && (effect) < MEASURES ? #name : "",
#include "format/allocator_entries.h"
};

static long block_count, byte_count;

NAMED void *to_be_freed(void)
{
	return keep(malloc(64));
}

NAMED void *call_extension(any_function *function, const word *words)
{
	return keep(function(words[0], words[1], words[2], words[3], words[4], words[5]));
}

static int has(const char *name, const char *parts)
{
	for (const char *part = parts; *part; part += strcspn(part, " "), part += *part == ' ')
		if (memmem(name, strlen(name), part, strcspn(part, " ")))
			return 1;
	return 0;
}

static void *call_by_name(const char *name, word first)
{
	return ((any_function *)dlsym(RTLD_DEFAULT, name))(first, 0, 0, 0, 0, 0);
}

static void free_through(const char *name, any_function *function)
{
	word size_or_alignment = has(name, "size") && !has(name, "free_aligned_sized") ? 64 : 8;
	function((word)to_be_freed(), has(name, "ufree") ? 0 : size_or_alignment,
		 has(name, "free_aligned_sized") ? 64 : 8, 0, 0, 0);
}

NAMED void destroy_heap(any_function *function)
{
	word heap = (word)call_by_name("mi_heap_new", 0);
	any_function *allocate = (any_function *)dlsym(RTLD_DEFAULT, "mi_heap_malloc_aligned");
	for (int i = 0; i < 100; i++)
		keep(allocate(heap, 3000, i % 2 ? 16 : 2048, 0, 0, 0));
	function(heap, 0, 0, 0, 0, 0);
}

/* Fills in the arguments after any heap, and returns the size of the block that they ask for. */
static long choose_arguments(const char *name, word *words)
{
	static void *result;
	static const uint16_t wide[] = { 1, 2, 3, 0 };
	if (has(name, "dupenv")) {
		setenv("DUPLICATED", "12345", 1);
		words[0] = (word)&result, words[2] = (word) "DUPLICATED";
		return 6;
	}
	if (has(name, "dup realpath")) {
		words[0] = has(name, "wcs") ? (word)wide : (word) "/dev/null";
		words[1] = has(name, "ndup") ? 4 : 0;
		return has(name, "wcs") ? 8 : has(name, "ndup") ? 5 : 10;
	}
	if (has(name, "realloc rezalloc recalloc expand"))
		*words++ = (word)(result = to_be_freed());
	if (has(name, "reallocarr") && !has(name, "array"))
		words[-1] = (word)&result;
	if (has(name, "posix"))
		*words++ = (word)&result;
	if (has(name, "memalign aligned_alloc _aligned_malloc"))
		*words++ = 16;
	int has_count = has(name, "calloc allocn reallocarr new_n") && !has(name, "nothrow");
	if (has_count)
		*words++ = 3;
	*words++ = 48;
	if (has(name, "aligned") && !has(name, "aligned_alloc"))
		*words = 16;
	return has(name, "pvalloc") ? 4096 : has_count ? 144 : 48;
}

static void call_all(void)
{
	Dl_info libc, found;
	dladdr(dlsym(RTLD_DEFAULT, "getpid"), &libc);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *name = names[i];
		any_function *function = (any_function *)dlsym(RTLD_DEFAULT, name);
		if (!function ||
		    (dladdr((void *)function, &found) && found.dli_fbase == libc.dli_fbase))
			continue;
		if (has(name, "destroy")) {
			destroy_heap(function);
		} else if (has(name, "free delete")) {
			free_through(name, function);
		} else {
			word words[8] = { 0 }, *rest = words;
			if (has(name, "heap_"))
				*rest++ = (word)call_by_name(
					has(name, "theap") ? "mi_theap_get_default" : "mi_heap_new",
					0);
			byte_count += choose_arguments(name, rest);
			block_count++;
			call_extension(function, words);
		}
	}
	printf("%ld %ld\n", block_count, byte_count);
}

CASES({ "all", call_all })
