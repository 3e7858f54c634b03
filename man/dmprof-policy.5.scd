dmprof-policy(5)

# NAME

dmprof-policy - rules that sort a process's memory into components

# DESCRIPTION

A policy is a list of rules. Each piece of memory goes to the component named by
the first rule that matches it, and a rule matches if all the keys that it gives
hold. Memory that no rule matches goes under its kind in brackets, as in *[heap-free]*;
*dmprof-ledger*(7) describes the kinds, and the ledger that policies sort.

```
// shop.json
{
  "version": "DMPROF_POLICY_1",
  "rules": [
    {"name": "cache", "any-function": "shop::Cache::.*"},
    {"name": "images", "kind": "file", "mappedpathname": ".*\\\\.png"},
    {"name": "src-$1", "source": ".*/shop/src/(\\\\w+)/.*"},
    {"name": "$1", "module": "(.+)"}
  ]
}
```

	dmprof summary -p shop.json --by component run

*dmprof policy suggest* writes a first policy from a recording; see *dmprof*(1).

## Finding a policy

A command's _POLICY_ is a label from *policies.json*, or else the path of a
policy file. Anything with a slash is a path. *policies.json* is in
*$DMPROF_POLICY_DIR* if that is set, and otherwise among the installed policies:

```
{"LABEL": {"file": "PATH", "format": "json"}, ...}
```

