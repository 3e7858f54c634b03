dmprof-classic(1)

# NAME

dmprof-classic - the commands of Chromium's Deep Memory Profiler

# SYNOPSIS

*dmprof csv*|*json*|*list* [*-p* _POLICY_[,_POLICY_]] _FIRST-DUMP_++
*dmprof expand* _DUMP POLICY COMPONENT DEPTH_++
*dmprof pprof* [*-c* _COMPONENT_] [*--pipe*] _DUMP POLICY_++
*dmprof stacktrace* _DUMP_

# DESCRIPTION

These commands keep the arguments and output of Chromium's analyzer. *dmprof-policy*(5) has their
columns, and *dmprof*(1) the shared options.

*csv*, *json*, *list*
	Print each component's size in every dump from _FIRST-DUMP_ on, or for *list* in that dump
	alone. *json* is in bytes, and the others in MiB. Without *-p*, all labelled policies but
	*chromium* apply, in the order of their labels. In CSV, an apostrophe precedes a name that
	looks like a formula.

*expand*
	Prints one component's resident bytes by their innermost _DEPTH_ + 1 functions. Memory with
	no stack is named by its module, thread, mapping or kind.

*pprof*
	Prints a text profile of resident bytes for *google-pprof* or *go tool pprof*, with stacks
	cut at 3400 frames. Memory with no stack gets the frame 0x7000000000000010 for the first
	kind in *dmprof-ledger*(7), 0x7000000000000020 for the second, and so on. *-c*
	(*--component*) selects one component. *--pipe* prints a form that only *go tool pprof*
	reads, also from a pipe.

*stacktrace*
	Prints each row's virtual bytes, resident bytes, allocations, frees and functions, innermost
	first.

# ENVIRONMENT

*TZ*
	The zone of *json*'s dump_time, and of the local times in Chromium's dumps.

# EXAMPLES

```
dmprof pprof --pipe run l1 | go tool pprof -top /dev/stdin
```
