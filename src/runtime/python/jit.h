/*
 * Code from CPython's JIT updates a frame's position only before a call that could look at it.
 * Making a number or a tuple is no such call, so the position may be that of an earlier line.
 */
#pragma once

#include "format/address_range.h"

/*
 * Returns the address of the bytecode instruction that the JIT's code is running, given the return
 * address of a call from it. Returns 0 if the frame's position is right, or nothing better is
 * known. Where it never is, the dumps get a warning.
 */
uintptr_t python_jit_position(unsigned minor, uintptr_t pc, address_range bytecode);
