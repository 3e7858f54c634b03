/* Chooses the header with the facts about the processor. arch_x86_64.h documents each name. */
#pragma once

#if defined(__x86_64__)
#include "capture/sys/arch_x86_64.h"
#elif defined(__aarch64__)
#include "capture/sys/arch_aarch64.h"
#else
#error "dmprof runs on x86-64 and aarch64"
#endif

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
