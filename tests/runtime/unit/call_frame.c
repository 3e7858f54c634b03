/* The reader of .eh_frame, on data that the assembler and the linker made for this program. */
#include "runtime/unwind/call_frame.h"
#include "runtime_unit.h"

#include <dlfcn.h>

#ifdef __x86_64__

/* This code never runs. Each label is a return address whose rule the table below gives. */
#define AT(label) "nop\n" #label ": nop\n"
/* clang-format off */
__asm__(".text\n"
	".cfi_startproc\n"
	AT(at_entry)
	".cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n"
	AT(after_push)
	".cfi_def_cfa_register %rbp\n .cfi_offset %rbx, -24\n"
	AT(with_frame_pointer)
	".cfi_remember_state\n .cfi_def_cfa %rsp, 8\n .cfi_restore %rbp\n"
	AT(in_early_return)
	".cfi_restore_state\n"
	AT(after_early_return)
	".skip 100\n .cfi_def_cfa %rsp, 4096\n"
	AT(after_one_byte_advance)
	".skip 1000\n .cfi_def_cfa_offset 40\n .cfi_offset %rbp, -32\n"
	AT(after_two_byte_advance)
	".skip 70000\n .cfi_def_cfa_offset 48\n .cfi_same_value %rbp\n"
	AT(after_four_byte_advance)
	"at_change: .cfi_def_cfa_offset 1048576\n"
	AT(in_huge_frame)
	".cfi_def_cfa %r10, 8\n"
	AT(from_other_register)
	".cfi_def_cfa %rsp, 8\n .cfi_register %rbp, %r12\n"
	AT(with_rbp_in_register)
	/* DW_CFA_def_cfa_expression: DW_OP_breg7 8 */
	".cfi_restore %rbp\n .cfi_escape 0x0f, 2, 0x77, 8\n"
	AT(from_expression)
	/* DW_CFA_GNU_args_size 16; then DW_CFA_def_cfa_sf rsp, -3 */
	".cfi_escape 0x2e, 16, 0x12, 7, 0x7d\n"
	AT(from_signed_offset)
	".cfi_undefined %rip\n"
	AT(in_outermost)
	".cfi_endproc\n"
	AT(between_functions)
	".cfi_startproc\n .cfi_signal_frame\n"
	AT(in_signal_frame)
	".cfi_endproc\n"
	".cfi_startproc\n .cfi_personality 0x1b, at_entry\n .cfi_lsda 0x1b, at_entry\n"
	".cfi_def_cfa_offset 32\n"
	"nop\n after_last_call:\n"
	".cfi_endproc\n");
/* clang-format on */

#define SAVES_FP(words) ((words) << RULE_SLOT_SHIFT)

/* clang-format off */
#define CASES(CASE) \
	CASE(at_entry, 1) \
	CASE(after_push, 2 | SAVES_FP(2)) \
	CASE(with_frame_pointer, RULE_FROM_FP | 2 | SAVES_FP(2)) \
	CASE(in_early_return, 1) \
	CASE(after_early_return, RULE_FROM_FP | 2 | SAVES_FP(2)) \
	CASE(after_one_byte_advance, 512 | SAVES_FP(2)) \
	CASE(after_two_byte_advance, 5 | SAVES_FP(4)) \
	CASE(after_four_byte_advance, 6) \
	CASE(at_change, 6) \
	CASE(in_huge_frame, RULE_COMPLEX) \
	CASE(from_other_register, RULE_COMPLEX) \
	CASE(with_rbp_in_register, RULE_COMPLEX) \
	CASE(from_expression, RULE_COMPLEX) \
	CASE(from_signed_offset, 3) \
	CASE(in_outermost, RULE_OUTERMOST) \
	CASE(between_functions, RULE_NO_DATA) \
	CASE(in_signal_frame, RULE_COMPLEX) \
	CASE(after_last_call, 4)
/* clang-format on */

#define DECLARE(label, rule) extern INTERNAL const char label[]; /* NOLINT */
#define ROW(label, rule) { #label, label, rule },

CASES(DECLARE)

static const struct {
	const char *name, *pc;
	unwind_rule rule;
} cases[] = { CASES(ROW) };

static const void *own_frame_index(void)
{
	struct dl_find_object found;
	ck_assert_int_eq(_dl_find_object((void *)at_entry, &found), 0);
	return found.dlfo_eh_frame;
}

START_TEST(each_instruction_gives_its_rule)
{
	unwind_rule rule = call_frame_rule(own_frame_index(), (uintptr_t)cases[_i].pc);
	ck_assert_msg(rule == cases[_i].rule, "%s: expected %#x, found %#x", cases[_i].name,
		      cases[_i].rule, rule);
}
END_TEST

START_TEST(addresses_outside_every_function_have_no_data)
{
	ck_assert_uint_eq(call_frame_rule(own_frame_index(), 1), RULE_NO_DATA);
	ck_assert_uint_eq(call_frame_rule(own_frame_index(), UINTPTR_MAX), RULE_NO_DATA);
}
END_TEST

#endif

START_TEST(an_index_without_a_sorted_table_is_left_to_libgcc)
{
	static const uint8_t index[] = { 1, 0x1b, 0xff, 0xff };
	ck_assert_uint_eq(call_frame_rule(index, 0x400000), RULE_COMPLEX);
}
END_TEST

void add_call_frame_tests(TCase *tests)
{
#ifdef __x86_64__
	tcase_add_loop_test(tests, each_instruction_gives_its_rule, 0, COUNT_OF(cases));
	tcase_add_test(tests, addresses_outside_every_function_have_no_data);
#endif
	tcase_add_test(tests, an_index_without_a_sorted_table_is_left_to_libgcc);
}
