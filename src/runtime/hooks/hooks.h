/* What the files that define the hooks share, with each other and with the calls of dmprof.h. */
#pragma once

#include "runtime/lifecycle/lifecycle.h"
#include "runtime/lifecycle/memory_limit.h"
#include "runtime/rebind/rebind.h"

/* Points malloc, calloc, realloc and free at the cheapest code that serves a mode. */
void malloc_hooks_select(recording_mode mode);

bool runtime_prepare_slowly(void);

/*
 * Hooks can be called before the library's constructor, so each calls this first. It returns false
 * only for the calls that preparing makes itself.
 */
static inline bool runtime_prepare(void)
{
	return LIKELY(process_is_prepared()) || runtime_prepare_slowly();
}

/*
 * Evaluates a call that allocates size_bytes, and gives its result. If that is failure, and the
 * runtime then gives way under a limit, it evaluates the call once more.
 */
#define GIVING_WAY(call, failure, size_bytes)                                                      \
	__extension__({                                                                            \
		__typeof__(call) first_try = (call);                                               \
		LIKELY(first_try != (failure)) || !memory_limit_give_way(size_bytes) ? first_try   \
										     : (call);     \
	})

/* Returns count times size_bytes, or SIZE_MAX if that overflows. */
static inline size_t product_or_max(size_t count, size_t size_bytes)
{
	return __builtin_mul_overflow(count, size_bytes, &size_bytes) ? SIZE_MAX : size_bytes;
}

/* Tests whether the program's calls to malloc reach the hook. No other thread may be running. */
bool malloc_hooks_are_reached(void);

/* The hooks under private names, which an executable that defines malloc cannot interpose. */
void *hooked_malloc(size_t size_bytes);
void *hooked_aligned(size_t alignment, size_t size_bytes);
void *hooked_realloc(void *block, size_t size_bytes);
void hooked_free(void *block);

/* What syscall() does for the calls that have hooks. They return as it does. */
long hooked_seccomp(unsigned operation, unsigned flags, void *program);
int hooked_prctl(int option, ...);

/* Notes the name that the program gave a range with PR_SET_VMA, which many kernels refuse. */
void mmap_hooks_notice_name(uintptr_t start, size_t size_bytes, const char *name);
long hooked_identity_call(long number, long first, long second, long third);
long hooked_exec_call(long number, long a, long b, long c, long d, long e);

/* Decides, for each operator new and delete, whether to call the real one or malloc and free. */
void operator_hooks_resolve(void);

/* Returns the name of an operator that has a hook, or NULL past the last index. */
const char *operator_name_at(size_t index);

/* Has the hooks call a real operator by the address that callable_form gives for it. */
void operator_hooks_redirect(void *(*callable_form)(void *function));

/*
 * Hooks the further entry points that the program's allocator has, such as mi_malloc and tc_free.
 */
void extension_hooks_install(rebind_scope scope);

/* Gives the name and the hook of one such entry point. Returns false past the last index. */
bool extension_hook_at(size_t index, const char **name, void **hook);

/* Sets the function that this hook passes its calls on to. */
void extension_hook_redirect(size_t index, void *original);
