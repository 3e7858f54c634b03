dmprof-why(1)

# NAME

dmprof-why - say what holds a program's memory, and what to do about it

# SYNOPSIS

*dmprof why* [*-o* _DIR_] [*--for* _SECONDS_] [*--no-attach*] [*--max-pause* _SECONDS_] [*--json*|*--markdown*] _PID_++
*dmprof why* [*-o* _DIR_] [*--json*|*--markdown*] *--* _COMMAND_...++
*dmprof why* [*-o* _DIR_] [*--json*|*--markdown*] _CORE_++
*dmprof why* [*--json*|*--markdown*] _RUN_

# DESCRIPTION

Prints one screen of findings, the most important first. Each has a cause, its size, and
what to do next: a change to make, or a command to copy. The last line is the path of the run,
which every other command can read. A number is a PID unless a file of that name exists.

## A PID

*why* takes a snapshot of the process and its descendants, attaches for 10 seconds, and detaches.
Keep the program under its usual load meanwhile. Ctrl-C gives the answer so far. *dmprof-attach*(1)
says what a process goes through, and which permission that needs.

It attaches to the first process and the largest others, 16 in all, and to the children that those fork.
Any other process, or one that refuses, gets snapshots, which show the kind of memory that grows but no code.

At the start and the end, it also reads the types and holders of the largest heaps, as in *dmprof-heap*(7): up to 8
processes, and beyond the largest up to 2 GiB. The first snapshots and heap graphs are in the run's
subfolders _before_ and _first-heap_.

Blocks from before the attach have no stacks. So a PID leads to the line of a leak that goes on, but only to the
holder of steady memory. Start the program under *why* to see the code that allocates that.

## A core file

*why* makes a run from it as *dmprof snapshot --core* does, and says what held the memory and what was lost.

## A command

*why* records the command and its children as *dmprof record --leaks* does, until the command
ends; end a server with Ctrl-C. The findings go to stdout after the command's own output. A program
that cannot load the library gets snapshots instead.

## A run

*why* reads all the processes of a folder, or the one that *--process* or a *.heap* file names.
Of a service with more than 16, it looks closely at those that died, gained the most or hold the most.

# THE ANSWER

The findings are those of *dmprof*(1), about each process as it was last, before any shutdown. Equal findings of
several processes are merged. A death comes first, and then a cgroup's limit. The rest are sorted by size; a
steady leak in a running process counts with what it would gain in an hour. What dmprof could not see comes last.

*why* leaves small findings to *summary* and *growth*: those under 8 MiB, or under both a fifth of the total and
64 MiB. Growth always counts, lost blocks count from 256 KiB, and one variable from 4 MiB and a twentieth of the total.
Being stopped by SIGINT or SIGTERM is no finding.

If no fault is found, the only topics are *largest*, *held* and *unseen*. *why* then says that there
is no sign of a leak, with the time for which it looked, provided that:

- the total did not rise notably (in the second half, of a run that includes the program's start);
- no row may still be rising, or took the place of memory from before the attach;
- the process has no garbage-collected heap that dmprof cannot see into, such as Java's or node's, and its
  memory is not mostly in other such mappings.

Otherwise it says that a leak is neither shown nor ruled out, and why. A cache that is still filling
cannot be told from a leak, and a leak that needs more time than *--for* does not show. Nor do files
in tmpfs that no process has open or mapped.

# OPTIONS

*-o*, *--output* _DIR_
	Write the run here. The folder must have no run yet. The default is a new folder called
	*dmprof-*_NAME_*.*_PID_, in the current folder or, if that cannot be written to, in *TMPDIR*.

*--for* _SECONDS_
	Watch a PID for this long.

*--no-attach*
	Take only snapshots of a PID, so that nothing is loaded into it. It is never stopped either,
	unless *--max-pause* is given.

*--max-pause* _SECONDS_
	Pause a process for no longer than this each time that its heap is read; the default is 0.5. A heap
	that needs longer is read while the process runs, and none of its blocks is then called lost.

*--json*
	Print *{"run":* _PATH_*, "findings": [*...*]}*, with all findings, where the text has the
	first five.

*--markdown*
	Print Markdown.

*dmprof*(1) has the options that every reader of a run takes.

# EXIT STATUS

For a PID, a core file or a run it is 0, whatever was found, or as in *dmprof*(1) after an error. For a command
it is the command's, as in *dmprof-record*(1).

# EXAMPLES

```
sudo dmprof why "$(systemctl show -P MainPID shop)"
dmprof why --for 600 --markdown 1234 >ticket.md
dmprof why -- python3 export.py
```

# SEE ALSO

*dmprof*(1), *dmprof-attach*(1), *dmprof-growth*(1), *dmprof-record*(1), *dmprof-python*(7)
