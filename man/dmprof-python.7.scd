dmprof-python(7)

# NAME

dmprof-python - Python's stacks, types, holders and paths

# DESCRIPTION

dmprof supports CPython 3.9 to 3.15, whether it is the program or is embedded in one. That includes
subinterpreters, *PYTHONMALLOC=mimalloc*, and free-threaded builds from 3.14 on. The program needs
no import and no debug information. Other versions get native frames and a warning.

# STACKS

In a recording, objects are *heap* blocks, and stacks have Python's lines among the native frames. A
comprehension belongs to its function, and most of the interpreter's native frames are left out, as
are those of a program that links the interpreter statically.

An import is one frame, such as *import numpy.linalg*. What an installed package allocates meanwhile
is charged to its top-level lines, and an extension's blocks under 16 KiB may lack native frames
there. Modules outside Python's library, _site-packages_ and _dist-packages_ keep all their frames,
regardless of *--own*.

Python reuses floats, small ints since 3.14, and small dicts' keys without allocating, so these may
be charged to the line that first had them. dmprof turns such reuse off for dicts, lists and tuples.
Under the JIT, lines are exact only from 3.14 on x86-64. In 3.9, a subinterpreter has lines only
while the program has one thread. No Python frames are read during shutdown, and while dmprof
records, *sys.\_debugmallocstats*() omits its table of arenas.

## Waiting lines

Libraries such as Arrow, polars and DuckDB allocate in threads that run no Python. That memory goes
to the line whose call into the extension released the GIL, as in *load [waiting]*. No line is
named:

- while another Python thread is in such a call, or is alive and has ever made such a call to the
  same package;
- for a thread that another package created;
- for Python's own modules, except *ctypes*;
- if the interpreter was loaded by *dlopen* after recording began.

Except with *--no-thread*, a waiting line is also charged with what a closed heap gained meanwhile;
see *dmprof-allocators*(7). That is rough: a line that reuses freed memory gets too little, and
since RSS is read every 5 to 50 ms, a rise may go to the next line or to none.

# TYPES

The heap graph of *dmprof-heap*(7), which *ctl scan* also makes for Python, names each object's
class, as *shop.Order*. Buffers, such as a list's items or a numpy array's data, add to their
object's bytes but not to *blocks*. A row includes the slack on its pages, unless you give *--where
kind=heap*.

The value *blocks* is the count of *gc.get_objects()* plus the objects that the collector does not
track, such as strings. Static objects are part of *binary*, and those in the blocks of a preloaded
allocator such as jemalloc are missing. An instance's *\_\_dict\_\_* is a *dict* with the instance's
path.

# HOLDERS

An object's holder is the first of these that reaches it. Weak references hold nothing. A finding
also names any second holder, since emptying one would free nothing.

*shop.SESSIONS*
	A module's variable. A shared one is named after the first module to finish importing, with
	*\_\_main\_\_* last.

*shop.export()*
	A running function, or a waiting task that no variable holds.

*[event loop]*
	A loop of asyncio or uvloop, even if a variable leads to it.

*[handler of SIGHUP]*
	What *signal.signal()* was given.

*[interpreter]*, *\_PyRuntime*, *[interned strings]*
	The interpreter's state, or any other native variable.

*[stack of* _THREAD_*]*
	Running C code.

*[reference count]*
	No known reference leads to it, though its count says that one exists and some word has its
	address. An extension keeps the reference in its own buffer, or has leaked it.

*[lost]*
	Nothing has its address, so an extension has leaked a reference. If the process was not
	paused, or a core is incomplete, *[lost]* and *[reference count]* are *[undetermined]*.

*[unreachable]*
	Only cycles keep it, so the collector would free it; a finding says if the collector is off.
	The path begins with the cycle's class.

# PATHS

*.history*
	An attribute or slot.

*.validate().rows*
	A variable of a suspended function, or of one that a traceback keeps.

*.\_\_closure\_\_.seen*
	A closure's variable.

*.\**
	An attribute whose name no code mentions. The name is withheld, since it may be the
	program's data.

A recursive structure's steps are given once. The names of classes, and of modules' and classes'
variables, are kept in the run even if the program made them from data.
