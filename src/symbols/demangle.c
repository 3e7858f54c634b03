#include "symbols/demangle.h"

#include "config.h"

#include <glib.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

typedef int demangler(const char *mangled, int options, demangle_callbackref append, void *target);

typedef struct {
	GString *text;
	jmp_buf past_limit;
} output;

static void append(const char *part, size_t length, void *target)
{
	output *out = target;
	/* There is no other way to stop a demangler. These keep their state on the stack. */
	if (out->text->len + length > DEMANGLED_LIMIT_BYTES)
		longjmp(out->past_limit, 1);
	g_string_append_len(out->text, part, (gssize)length);
}

static char *demangle(demangler *run, const char *mangled, int options)
{
	output out = { .text = g_string_sized_new(256) };
	if (setjmp(out.past_limit))
		return g_string_free(out.text, TRUE);
	gboolean has_failed = !run(mangled, options, append, &out);
	return g_string_free(out.text, has_failed);
}

char *demangle_rust(const char *mangled)
{
	return demangle(rust_demangle_callback, mangled, DMGL_NO_OPTS);
}

char *demangle_cxx_function(const char *mangled)
{
	/* Without the second flag, a name of over 1,024 characters is refused. */
	int options = DMGL_RET_DROP | (strlen(mangled) < 8192 ? DMGL_NO_RECURSE_LIMIT : 0);
	return demangle(cplus_demangle_v3_callback, mangled, options);
}

char *demangle_cxx_type(const char *mangled)
{
	return demangle(cplus_demangle_v3_callback, mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES);
}
