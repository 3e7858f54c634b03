#include "runtime/core/labels.h"

#include "capture/sys/arena.h"
#include "runtime/core/lock.h"

#include <string.h>

typedef struct {
	uint32_t number;
	uint32_t next; /* With the same hash. */
	uint32_t kept_bytes;
	char text[];
} label_entry;

static struct {
	label_entry **_Atomic entries; /* There are LABEL_LIMIT + 2, once there is one. */
	_Atomic uint32_t heads[4096];  /* The chains of a hash table. */
	_Atomic uint32_t last;
} labels;

/* GCC reads an atomic pointer with a plain load when it is indexed, so the load is spelled out. */
static label_entry *entry_of(uint32_t label)
{
	return LOAD(labels.entries)[label];
}

const char *label_text(uint32_t label)
{
	return label ? entry_of(label)->text : "";
}

uint32_t labels_last(void)
{
	return LOAD(labels.last);
}

size_t label_kept_bytes(const char *name)
{
	size_t length = strnlen(name, LABEL_BYTES_LIMIT);
	for (int back = 0; back < 3 && (name[length] & 0xc0) == 0x80; back++)
		length--;
	return length;
}

static uint32_t find(_Atomic uint32_t *head, const char *name, size_t kept_bytes)
{
	uint32_t number = LOAD(*head);
	while (number && (entry_of(number)->kept_bytes != kept_bytes ||
			  memcmp(entry_of(number)->text, name, kept_bytes) != 0))
		number = entry_of(number)->next;
	return number;
}

static uint32_t add(_Atomic uint32_t *head, const char *name, size_t kept_bytes)
{
	if (!labels.entries)
		labels.entries = arena_take_lasting((LABEL_LIMIT + 2) * sizeof(void *));
	if (!labels.entries)
		return 0;
	label_entry *added = arena_take_lasting(sizeof(label_entry) + kept_bytes + sizeof("..."));
	if (!added)
		return 0;
	*added = (label_entry){ LOAD(labels.last) + 1, LOAD(*head), kept_bytes };
	memcpy(added->text, name, kept_bytes);
	if (name[kept_bytes])
		memcpy(added->text + kept_bytes, "...", sizeof("..."));
	LOAD(labels.entries)[added->number] = added;
	STORE(labels.last, added->number);
	STORE(*head, added->number);
	return added->number;
}

static uint32_t intern(const char *name, uint32_t limit)
{
	size_t kept_bytes = label_kept_bytes(name);
	uint32_t hash = text_hash(name, kept_bytes);
	_Atomic uint32_t *head = &labels.heads[hash % COUNT_OF(labels.heads)];
	uint32_t found = find(head, name, kept_bytes);
	if (found || LOAD(labels.last) >= limit)
		return found;

	LOCKED(LOCK_LABELS);
	found = find(head, name, kept_bytes);
	return found || LOAD(labels.last) >= limit ? found : add(head, name, kept_bytes);
}

uint32_t label_of(const char *name)
{
	return intern(name && *name ? name : "[unnamed]", LABEL_LIMIT)
		       ?: intern("[others]", LABEL_LIMIT + 1);
}