_PATH_ is relative to that folder, and the format is *json* or *text*. A label with
*"default": false* is left out where a command takes all policies. A file
given by its path is JSON if it starts with *{* or *//*, or has a *"rules":* key
and no text header. It may be a pipe, or gzipped.

Files are UTF-8, and may have a byte order mark, CRLF, tabs and blank lines. In
JSON, a line that starts with *//* is a comment, and nothing else may come before
the opening brace.

# VERSIONS

*DMPROF_POLICY_1*
	A JSON object with *version*, *rules* and, optionally, *components*, which
	only orders the columns. Rules may use every key, and every command feeds
	them the ledger. The csv has *second*, a column for each component, and
	*total*, so no rule can have either of those names.

*POLICY_DEEP_3*, *POLICY_DEEP_4*
	The same JSON with the classic keys only. *components* is required, and
	lists the columns.

*POLICY_DEEP_2*
	Text. The first line is *heap profile policy: POLICY_DEEP_2*, and each of
	the others is _NAME ALLOCATOR PATTERN_, where the rest of the line is a
	*stacktrace* pattern. Lines that start with *#* are comments. Columns are in
	order of first appearance. The pattern *default* only declares a column.
	A remark after a pattern is part of that pattern, so it gets a warning, and
	is a problem to *policy lint*. To match a space and then *#*, write *[#]*.

*POLICY_DEEP_1*
	The same with _NAME PATTERN_ on each line. The first line is optional, and
	every rule is for *malloc*.

The four POLICY_DEEP versions are the classic ones, from Chromium's Deep Memory
Profiler. The commands *csv*, *json*, *list*, *expand* and *pprof* feed them the
classic rows, in which the allocator's region and its blocks overlap. There, a
rule's name that is not a column becomes a last column, and what no rule matches
is *unclassified*. The other commands feed them the ledger, and leave out rules
with a reserved name.

# KEYS

Any other key is an error. A pattern never matches a value that the memory lacks,
such as the module of *heap-free*.

## Classic keys

*name*
	The component; required. It may use *$1* to *$9* for groups, if exactly one
	of the rule's patterns has any. A rule is passed over where that gives an
	empty or reserved name.

*allocator*
	*malloc* for blocks and their slack, *mmap* for regions with a stack, or
	*unhooked* for regions without. Left out, it is any of them. A rule with
	*optional* or *default* never matches; in text, it declares a column.

*stackfunction*
	The stack's function names, innermost first, joined by one space. There is
	one name for each address: the containing function, not inlined ones. With
	no stack, the text is empty.

*stacktrace*
	The same, but the end anchor is appended without grouping: in *a|b*, *a*
	matches any stack that starts with it. Write *(a|b)*.

*stacksourcefile*
	The source paths of those functions, joined likewise, with *??* for none.

*typeinfo*
	The type of a typed bucket, or *no typeinfo*.

*mappedpathname*, *mappedpermission*
	A region's path, which is empty if it is anonymous, and its permissions, as
	*r-xp*.

*sharedwith*
	Needs page frames, which dumps lack. The rule never matches, and loading
	warns once.

## DMPROF_POLICY_1 keys

*function*, *source*, *module*
	Those of the owner frame, described below. *source* is the path without a
	line number, and *module* is a file's base name. *binary* memory has a
	module too.

*kind*
	A pattern for the kinds of *dmprof-ledger*(7), as in *heap|heap-slack*. One that
	matches no kind is an error.

*thread*, *context*, *pool*, *process*, *caller*, *caller-source*
	The memory's name in that dimension, as in *nginx\\..\** for a process. *caller-source*
	has no line number.

*holder*, *type*, *path*
	Likewise, as in *\\[lost\\]*, *shop\\.Order* and *shop\\.SESSIONS\\[.\**. They need a scanned
	dump, so with such a policy the last of those is read by default.

*any-function*, *any-source*, *any-module*
	Holds if any one frame matches, inlined ones too. Groups come from the
	innermost that does. Two such keys need not hold for the same frame.

# PATTERNS

Patterns are those of *pcre2pattern*(3), with Python's *{,*_n_*}* for
*{0,*_n_*}*, and must match the whole text. A dot matches any character, and
*\\w* and *(?i)* know all scripts. A byte that is not UTF-8 counts as U+FFFD.
JSON doubles each backslash.

A function's name has no parameters, template arguments or return type:
*A::f* for *bool A::f<int>(int) const*. A frame without a symbol has a name
like *libfoo.so+0x1a2b*, or *??*.

A pattern is fastest when every match must hold some plain ASCII text of three
characters or more, as it then runs only on stacks and names that have that text.

# THE OWNER FRAME

A stack's owner is its innermost frame that is not an allocation wrapper, such as
*operator new*, a standard container, Rust's *alloc*, *strdup* or
*sqlite3Malloc*. Inlined frames count, and made-up ones such as *[allocator]*
never own.

An unnamed frame gives way to a named caller if the stack stays in its module
until then. If all frames are wrappers, the outermost named one owns.

The wrappers are listed in *wrappers.txt*, among the installed policies. Each line
is *function*, *source* or *module*, and then a pattern. Lines that start with *#*
are comments.

A script frame is never a wrapper. Where one lies further out, the native frames of
its interpreter are wrappers too, so that the script's line is the owner.

# THE CALLER

A stack's caller is the first frame, from the owner outwards, that is in the user's
own code; or the owner if there is none. A thread's stack has no owner, and its caller
is in the code that created the thread.

The user's code is whatever *libraries.txt* does not list: it names the system's
libraries, the interpreters, their libraries, and the folders of toolchains and package
managers. It lies beside *wrappers.txt* and has the same form. A *module* pattern is
tried on the base name and on the path, and does not apply to script frames. *--own*
replaces the list; see *dmprof*(1).

The run itself shows three more kinds of code that are not the user's, unless *--own* is given:

- the launchers in _PREFIX_*/bin* and the libraries in _PREFIX_*/lib*, where Python's library
  or packages are under _PREFIX_, as in a virtual or conda environment;
- generated Python code, such as *<string>*, if the user has any script file;
- in a Rust program with no source lines, the crates whose names do not begin with the same word
  as the crate that has *main*. Build with debug information if a workspace's names differ more.

A Rust closure, and so the body of an async function, has the name of the function around it.

# RESERVED COMPONENTS

With a classic policy, the classic commands compute these columns. _C_ and _V_ are
the committed and virtual bytes of a GLOBAL_STATS row; see *dmprof-dump*(5).

*second*, *minute*, *hour*
	The time since the first dump loaded: by the dump's own time, or else its
	file's mtime.

*total*, *absent*, *file-exec*, *file-nonexec*, *anonymous*, *stack*, *other*, *nonprofiled-*_KIND_
	_C_ of that row.

*total-vm*, *anonymous-vm*, *other-vm*
	_V_ of that row.

*filemapped*, *filemapped-vm*
	file-exec and file-nonexec together.

*tc-total-log*, *mmap-total-log*, *other-total-log*
	The sums of the components that start with *tc-*, with *mmap-*, and with
	neither.

*tc-total-record*, *mmap-total-record*, *mmap-total-record-vm*
	_C_ of profiled-malloc, and _C_ and _V_ of profiled-mmap.

*tc-no-log*, *mmap-no-log*
	The record less the log.

*tc-total*, *tc-unused*
	*mmap-tcmalloc*, and that less _C_ of profiled-malloc.

*mustbezero*
	_C_ of total, less that of profiled-mmap and of the six nonprofiled- kinds.

*total-exclude-profiler*
	_C_ of total, less *mmap-profiler* and *mmap-type-profiler*.

*FROM_HERE_FOR_TOTAL*, *UNTIL_HERE_FOR_TOTAL*
	Zero. The columns between them add up to *total-exclude-profiler*.

*mmap-tcmalloc*, *mmap-profiler* and *mmap-type-profiler* are matched by rules,
and count as 0 without one. So is *unhooked-*_KIND_, which is _C_ of
nonprofiled-_KIND_ if there is no *unhooked* rule or no region list. *no-bucket*
holds the rows whose bucket is in no file.

# SHIPPED POLICIES

*l0*
	Classic: the kinds of memory. *tc-used-all* is live blocks, *mmap-tcmalloc*
	the allocator's memory, whichever allocator it is, *mmap-profiler* dmprof's
	own, and *mmap-catch-all* what the program mapped. Chromium's analyzer can
	use it too. In the ledger, the other kinds keep their brackets.

*l1*
	The default: by the owner frame's library or language runtime, as *sqlite*,
	*llvm*, *python*, *v8*, *node*, *perl*, *redis*, *rust*, *openssl*, *zlib*,
	*glib*, *libstdc++* and *libc*. Any other module goes by its own name. A
	component holds its code's heap, slack, mappings and binary.

*l2*
	l1, split further: *sqlite-pages*, *python-arenas*, *v8-heap*,
	*v8-jit-code*, *llvm-ast*, *perl-hashes*, *binary-*_MODULE_ and so on. Other
	modules are split into _NAME_*-strings*, *-containers*, *-parsers*,
	*-buffers* and *-files*.

*chromium*
	For Chromium, by the names that it gives its mappings. *malloc* is the recorded blocks with
	their slack, and *partitions* the rest of PartitionAlloc's memory. *v8-sandbox* has
	JavaScript's objects and ArrayBuffers, *v8-code* compiled code, and *v8* the other heaps,
	among them that of the DOM. The rest is *shared-memory*, *binaries*, *files*, *stacks* and
	*other*. A snapshot has the names only on a kernel with *CONFIG_ANON_VMA_NAME*.

l1 and l2 go by modules and exported functions where they can, so they work on
stripped binaries. A library that is linked in and stripped counts as its program.

# LIMITS

Past any of these, dmprof stops with an error that names the file and, but for the
file's size, the line.

- A policy has at most 10,000 rules.
- A JSON file has at most 16 MiB, and a line of text 1 MiB.
- A pattern compiles to at most 64 KiB, with groups nested 250 deep.
- One match takes at most 10,000,000 of PCRE2's steps, and 8 MiB. Nested repeats
  such as *(a+)+* are the usual cause; the error names the rule.

# SEE ALSO

*dmprof*(1), *dmprof-classic*(1), *dmprof-dump*(5), *dmprof-ledger*(7), *pcre2pattern*(3)
