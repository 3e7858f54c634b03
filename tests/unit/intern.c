#include "base/intern.h"
#include "unit.h"

#include <glib.h>
#include <malloc.h>

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}

/* Under the sanitizers, which have a heap of their own, a leak fails it too. */
START_TEST(many_names_take_room_in_proportion)
{
	const int count = 300000;
	const char *first = intern("name 0");
	size_t before_bytes = heap_bytes();
	for (int i = count - 1; i >= 0; i--) {
		char name[32];
		g_snprintf(name, sizeof(name), "name %d", i);
		if ((intern(name) == first) != (i == 0))
			ck_abort_msg("%s has the wrong copy", name);
	}
	ck_assert_uint_le(heap_bytes() - before_bytes, 100 * (size_t)count);
	ck_assert_str_eq(first, "name 0");
	ck_assert_ptr_null(intern(NULL));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, many_names_take_room_in_proportion);
}
