/* Reads the binaries that a process has loaded, for target.c. */
#pragma once

#include "control/inject/target.h"

typedef struct {
	bool is_foreign, is_static, has_musl, has_new_glibc, has_sanitizer;
} code_traits;

/* Fills in the unwinder and the fields after it, and returns what may rule the process out. */
code_traits target_read_code(target *process);
