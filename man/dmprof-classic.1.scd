dmprof-classic(1)

# NAME

dmprof-classic - the commands of Chromium's Deep Memory Profiler

# SYNOPSIS

*dmprof csv*|*json*|*list* [*-p* _POLICY_[,_POLICY_]] _FIRST-DUMP_++
*dmprof expand* _DUMP POLICY COMPONENT DEPTH_++
*dmprof pprof* [*-c* _COMPONENT_] [*--pipe*] _DUMP POLICY_++
*dmprof stacktrace* _DUMP_

# DESCRIPTION

These commands keep the arguments and the output of the analyzer of Chromium's Deep Memory
Profiler. VERSIONS in *dmprof-policy*(5) says which rows each sort of policy sees, and *dmprof*(1) has
the arguments and the shared options.

## csv, json and list

*csv* prints each component's MiB in every dump from _FIRST-DUMP_ on, and *json*
its bytes. *list* prints MiB for that dump alone. Without *-p* (*--policy*), every
labelled policy applies, but for *chromium*. Policies are printed in the order of their labels.

A POLICY_DEEP policy's columns are those that it declares, then any other name that
got memory, then *unclassified* for what no rule matched. In CSV, a name that a spreadsheet would
take for a formula starts with an apostrophe.

## expand

Prints one component's resident bytes by their innermost _DEPTH_ + 1 functions.
Memory with no stack is named by its module, thread, mapping or kind.

## pprof

Prints a text profile of resident bytes that *google-pprof* and *go tool pprof*
read. In the ledger, memory with no stack gets one frame for each kind:
0x7000000000000010 for the first kind in *dmprof-ledger*(7), 0x7000000000000020 for the second, and
so on. Stacks are cut at 3400 frames.

*-c*, *--component* _COMPONENT_
	Print only this component.

*--pipe*
	Print what *go tool pprof* can read from a pipe, and *google-pprof* cannot.

## stacktrace

Prints each row's virtual bytes, resident bytes, allocations and frees, then its
functions, innermost first.

# ENVIRONMENT

*TZ*
	The zone of *json*'s dump_time, and of the local times in Chromium's dumps.

# EXAMPLES

```
dmprof csv -p l1 run > memory.csv
dmprof pprof --pipe run l1 | go tool pprof -top /dev/stdin
```

# SEE ALSO

*dmprof*(1), *dmprof-policy*(5), *dmprof-dump*(5)
