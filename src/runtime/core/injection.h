/* Finds out whether `attach` has loaded the library, as opposed to LD_PRELOAD or the linker. */
#pragma once

#include <stdbool.h>

/* Sets and returns process.is_injected. Whatever the loader may call first must ask this first. */
bool injection_notice(void);
