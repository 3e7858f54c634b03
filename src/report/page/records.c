#include "report/page/records.h"

page_records page_records_new(size_t record_size_bytes)
{
	return (page_records){
		g_array_new(FALSE, FALSE, record_size_bytes),
		g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				      NULL),
	};
}

void page_records_clear(page_records *table)
{
	g_array_unref(table->all);
	g_hash_table_unref(table->numbers);
}

uint32_t page_records_intern(page_records *table, const void *record)
{
	g_autoptr(GBytes) key = g_bytes_new(record, g_array_get_element_size(table->all));
	void *number;
	if (g_hash_table_lookup_extended(table->numbers, key, NULL, &number))
		return GPOINTER_TO_UINT(number);
	g_hash_table_insert(table->numbers, g_bytes_ref(key), GUINT_TO_POINTER(table->all->len));
	g_array_append_vals(table->all, record, 1);
	return table->all->len - 1;
}
