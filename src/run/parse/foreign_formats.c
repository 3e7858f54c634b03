#include "run/parse/foreign_formats.h"

/* Every signature lies within this much of a file's start. */
#define SIGNATURE_REACH_BYTES 4096

/* The patterns match bytes, from the start of the file. The first that matches wins. */
static const struct {
	const char *pattern, *name;
} formats[] = {
	{ "\\s*desc:.*\\n\\s*cmd:", "a massif profile" },
	{ "\\s*v [0-9a-f]+( [0-9a-f]+)?\\s*\\n\\s*[xXI] ", "a heaptrack recording" },
	{ "\\x28\\xb5\\x2f\\xfd", "compressed with zstd, as heaptrack's recordings are" },
	{ "\\s*\\{\\s*\"dhatFileVersion\"", "a DHAT profile" },
	{ "\\s*\\{\\s*\"snapshot\"", "a V8 heap snapshot" },
	{ "\\s*(\\{\\s*[\"}]|\\[\\s*\\{)", "JSON" },
	{ "\\s*(# callgrind format|version: 1\\s+creator: |desc: I1 cache)",
	  "a callgrind or cachegrind profile" },
	{ "\\s*==\\d+==", "a log of Valgrind or of a sanitizer" },
	{ "\\s*= Start\\s", "an mtrace log" },
	{ "\\s*(goroutine|threadcreate) profile:", "a Go profile of goroutines or threads" },
	{ "\\s*--- (contention|mutex)", "a profile of lock contention" },
	{ "\\s*--- heapz \\d", "a Java heap profile in pprof's old text form" },
	{ "\\s*--- threadz \\d", "a profile of threads" },
	{ "\\x00{8}\\x03\\x00{15}", "a gperftools CPU profile" },
	{ "go1\\.\\d+ heap dump", "a Go heap dump" },
	{ "JAVA PROFILE ", "a Java heap dump (HPROF)" },
	{ "FLR\\x00", "a Java Flight Recorder file" },
	{ "memray\\x00", "a memray recording" },
	{ "PERFILE2", "a perf recording" },
	{ "(?s)\\x7fELF.{12}\\x04\\x00",
	  "a core dump, which goes unpacked to dmprof why or snapshot --core" },
	{ "\\x7fELF", "a program or a library" },
	{ "\\xfd7zXZ\\x00", "compressed with xz" },
	{ "BZh\\d", "compressed with bzip2" },
	{ "\\x04\\x22\\x4d\\x18", "compressed with lz4" },
	{ "\\x1f\\x8b", "gzipped twice" },
	{ "PK\\x03\\x04", "a zip archive" },
	{ "(?s).{257}ustar", "a tar archive" },
	{ "\\xff\\xfe|\\xfe\\xff", "UTF-16 text, not UTF-8" },
	{ "(?i)\\s*<(!doctype html|html)", "an HTML page" },
	{ "\\s*<(\\?xml|svg)", "an SVG picture or other XML" },
	{ "[^;\\n\\x00]+(;[^;\\n\\x00]+)+ \\d+\\r?\\n", "a list of folded stacks" },
};

const char *formats_name(cursor at)
{
	gssize size_bytes = MIN(at.end - at.next_line, SIGNATURE_REACH_BYTES);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_autoptr(GRegex) signature =
			g_regex_new(formats[i].pattern,
				    G_REGEX_RAW | G_REGEX_ANCHORED | G_REGEX_NEWLINE_LF, 0, NULL);
		if (g_regex_match_full(signature, at.next_line, size_bytes, 0, 0, NULL, NULL))
			return formats[i].name;
	}
	return NULL;
}
