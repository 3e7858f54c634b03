dmprof-policy(5)

# NAME

dmprof-policy - rules that sort memory into components

# DESCRIPTION

A policy is a list of rules. Each entry of *dmprof-ledger*(7) goes to the component named by the
first rule whose keys all match, or else under its kind, as in *[heap-free]*.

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

An optional list *components* orders the columns. *second* and *total* are columns of *csv*, so no
rule may have those names. Files are UTF-8 and may be gzipped. A line that starts with *//* is a
comment, and nothing else may precede the opening brace.

A command's _POLICY_ is a label from *policies.json*, or else a path; anything with a slash is a
path. *policies.json* is among the installed policies, or in *$DMPROF_POLICY_DIR*:

```
{"LABEL": {"file": "PATH", "format": "json"}, ...}
```

_PATH_ is relative to that folder, and the format is *json* or *text*. *"default": false* leaves a
label out where a command takes all policies. A file given by its path is JSON if it starts with *{*
or *//*, or has a *"rules":* key and no text header.

# COMMANDS

*dmprof policy suggest* _RUN_
	Print a first policy for the recorded program, of up to 25 components by library, package,
	namespace, source folder or prefix of names.

*dmprof policy lint* _POLICY_ [_RUN_]
	Find bad patterns, an ungrouped _a|b_, and rules hidden by an earlier equal pattern or
	catch-all. With a run, also note unused rules and the largest unmatched stacks.

*dmprof policy explain* _POLICY RUN FUNCTION_
	Show which rules took that function's stacks, and why.

# SHIPPED POLICIES

*l0*
	A classic policy (see CLASSIC POLICIES) by kind, which Chromium's analyzer can use too:
	*tc-used-all* is live blocks, *mmap-tcmalloc* any allocator's memory, *mmap-profiler*
	dmprof's, and *mmap-catch-all* what the program mapped.

*l1*
	The default: by the owner frame's library or runtime, as *sqlite*, *llvm*, *python*, *v8*,
	*node*, *perl*, *redis*, *rust*, *openssl*, *zlib*, *glib*, *libstdc++* and *libc*, or else
	by its module. A component has its code's heap, slack, mappings and binary. A library that
	is linked in and stripped counts as its program.

*l2*
	l1 split further, as in *sqlite-pages*, *python-arenas*, *v8-heap* and *binary-*_MODULE_.
	Other modules are split into _NAME_*-strings*, *-containers*, *-parsers*, *-buffers* and
	*-files*.

*chromium*
	By the names of Chromium's mappings, which a snapshot has only with *CONFIG_ANON_VMA_NAME*.
	*malloc* is the recorded blocks, *partitions* the rest of PartitionAlloc, *v8-sandbox*
	JavaScript's objects and ArrayBuffers, *v8-code* compiled code, and *v8* the other heaps,
	including the DOM's. The rest is *shared-memory*, *binaries*, *files*, *stacks* and *other*.

# KEYS

Any other key is an error. A pattern never matches a value that the memory lacks.

*name*
	The component; required. It may use *$1* to *$9* if exactly one pattern has groups. The rule
	is skipped where that gives an empty or reserved name.

*kind*, *function*, *source*, *module*, *caller*, *caller-source*, *thread*, *context*, *pool*, *process*, *holder*, *type*, *path*
	A pattern for the name in that dimension, as in *heap|heap-slack*. Sources have no line
	number, and a module is a base name. *holder*, *type* and *path* need a scanned dump, so
	with such a policy the last scan is read by default. A *kind* pattern that matches no kind
	is an error.

*any-function*, *any-source*, *any-module*
	Holds if any frame matches, even an inlined one. Groups come from the innermost match. Two
	such keys may match different frames.

Classic policies have only *name* and the following keys, which any policy may use:

*allocator*
	*malloc* for blocks and their slack, *mmap* for regions with a stack, or *unhooked* for
	regions without; left out, it is any of them. *optional* and *default* never match.

*stackfunction*
	The stack's functions, without inlined ones, innermost first and joined by one space. With
	no stack, the text is empty.

*stacktrace*
	The same, but in an ungrouped *a|b* only *b* is anchored at the end. Write *(a|b)*.

*stacksourcefile*
	Those functions' source paths, with *??* for none.

*typeinfo*
	A typed bucket's type, or *no typeinfo*.

*mappedpathname*, *mappedpermission*
	A region's path, empty if anonymous, and its permissions, as *r-xp*.

*sharedwith*
	Needs page frames, which dumps lack, so it never matches and gets a warning.

# PATTERNS

Patterns are those of *pcre2pattern*(3), plus Python's *{,*_n_*}*, and must match the whole text.
They know Unicode, and a byte that is not UTF-8 counts as U+FFFD. JSON doubles each backslash. A
pattern is fastest if it requires at least three plain ASCII characters in a row.

A function's name has no parameters, template arguments or return type: it is *A::f* for *bool
A::f<int>(int) const*. A frame without a symbol is like *libfoo.so+0x1a2b*, or *??*.

# THE OWNER FRAME AND THE CALLER

A stack's owner is its innermost frame, inlined or not, that is not an allocation wrapper, such as
*strdup* or a standard container; *wrappers.txt* lists those. If all are wrappers, the outermost
named one owns. An unnamed frame gives way to a named caller in its module, and an interpreter's
frames give way to the script's line.

The caller is the first frame from there outwards that is your own code, which is whatever
*libraries.txt* does not list. That file names the system's libraries, interpreters, toolchains and
package managers' folders. A thread's stack has the caller that created the thread. Unless *--own*
replaces the list, these are not your code either:

- the _bin_ and _lib_ folders of Python's environment;
- generated Python code, such as *<string>*, if you have any script file;
- in Rust without source lines, crates whose first word differs from that of the crate with *main*.
  Build with debug information if a workspace's names differ more.

*wrappers.txt* and *libraries.txt* are among the installed policies. A line is *function*, *source*
or *module* and a pattern, or a *#* comment. In *libraries.txt*, *module* matches a base name or a
path, and never a script frame.

A Rust closure or async body has the name of the function around it.

# CLASSIC POLICIES

These versions come from Chromium's Deep Memory Profiler:

*POLICY_DEEP_3*, *POLICY_DEEP_4*
	JSON as above, with only the classic keys, and *components* required.

*POLICY_DEEP_2*
	Text. After the line *heap profile policy: POLICY_DEEP_2*, each line is _NAME ALLOCATOR
	PATTERN_ or a *#* comment. _PATTERN_ is a *stacktrace* pattern and takes the whole rest of
	the line, even a remark; write *[#]* for a *#* after a space. Columns are in order of
	appearance, and the pattern *default*, or the allocator *optional* or *default*, only
	declares a column.

*POLICY_DEEP_1*
	The same with _NAME PATTERN_, all for *malloc*. The first line is optional.

Most commands apply classic policies to the ledger, and skip rules with reserved names. *csv*,
*json*, *list*, *expand* and *pprof* apply them to Chromium's rows, in which the allocator's region
and its blocks overlap. Undeclared names then follow the declared columns, and unmatched memory is
*unclassified*.

## Reserved components

With a classic policy, the commands of *dmprof-classic*(1) compute these columns from the
GLOBAL_STATS rows of *dmprof-dump*(5), in resident bytes, or in virtual bytes for *-vm*:

*second*, *minute*, *hour*
	The time since the first dump loaded.

*total*, *absent*, *file-exec*, *file-nonexec*, *anonymous*, *stack*, *other*, *nonprofiled-*_KIND_, *total-vm*, *anonymous-vm*, *other-vm*
	That row.

*filemapped*, *filemapped-vm*
	file-exec plus file-nonexec.

*tc-total-log*, *mmap-total-log*, *other-total-log*
	The sums of the components that start with *tc-*, *mmap-* and neither.

*tc-total-record*, *mmap-total-record*, *mmap-total-record-vm*
	profiled-malloc and profiled-mmap.

*tc-no-log*, *mmap-no-log*
	The *-total-record* column less the *-total-log* column.

*tc-total*, *tc-unused*
	*mmap-tcmalloc*, and that less profiled-malloc.

*mustbezero*
	total, less profiled-mmap and the six nonprofiled- kinds.

*total-exclude-profiler*
	total, less *mmap-profiler* and *mmap-type-profiler*.

*FROM_HERE_FOR_TOTAL*, *UNTIL_HERE_FOR_TOTAL*
	Zero. The columns between them add up to *total-exclude-profiler*.

*mmap-tcmalloc*, *mmap-profiler*, *mmap-type-profiler* and *unhooked-*_KIND_ come from rules, and
are otherwise 0. But with no *unhooked* rule or no region list, *unhooked-*_KIND_ is the row
nonprofiled-_KIND_. *no-bucket* holds the rows whose stack is in no file.

# LIMITS

A policy may have 10,000 rules, in 16 MiB of JSON or in text lines of 1 MiB. A pattern may compile
to 64 KiB, with groups 250 deep. A match may take 10,000,000 steps and 8 MiB; nested repeats such as
*(a+)+* can exceed that. Past a limit, dmprof stops with an error that names the place.
