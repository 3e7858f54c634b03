dmprof-why(1)

# NAME

dmprof-why - say what holds a program's memory, and what to do about it

# SYNOPSIS

*dmprof why* [_OPTION_...] _PID_|_CORE_|_RUN_++
*dmprof why* [_OPTION_...] *--* _COMMAND_...

# DESCRIPTION

Prints one screen of findings, each with a cause, its size and what to do next. The last line is the
path of the run, which every other command can read.

_PID_
	A number is a PID unless a file has that name. *why* attaches to the process and its largest
	descendants, 16 in all, for 10 seconds; see *dmprof-attach*(1). Keep the usual load on
	meanwhile. Ctrl-C gives the answer so far. Further descendants, and any process that refuses
	the attach, get snapshots, which show the kind of memory that grows but no code.

	At the start and the end, *why* also reads the types and holders of the largest heaps, as in
	*dmprof-heap*(7): the largest whatever its size, and up to 7 more while the sum stays within
	2 GiB. The first readings are in the run's subfolders _before_ and _first-heap_.

	Blocks from before the attach have no stacks, so a PID leads to the line of an ongoing leak,
	but only to the holder of steady memory.

_COMMAND_
	*why* records it as *dmprof record --leaks* does, so every block has a stack. End a server
	with Ctrl-C. A program that cannot be recorded gets snapshots.

_CORE_
	*why* reads it as *dmprof snapshot --core* does.

_RUN_
	*why* reads every process, unless *--process* or a *.heap* file names one. Of more than 16,
	it examines those that died, gained the most or hold the most.

# THE ANSWER

The findings describe each process as it was last, before any shutdown, and equal ones are merged. A
death or a cgroup's limit comes first, and what dmprof could not see comes last. The rest are sorted
by size, where an ongoing leak counts with an hour's gain.

Findings under 8 MiB, or under both a fifth of the total and 64 MiB, are left to *summary*. But
growth always counts, lost blocks count from 256 KiB, and one variable from 4 MiB and a twentieth of
the total. Being stopped by SIGINT or SIGTERM is no finding.

If no fault is found, the only topics are *largest*, *held* and *unseen*. *why* then says that there
is no sign of a leak, provided that:

- the total did not rise notably, apart from start-up;
- no row may still be rising, or took the place of memory from before the attach;
- the process has no garbage-collected heap that dmprof cannot see into, such as Java's or node's,
  and its memory is not mostly in other such mappings.

Otherwise it says that a leak is neither shown nor ruled out.

A cache that is still filling looks like a leak. A leak that needs longer than *--for* does not
show, nor do tmpfs files that no process has open or mapped.

# OPTIONS

*-o*, *--output* _DIR_
	A folder with no run yet. The default is *dmprof-*_NAME.PID_, in *TMPDIR* if the current
	folder is not writable.

*--for* _SECONDS_
	Watch a PID for this long.

*--no-attach*
	Take only snapshots of a PID. Nothing is loaded into it, and without *--max-pause* it is
	never stopped.

*--max-pause* _SECONDS_
	The longest pause for reading a heap, by default 0.5. A heap that needs longer is read while
	the process runs, and no block is then called lost.

*--json*
	Print the path of the *run*, and all *findings*; the text shows only the first five.

*dmprof*(1) has the shared options.

# EXIT STATUS

0 whatever was found, or as in *dmprof*(1) after an error. With a _COMMAND_, it is the command's, or
125 to 127 as in *dmprof-record*(1).

# EXAMPLES

```
sudo dmprof why "$(systemctl show -P MainPID shop)"
dmprof why --for 600 --markdown 1234 >ticket.md
```
