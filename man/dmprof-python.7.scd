dmprof-python(7)

# NAME

dmprof-python - the types, holders and paths of Python's objects

# DESCRIPTION

*dmprof snapshot --heap*, *snapshot --core*, *why* and *ctl scan* read the objects of CPython 3.9 to 3.15
from outside. The program needs no restart, no import and no debug information. Each object gets a
*type*, a *holder* and a *path*, which every command can group by.

```
dmprof snapshot --heap -o run 1234
dmprof summary --by path,type run
dmprof snapshot --heap -o run 1234
dmprof diff --by path,type --at first,last run run
```

Free-threaded builds are read from 3.14 on. With an allocator other than Python's pymalloc or mimalloc and
glibc's, such as a preloaded jemalloc, the objects in that allocator's blocks are missing.

# TYPES

A class is named with its module, as *shop.Order*, and a type of C's as it names itself. An object's
buffers count with it: a list's items, a dict's table, the data of a numpy array, and whatever native
blocks an extension's object points to. They add to its bytes, and *blocks* counts the objects alone.
A row also has the unused space on its objects' pages, unless you give *--where kind=heap*.

That count is the one of *gc.get_objects()*, plus the objects that the collector does not track, such as
strings and most tuples. Objects in the interpreter's static data are part of *binary*. An instance's
*\_\_dict\_\_* is a *dict* with the instance's path.

# HOLDERS

An object has one holder: the first of these from which it can be reached, by the shortest path.

[[ *shop.SESSIONS*
:[ A module's variable. One that several modules have is named after the first to finish importing, and *\_\_main\_\_* is last.
|  *shop.export()*
:  A function that is running in some thread, or in which a task waits that no variable holds.
|  *[event loop]*
:  An event loop of asyncio or uvloop. No variable that leads to a loop holds what the loop does.
|  *[handler of SIGHUP]*
:  What was given to *signal.signal()*.
|  *[interpreter]*, *\_PyRuntime*, *[interned strings]*
:  The interpreter's state, such as the exception that is being handled, or any other native variable; see *dmprof-leaks*(1).
|  *[stack of* _THREAD_*]*
:  C code that is running, as *sorted()* is while it fills its list.
|  *[reference count]*
:  No known reference leads to it, though its count says that one exists and some word has its address. An extension keeps the reference in a buffer of its own, or has leaked it.
|  *[lost]*
:  Nothing has its address, so an extension has leaked a reference. If the process was not paused, or a core is incomplete, this holder and the last are *[undetermined]*.
|  *[unreachable]*
:  Only cycles keep it, so the collector would free it. A finding says if that is off.

Weak references hold nothing. Where a second holder refers to the same objects, the finding names
it too, since emptying one container would free nothing.

# PATHS

[[ *.history*
:[ An attribute or a slot.
|  *[\*]*
:  An element, a key or a value of a container.
|  *.validate().rows*
:  A variable of a function that has been suspended, or that a traceback keeps.
|  *.\_\_closure\_\_.seen*
:  A variable of a closure.
|  *.\**
:  An attribute whose name no code mentions.

A path under *[unreachable]* begins with the class that forms the cycle. The steps of a recursive
structure, such as a linked list, are given once.

# WHAT A RUN HOLDS

A run has the names of modules, classes, functions, variables and attributes, and without *--contents* no value or key of the
program's. An attribute's name may itself be data, as after *vars(self).update(request)*, so it is kept
only if the program's code mentions it. The names of classes and of modules' and classes' variables are always
kept, even if the program made them from data.

# SEE ALSO

*dmprof-why*(1), *dmprof-leaks*(1), *dmprof-ledger*(7), and *dmprof-types*(7) for what could be saved
