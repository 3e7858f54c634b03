#include "unit.h"

#include "symbols/names.h"
#include "symbols/symbols.h"

typedef struct {
	const char *given, *name;
} naming;

static const naming linkage_names[] = {
	{ "malloc", "malloc" },
	{ "fopen@@GLIBC_2.2.5", "fopen" },
	{ "__GI_ungetc.cold", "ungetc" },
	{ "grow.part.0", "grow" },
	{ "grow.constprop.0.isra.0.cold", "grow" },
	{ "grow.llvm.1234567890", "grow" },
	{ "grow.lto_priv.0", "grow" },
	{ "runtime.mallocgc", "runtime.mallocgc" },
	{ "_Znot_mangled", "_Znot_mangled" },
	{ "_ZNK1A1fIiEEbi", "A::f" },
	{ "_ZN1A1fEv.cold", "A::f" },
	{ "_Znwm", "operator new" },
	{ "_ZnamRKSt9nothrow_t", "operator new[]" },
	{ "_ZNK1AclEi", "A::operator()" },
	{ "_ZN1AclIiEEvT_", "A::operator()" },
	{ "_ZlsIiER1AS1_T_", "operator<<" },
	{ "_ZltIiEb1AT_", "operator<" },
	{ "_ZN1AIiErsEi", "A::operator>>" },
	{ "_ZN1AIiEptEv", "A::operator->" },
	{ "_ZNK1AssERKS_", "A::operator<=>" },
	{ "_ZN1Acv1BIiEEv", "A::operator B" },
	{ "_ZN12_GLOBAL__N_11A1fEv", "(anonymous namespace)::A::f" },
	{ "_ZN1AIN12_GLOBAL__N_11BEED2Ev", "A::~A" },
	{ "_ZN1A4nameB5cxx11Ev", "A::name" },
	{ "_ZNSt6vectorIiSaIiEE17_M_realloc_insertIJRKiEEEvN9__gnu_cxx17__normal_iteratorIPiS1_EEDpOT_",
	  "std::vector::_M_realloc_insert" },
	{ "_ZN1AIFviEE1fEv", "A::f" },
	{ "_ZN1AIXadL_Zlt1BS0_EEE1fEv", "A::f" },
	{ "_ZN1AIXltLi1ELi2EEE1fEv", "A::f" },
	{ "_ZN1AIXgtLi1ELi2EEE1fEv", "A::f" },
	{ "_ZN1AIXrsLi1ELi2EEE1fEv", "A::f" },
	{ "_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()" },
	{ "_ZZNK1A1fIiEEvT_ENKUlvE0_clEv", "A::f::{lambda()#2}::operator()" },
	{ "_ZZN1AclEvEN5Local1gEv", "A::operator()::Local::g" },
	{ "_ZThn8_NK1A1fEPFviE", "non-virtual thunk to A::f" },
	{ "_ZGTtNSt11logic_errorC1EPKc", "transaction clone for std::logic_error::logic_error" },
	{ "_ZN5alloc7raw_vec19RawVec$LT$T$C$A$GT$8grow_one17h0123456789abcdefE.llvm.42",
	  "alloc::raw_vec::RawVec::grow_one" },
	{ "_ZN60_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE",
	  "<alloc::vec::Vec as core::ops::Drop>::drop" },
	{ "_ZN4shop4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "shop::main" },
	{ "_RINvCs1234_4shop5ordermEB2_", "shop::order" },
	{ "_RNvMCs1234_4shopINtB2_5ShelfyE5stock", "shop::Shelf::stock" },
	{ "_RNvXCs1234_4shopINtB2_5ShelfyENtB2_4Fill4fill", "<shop::Shelf as shop::Fill>::fill" },
};

START_TEST(linkage_name_loses_all_but_the_name)
{
	g_autofree char *name = name_from_linkage(linkage_names[_i].given);
	ck_assert_str_eq(name, linkage_names[_i].name);
}
END_TEST

/* Each argument holds the one before it twice. */
START_TEST(name_that_doubles_without_end_stays_mangled)
{
	g_autoptr(GString) mangled = g_string_new("_ZN1AI1BIiiE");
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		g_string_append_printf(mangled, "S0_IS%c_S%c_E", *last, *last);
	g_string_append(mangled, "E1fEv");
	g_autofree char *function = name_from_linkage(mangled->str);
	ck_assert_str_eq(function, mangled->str);
	g_autofree char *type = symbols_type_name(mangled->str);
	ck_assert_str_eq(type, mangled->str);
}
END_TEST

static const naming source_names[] = {
	{ "vector<int, std::allocator<int> >", "vector" },
	{ "operator<< <std::char_traits<char> >", "operator<<" },
	{ "operator<<<char>", "operator<<" },
	{ "operator< <int>", "operator<" },
	{ "call<main(int)::<lambda(int)> >", "call" },
	{ "my_operator<int>", "my_operator" },
	{ "cut<int", "cut" },
};

START_TEST(source_name_loses_its_arguments)
{
	g_autofree char *name = name_from_source(source_names[_i].given);
	ck_assert_str_eq(name, source_names[_i].name);
}
END_TEST

static const naming type_names[] = {
	{ NULL, "no typeinfo" },
	{ "no_typeinfo", "no typeinfo" },
	{ "c", "char" },
	{ "N3WTF6VectorIiEE", "WTF::Vector<int>" },
	{ "*N12_GLOBAL__N_11AE", "(anonymous namespace)::A" },
	{ "?", "?" },
};

START_TEST(type_keeps_its_arguments)
{
	g_autofree char *name = symbols_type_name(type_names[_i].given);
	ck_assert_str_eq(name, type_names[_i].name);
}
END_TEST

START_TEST(name_survives_being_a_line)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
	ck_assert_str_eq(name_intern(strings, " a b\n\xff "), "\\x20a b\\x0a\xff\\x20");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, name_that_doubles_without_end_stays_mangled);
	unit_add_table(tests, linkage_name_loses_all_but_the_name, linkage_names);
	unit_add_table(tests, source_name_loses_its_arguments, source_names);
	unit_add_table(tests, type_keeps_its_arguments, type_names);
	tcase_add_test(tests, name_survives_being_a_line);
}
