#include "run/parse/buckets.h"

buckets *buckets_new(void)
{
	buckets *table = g_new0(buckets, 1);
	table->all = g_array_new(FALSE, FALSE, sizeof(bucket));
	table->addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	table->frames = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1024);
	table->is_mmap = g_byte_array_new();
	table->types = g_string_chunk_new(4096);
	return table;
}

void buckets_free(buckets *table)
{
	g_array_unref(table->all);
	g_array_unref(table->addresses);
	g_array_unref(table->frames);
	g_byte_array_unref(table->is_mmap);
	index_map_clear(&table->by_id);
	index_map_clear(&table->by_address);
	g_string_chunk_free(table->types);
	g_free(table);
}

static inline uint32_t intern_address(buckets *table, uint64_t address)
{
	uint32_t index = index_map_get(&table->by_address, address);
	if (index == INDEX_NONE) {
		index = table->addresses->len;
		g_array_append_val(table->addresses, address);
		index_map_set(&table->by_address, address, index);
	}
	return index;
}

uint32_t buckets_add(buckets *table, uint64_t id, bool is_mmap, const uint64_t *addresses,
		     size_t depth)
{
	g_assert(depth <= BUCKET_DEPTH_LIMIT);
	bucket added = { .id = id, .first_frame = table->frames->len, .depth = depth };
	g_array_set_size(table->frames, added.first_frame + depth);
	uint32_t *frames = &g_array_index(table->frames, uint32_t, added.first_frame);
	for (size_t i = 0; i < depth; i++)
		frames[i] = intern_address(table, addresses[i]);

	uint32_t known = buckets_find(table, id);
	if (known != INDEX_NONE && buckets_get(table, known)->depth == depth &&
	    buckets_is_mmap(table, known) == is_mmap &&
	    !memcmp(buckets_stack(table, buckets_get(table, known)), frames,
		    depth * sizeof(*frames))) {
		g_array_set_size(table->frames, added.first_frame);
		return known;
	}
	index_map_set(&table->by_id, id, table->all->len);
	g_array_append_val(table->all, added);
	g_byte_array_append(table->is_mmap, &(uint8_t){ is_mmap }, 1);
	return table->all->len - 1;
}

/* The word that comes next if it starts with letter, less that letter. */
static slice take_tagged(cursor *at, char letter)
{
	if (cursor_at_line_end(at) || *at->at != letter)
		return (slice){ 0 };
	slice word = cursor_word(at);
	return (slice){ word.start + 1, word.length - 1 };
}

static bool read_bucket(buckets *table, cursor *at, uint64_t *addresses, GError **error)
{
	uint64_t id;
	if (!cursor_read_decimal(at, "a bucket id", &id, error))
		return false;
	bool is_mmap = cursor_accept(at, "mmap");
	if (!is_mmap && !cursor_accept(at, "malloc"))
		return cursor_fail_expected(at, "malloc or mmap", cursor_word(at), error);
	take_tagged(at, 't');
	slice type = take_tagged(at, 'n');

	size_t depth = 0;
	for (; !cursor_at_line_end(at); depth++) {
		if (!buckets_read_frame(at, depth, &addresses[depth], error))
			return false;
		index_map_prefetch(&table->by_address, addresses[depth]);
	}

	uint32_t index = buckets_add(table, id, is_mmap, addresses, depth);
	if (type.length > 0) {
		g_autofree char *name = slice_copy(type);
		g_array_index(table->all, bucket, index).mangled_type =
			g_string_chunk_insert_const(table->types, name);
	}
	return true;
}

bool buckets_parse(buckets *table, cursor at, GError **error)
{
	uint64_t addresses[BUCKET_DEPTH_LIMIT];
	while (cursor_next_line(&at))
		if (!read_bucket(table, &at, addresses, error))
			return false;
	return cursor_finish(&at, error);
}
