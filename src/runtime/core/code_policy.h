/* A process may be forbidden to change its code. Mostly the attempt fails, but it can be fatal. */
#pragma once

#include <stdbool.h>

/* Returns false if a seccomp filter would end the process for making code writable. */
bool code_policy_allows_trying(void);
