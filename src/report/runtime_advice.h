/* Explains what a language runtime hides from a native profiler, and how to see it. */
#pragma once

#include "ledger/ledger.h"

/*
 * Returns a paragraph for each large garbage-collected heap, and one if much of the memory was
 * allocated by JIT code that record --jit would have named. The caller frees the array.
 */
GPtrArray *runtime_advice(const memory_ledger *ledger);
