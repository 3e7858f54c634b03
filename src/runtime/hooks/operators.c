/*
 * C++'s operator new and delete. A C++ library's own forms call malloc and free, or forms that the
 * program replaced, so those calls only go on. An allocator's forms would pass us by; they do the
 * same as its malloc and free, so we call those instead. A C program has nothing to go on to,
 * so there the hooks are withdrawn, and a plugin finds what it would alone.
 *
 * Every form takes at most three words, which lets one signature serve them all.
 */
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"
#include "runtime/track/blocks.h"

#include <stdlib.h>
#include <string.h>

typedef void *operator_function(size_t first, size_t second, size_t third);

/* clang-format off */
#define NEW_FORMS(FORM) \
	FORM(_Znwm) FORM(_Znam) \
	FORM(_ZnwmRKSt9nothrow_t) FORM(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEW_FORMS(FORM) \
	FORM(_ZnwmSt11align_val_t) FORM(_ZnamSt11align_val_t) \
	FORM(_ZnwmSt11align_val_tRKSt9nothrow_t) FORM(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETE_FORMS(FORM) \
	FORM(_ZdlPv) FORM(_ZdaPv) \
	FORM(_ZdlPvm) FORM(_ZdaPvm) \
	FORM(_ZdlPvRKSt9nothrow_t) FORM(_ZdaPvRKSt9nothrow_t) \
	FORM(_ZdlPvSt11align_val_t) FORM(_ZdaPvSt11align_val_t) \
	FORM(_ZdlPvmSt11align_val_t) FORM(_ZdaPvmSt11align_val_t) \
	FORM(_ZdlPvSt11align_val_tRKSt9nothrow_t) FORM(_ZdaPvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */

static void *(*callable_form_of)(void *function);

/* Only a real operator new can call the new-handler and throw. */
static void *new_failed(const char *name, size_t size_bytes, size_t second, size_t third)
{
	void *real = real_function_find(name);
	bool is_allocators = range_holds(code_ranges.allocator, (uintptr_t)real);
	real = real ?: real_function_find_in("libstdc++.so.6", name) ?: real_function_find_in("libc++.so.1", name);
	if (!real && !strstr(name, "nothrow"))
		abort();
	if (!real)
		return NULL;
	operator_function *call =
		(operator_function *)(callable_form_of ? callable_form_of(real) : real);
	/* The hooks stay on, for the new-handler's sake, so one of them may see the block first. */
	inner_calls = 0;
	void *block = call(size_bytes, second, third);
	bool is_seen = inner_calls == ~(uintptr_t)block;
	return is_allocators && !is_seen ? block_record(block, size_bytes, &CALLER()) : block;
}

#define DEFINE_HOOK(name)                                                                          \
	static operator_function first_##name;                                                     \
	static operator_function *target_##name = first_##name;                                    \
	EXPORTED operator_function name;                                                           \
	void *name(size_t first, size_t second, size_t third)                                      \
	{                                                                                          \
		return target_##name(first, second, third);                                        \
	}                                                                                          \
	static void *first_##name(size_t first, size_t second, size_t third)                       \
	{                                                                                          \
		operator_hooks_resolve();                                                          \
		return target_##name(first, second, third);                                        \
	}

#define DEFINE_OWN_NEW(name, allocation)                                                           \
	static void *own_##name(size_t size_bytes, size_t second, size_t third)                    \
	{                                                                                          \
		return (allocation) ?: new_failed(#name, size_bytes, second, third);               \
	}                                                                                          \
	DEFINE_HOOK(name)
#define DEFINE_NEW(name) DEFINE_OWN_NEW(name, hooked_malloc(size_bytes))
#define DEFINE_ALIGNED_NEW(name) DEFINE_OWN_NEW(name, hooked_aligned(second, larger(size_bytes, 1)))

NEW_FORMS(DEFINE_NEW)
ALIGNED_NEW_FORMS(DEFINE_ALIGNED_NEW)
DELETE_FORMS(DEFINE_HOOK)

#define LIST_NEW(name) { #name, &target_##name, (void *)own_##name },
#define LIST_DELETE(name) { #name, &target_##name, (void *)hooked_free },

static const struct {
	const char *name;
	operator_function **target;
	void *own;
} forms[] = { NEW_FORMS(LIST_NEW) ALIGNED_NEW_FORMS(LIST_NEW) DELETE_FORMS(LIST_DELETE) };

const char *operator_name_at(size_t index)
{
	return index < COUNT_OF(forms) ? forms[index].name : NULL;
}

void operator_hooks_redirect(void *(*callable_form)(void *function))
{
	callable_form_of = callable_form;
}

void operator_hooks_resolve(void)
{
	static atomic_bool is_resolved;
	if (is_resolved)
		return;

	runtime_prepare();
	bool has_library = real_function_find(forms[0].name);
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		void *real = has_library ? real_function_find(forms[i].name) : NULL;
		bool goes_on = real && !range_holds(code_ranges.allocator, (uintptr_t)real);
		*forms[i].target = (operator_function *)(goes_on ? real : forms[i].own);
	}
	is_resolved = true;
}
