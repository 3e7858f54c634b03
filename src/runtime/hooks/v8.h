/*
 * Gives V8 the flags of record --jit, before the program starts it. On node's command line they
 * would be in process.execArgv, which a Worker refuses, and NODE_OPTIONS does not allow them all.
 */
#pragma once

void v8_set_flags(void);
