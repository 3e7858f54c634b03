/*
 * CPython keeps only objects of the exact built-in type. So a dying object is given a copy of that
 * type, and is then freed as one of a subclass would be. The copy also has the real function for
 * freeing, without which Python would not guard against deep recursion in it.
 */
#include "runtime/python/free_lists.h"

#include "runtime/core/runtime.h"

#include <string.h>

enum {
	KEPT_KEYS_LOG_SIZE = 3, /* A dict's table of keys is kept only if it has the least size. */
	OLD_ENTRY_BYTES = 24
};

typedef void deallocator(void *object);

static struct {
	uint8_t minor, extra_head;
	struct {
		void *type;
		void *copy[(PYTHON_FREE_THREADED_HEAD + PYTHON_TYPE_BYTES) / sizeof(void *)];
	} containers[PYTHON_CONTAINER_COUNT];
} free_lists;

#define MEMBER(type, object, offset) PYTHON_MEMBER(type, &free_lists, object, offset)

static ALWAYS_INLINE deallocator *real_deallocator(python_container container)
{
	return MEMBER(deallocator *, free_lists.containers[container].copy, PYTHON_TYPE_DEALLOC);
}

static ALWAYS_INLINE void deallocate(void *object, python_container container, deallocator *hook)
{
	void **type = &MEMBER(void *, object, PYTHON_TYPE);
	deallocator *real = real_deallocator(container);
	if (LIKELY(*type == free_lists.containers[container].type))
		*type = free_lists.containers[container].copy;
	/*
	 * A subclass in C may have inherited the hook, and needs the guard against recursion too.
	 */
	else if (MEMBER(deallocator *, *type, PYTHON_TYPE_DEALLOC) == hook)
		MEMBER(deallocator *, *type, PYTHON_TYPE_DEALLOC) = real;
	real(object);
}

/* Gives a table of keys that is about to be freed a size of which Python keeps none. */
static void disguise_keys(void *keys)
{
	if (free_lists.minor >= 11) {
		if (PYTHON_FIELD(uint8_t, keys, PYTHON_KEYS_SIZE) == KEPT_KEYS_LOG_SIZE)
			PYTHON_FIELD(uint8_t, keys, PYTHON_KEYS_SIZE) = 0;
	} else if (PYTHON_FIELD(size_t, keys, PYTHON_KEYS_SIZE) == 1 << KEPT_KEYS_LOG_SIZE) {
		/*
		 * Before 3.11 the size also says where the entries are: after a byte for each slot.
		 */
		char *slots = &PYTHON_FIELD(char, keys, PYTHON_OLD_KEYS_SLOTS);
		memmove(slots, slots + (1 << KEPT_KEYS_LOG_SIZE),
			PYTHON_FIELD(size_t, keys, PYTHON_OLD_KEYS_USED) * OLD_ENTRY_BYTES);
		PYTHON_FIELD(size_t, keys, PYTHON_KEYS_SIZE) = 0;
	}
}

static void free_dict(void *dict)
{
	/* Since 3.12 a dict can have watchers, which see it die and may keep it alive. */
	if (UNLIKELY(free_lists.minor >= 12 && MEMBER(uint8_t, dict, PYTHON_DICT_WATCHERS))) {
		real_deallocator(PYTHON_DICT)(dict);
		return;
	}
	/* A dict that has its values apart shares its keys with others. */
	void *keys = MEMBER(void *, dict, PYTHON_DICT_KEYS);
	if (keys && !MEMBER(void *, dict, PYTHON_DICT_VALUES) && PYTHON_FIELD(size_t, keys, 0) == 1)
		disguise_keys(keys);
	deallocate(dict, PYTHON_DICT, free_dict);
}

static void free_list(void *list)
{
	deallocate(list, PYTHON_LIST, free_list);
}

static void free_tuple(void *tuple)
{
	/* There is one empty tuple, which outlives this call. */
	if (UNLIKELY(!MEMBER(size_t, tuple, PYTHON_LENGTH)))
		real_deallocator(PYTHON_TUPLE)(tuple);
	else
		deallocate(tuple, PYTHON_TUPLE, free_tuple);
}

static deallocator *const hooks[] = { free_dict, free_list, free_tuple };

void python_bypass_free_list(const python_layout *layout, python_container container, void *type)
{
	free_lists.minor = layout->minor;
	free_lists.extra_head = layout->extra_head;
	if (MEMBER(deallocator *, type, PYTHON_TYPE_DEALLOC) == hooks[container])
		return;
	free_lists.containers[container].type = type;
	memcpy(free_lists.containers[container].copy, type, layout->extra_head + PYTHON_TYPE_BYTES);
	__atomic_store_n(&MEMBER(deallocator *, type, PYTHON_TYPE_DEALLOC), hooks[container],
			 __ATOMIC_RELEASE);
}

void python_restore_free_lists(void)
{
	for (python_container container = 0; container < PYTHON_CONTAINER_COUNT; container++) {
		void *type = free_lists.containers[container].type;
		if (type && MEMBER(deallocator *, type, PYTHON_TYPE_DEALLOC) == hooks[container])
			__atomic_store_n(&MEMBER(deallocator *, type, PYTHON_TYPE_DEALLOC),
					 real_deallocator(container), __ATOMIC_RELEASE);
	}
}
