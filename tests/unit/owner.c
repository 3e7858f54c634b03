/* The owner frame with the shipped wrappers, and the component that l1 and l2 then give. */
#include "policy/owner.h"

#include "policy/classifier.h"
#include "unit.h"
#include "written_stack.h"

#include <string.h>

#define SQLITE "@libsqlite3.so.0"
#define PYTHON "@python3.11"

static const struct {
	memory_kind kind;
	const char *stack, *owner, *l1, *l2;
} cases[] = {
	{ KIND_HEAP, "load@app;main@app", "load", "app", "app" },
	{ KIND_HEAP, "__GI___strdup@libc.so.6;xstrdup@app;load@libfoo.so.1", "load", "libfoo.so.1",
	  "libfoo-strings" },
	{ KIND_HEAP,
	  "operator new@libstdc++.so.6;std::__new_allocator::allocate~std::vector::push_back~add~main@app",
	  "add", "app", "app-containers" },
	{ KIND_HEAP, "std::__cxx11::basic_string::_M_mutate@libstdc++.so.6;name@app", "name", "app",
	  "app-strings" },
	{ KIND_HEAP, "operator new;std::thread::_State_impl::_M_run@app;start_thread@libc.so.6",
	  "std::thread::_State_impl::_M_run", "app", "app" },
	{ KIND_HEAP,
	  "alloc::raw_vec::finish_grow@app;<T as alloc::string::ToString>::to_string~app::parse@app",
	  "app::parse", "app", "app-containers" },
	{ KIND_HEAP,
	  "sqlite+0x1" SQLITE ";sqlite3Malloc" SQLITE ";sqlite+0x2" SQLITE
	  ";sqlite3BtreeOpen" SQLITE ";PyObject_Call" PYTHON,
	  "sqlite3BtreeOpen", "sqlite", "sqlite-pages" },
	{ KIND_HEAP, "sqlite+0x1" SQLITE ";sqlite3Malloc" SQLITE ";load@app", "load", "app",
	  "app" },
	{ KIND_HEAP, "sqlite3MemMalloc@app;sqlite3Malloc@app;allocateCursor#src/sqlite3.c@app",
	  "allocateCursor", "sqlite", "sqlite" },
	{ KIND_HEAP, "app+0x1@app;app+0x2@app;qsort@libc.so.6;main@app", "app+0x1", "app", "app" },
	{ KIND_HEAP, "je+0x1@libjemalloc.so.2;zmalloc@redis-server;dictExpand@redis-server",
	  "dictExpand", "redis", "redis-tables" },
	{ KIND_HEAP, "CRYPTO_zalloc@libcrypto.so.3;EVP_MD_CTX_new@libcrypto.so.3", "EVP_MD_CTX_new",
	  "openssl", "openssl" },
	{ KIND_HEAP, "llvm::allocate_buffer@app;llvm::DenseMap::grow@app;llvm::Module::Module@app",
	  "llvm::Module::Module", "llvm", "llvm" },
	{ KIND_HEAP, "g_malloc@libglib-2.0.so.0;g_strdup@libglib-2.0.so.0;[cut]", "g_strdup",
	  "glib", "glib" },
	{ KIND_MMAP, "python+0x1" PYTHON ";PyObject_Malloc" PYTHON ";make@fast.so", "make",
	  "python", "python-arenas" },
	{ KIND_MMAP, "v8::base::OS::Allocate@node;v8::internal::MemoryAllocator::AllocatePage@node",
	  "v8::internal::MemoryAllocator::AllocatePage", "v8", "v8-heap" },
	{ KIND_HEAP,
	  "python+0x1" PYTHON ";_PyEval_EvalFrameDefault" PYTHON ";xmalloc#a.py" PYTHON
	  ";<module>#a.py" PYTHON,
	  "xmalloc", "python", "python" },
	{ KIND_HEAP,
	  "python+0x1" PYTHON ";PyDict_SetItem" PYTHON ";_PyEval_EvalFrameDefault" PYTHON
	  ";deflate#a.py" PYTHON,
	  "deflate", "python", "python-dicts" },
	{ KIND_HEAP,
	  "python+0x1" PYTHON ";_PyEval_EvalFrameDefault" PYTHON ";rows#a.py" PYTHON
	  ";_PyList_Extend" PYTHON ";load#a.py" PYTHON,
	  "rows", "python", "python" },
	{ KIND_HEAP, "sqlite3BtreeOpen" SQLITE ";PyObject_Call" PYTHON ";load#a.py" PYTHON,
	  "sqlite3BtreeOpen", "sqlite", "sqlite-pages" },
	{ KIND_HEAP, "PyUnicode_New" PYTHON ";Py_Initialize" PYTHON, "PyUnicode_New", "python",
	  "python-strings" },
	{ KIND_MMAP, "[allocator]", NULL, NULL, NULL },
	{ KIND_STACK, "", NULL, NULL, NULL },
};

static const char *component_under(const char *folder, const char *label,
				   const written_stack *stack, const classifier_subject *subject)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(policy) rules = policy_load(folder, label, &error);
	unit_assert_no_error(error);
	g_autoptr(classifier) matcher =
		classifier_new(rules, FEED_LEDGER, stack->symbols, stack->depth);
	classifier_verdict verdict;
	ck_assert(classifier_apply(matcher, subject, &verdict, NULL));
	return verdict.component;
}

START_TEST(the_shipped_files_name_the_owner)
{
	g_autofree char *folder = g_build_filename(g_getenv("SOURCE"), "policies", NULL);
	g_autofree char *path = g_build_filename(folder, "wrappers.txt", NULL);
	g_autofree written_stack *stack = written_stack_new(cases[_i].stack);
	g_autoptr(GError) error = NULL;
	g_autoptr(owners) finder = owners_new(path, stack->symbols, stack->depth, &error);
	unit_assert_no_error(error);

	classifier_subject subject = { .kind = cases[_i].kind,
				       .frames = stack->frames,
				       .depth = stack->depth };
	owner_frame owner = owners_find(finder, stack->frames, stack->depth);
	if (owner.address) {
		ck_assert_ptr_eq(owner.address, &stack->symbols[owner.depth]);
		subject.function = owner.frame->function;
		subject.source = owner.frame->source;
		subject.module = owner.address->module;
	}
	ck_assert_pstr_eq(subject.function, cases[_i].owner);
	ck_assert_pstr_eq(component_under(folder, "l1", stack, &subject), cases[_i].l1);
	ck_assert_pstr_eq(component_under(folder, "l2", stack, &subject), cases[_i].l2);
}
END_TEST

static const struct {
	const char *text, *message;
} bad_lists[] = {
	{ "# note\nxmalloc\n", "w:2: expected function, source or module, found \"xmalloc\"" },
	{ "module a\nfunction (\n", "w:2: bad pattern: missing closing parenthesis" },
};

START_TEST(a_bad_wrapper_is_named_with_its_line)
{
	g_autoptr(GError) error = NULL;
	ck_assert_ptr_null(
		owners_parse("w", bad_lists[_i].text, strlen(bad_lists[_i].text), NULL, 0, &error));
	ck_assert_str_eq(error->message, bad_lists[_i].message);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, the_shipped_files_name_the_owner, cases);
	unit_add_table(tests, a_bad_wrapper_is_named_with_its_line, bad_lists);
}
