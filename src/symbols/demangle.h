/* libiberty's demanglers, with a limit: a name of 400 bytes can stand for a terabyte of text. */
#pragma once

#define DEMANGLED_LIMIT_BYTES (1 << 20)

/* Each gives NULL for what is not such a name, and for text past the limit. Use g_free(). */
char *demangle_rust(const char *mangled);
char *demangle_cxx_function(const char *mangled); /* Without parameters or return type. */
char *demangle_cxx_type(const char *mangled);
