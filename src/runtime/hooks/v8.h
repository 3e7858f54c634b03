/*
 * Gives V8 the flags of record --jit, before the program starts it. On node's command line they
 * would be in process.execArgv, which a Worker refuses, and NODE_OPTIONS does not allow them all.
 *
 * V8 may refuse a snapshot or bytecode that was made under other flags. So they go only to node
 * itself, not to a program that bundles it, and not where node reads or writes a snapshot.
 */
#pragma once

void v8_set_flags(int count, char **arguments);
