/* The dynamic symbols that give away a sanitizer, beside which the library cannot run. */
#pragma once

#define SANITIZER_SYMBOLS                                                                          \
	"__asan_init", "__hwasan_init", "__lsan_init", "__msan_init", "__tsan_init"

/* One that is linked into the program may export only what it replaces. */
#define SANITIZER_SYMBOL_OF_PROGRAM "__tls_get_addr"
