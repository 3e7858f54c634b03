/*
 * libiberty's demanglers, with a limit on their output, because a mangled name of 400 bytes can
 * expand to a terabyte.
 */
#pragma once

#define DEMANGLED_LIMIT_BYTES (1 << 20)

/*
 * Each returns the demangled name, which the caller frees with g_free(). It returns NULL if the
 * name is not mangled in that scheme, or if the result would exceed the limit.
 */
char *demangle_rust(const char *mangled);
char *demangle_cxx_function(const char *mangled); /* Without parameters or return type. */
char *demangle_cxx_type(const char *mangled);
