/* The bits of an entry of /proc/PID/pagemap; see proc_pid_pagemap(5). */
#pragma once

#include <stdint.h>

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61) /* Or of shared anonymous memory. */
#define PAGE_GUARD (UINT64_C(1) << 58)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56) /* It is mapped only once, in any process. */
