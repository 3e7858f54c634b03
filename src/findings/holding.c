#include "findings/holding.h"

#include "base/intern.h"
#include "ledger/holders.h"

#define TASK_TYPE "_asyncio.Task"

enum {
	/* This many objects on one path are a collection's elements, and fewer may be its parts. */
	MANY_OBJECTS = 8,
};

/* These say how data is kept, and not what it is. */
static bool is_plain_type(const char *type)
{
	static const char names[] =
		" [untyped] dict list tuple set frozenset str bytes int float cell function method"
		" builtin_function_or_method code frame traceback collections.deque"
		" collections.OrderedDict collections.defaultdict functools._lru_list_elem"
		" functools._lru_cache_wrapper Context _contextvars.Context hamt hamt_bitmap_node"
		" hamt_array_node weakref weakref.ReferenceType method_descriptor getset_descriptor"
		" member_descriptor wrapper_descriptor classmethod_descriptor ";
	static GRegex *of_rust;
	if (!of_rust)
		of_rust =
			g_regex_new("^(String|(Vec|VecDeque|Box|Arc|Rc|(Hash|BTree)(Map|Set))<.*)$",
				    G_REGEX_RAW, 0, NULL);
	g_autofree char *word = g_strconcat(" ", type, " ", NULL);
	return strstr(names, word) || g_str_has_prefix(type, "std::") ||
	       g_str_has_suffix(type, "[]") || g_regex_match(of_rust, type, 0, NULL);
}

static bool leads_to(const char *path, const char *longer)
{
	size_t length = strlen(path);
	return strncmp(path, longer, length) == 0 && strchr(".[ ", longer[length]);
}

static int64_t amount_under(const group *holder, const char *path)
{
	int64_t amount = 0;
	for (size_t i = 0; i < group_row_count(holder); i++)
		if (leads_to(path, group_row(holder, i)->name))
			amount += group_row(holder, i)->amount;
	return amount;
}

static int compare_lengths(const void *a, const void *b)
{
	return (int)strlen((*(group *const *)a)->name) - (int)strlen((*(group *const *)b)->name);
}

/* Returns the paths that have most of the holder's memory under them, the shortest first. */
static GPtrArray *find_trunk(const group *holder)
{
	enum {
		TRIED_PATHS = 4
	};
	GPtrArray *trunk = g_ptr_array_new();
	for (size_t i = 0; i < group_row_count(holder); i++) {
		const group *path = group_row(holder, i);
		bool leads_to_large = false;
		for (size_t k = 0; k < MIN(group_row_count(holder), TRIED_PATHS); k++)
			leads_to_large |= leads_to(path->name, group_row(holder, k)->name);
		if (leads_to_large && amount_under(holder, path->name) > holder->amount / 2)
			g_ptr_array_add(trunk, (void *)path);
	}
	g_ptr_array_sort(trunk, compare_lengths);
	return trunk;
}

static int64_t count_of(const group *row)
{
	return row ? row->amounts[VALUE_BLOCKS] : 0;
}

/*
 * Returns the type with the most objects on a path, of those that are not plain; or NULL if that is
 * rare there, and so says nothing of the rest.
 */
static const group *find_class(const group *path)
{
	const group *most = group_find(path, intern(TASK_TYPE));
	/* A task's coroutines and futures have its path. */
	if (count_of(most) >= MANY_OBJECTS)
		return most;
	for (size_t i = 0; i < group_row_count(path); i++)
		if (!is_plain_type(group_row(path, i)->name) &&
		    count_of(group_row(path, i)) > count_of(most))
			most = group_row(path, i);
	/* A few objects beside the one that has the memory are its helpers. */
	const group *largest = group_row(path, 0);
	if (count_of(most) < MANY_OBJECTS && !is_plain_type(largest->name) &&
	    largest->amount > path->amount / 2)
		most = largest;
	return count_of(most) * MANY_OBJECTS >= count_of(path) ? most : NULL;
}

static const char *find_also(const memory_ledger *ledger, const char *holder, const char *path)
{
	const char *steps = path[strlen(holder)] ? intern(path + strlen(holder)) : NULL;
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const entry_details *details = ledger_entry_at(ledger, i)->details;
		if (details->also && details->holder_word == holder && details->steps == steps)
			return details->also;
	}
	return NULL;
}

static holding_way find_way(const group *holder, const GPtrArray *trunk, const char *largest_path)
{
	for (size_t i = 0; i < trunk->len; i++) {
		const group *path = trunk->pdata[i];
		/* A cache's entries lie one step further, and its owner may hold much else. */
		if (group_find(path, intern("functools._lru_cache_wrapper")) &&
		    path->amount < holder->amount / 2)
			return HOLDS_IN_CACHE;
		if (count_of(group_find(path, intern(TASK_TYPE))) >= MANY_OBJECTS)
			return HOLDS_IN_TASKS;
	}
	return leads_to(holder->name, largest_path) && strstr(largest_path, ".__traceback__")
		       ? HOLDS_IN_TRACEBACKS
		       : HOLDS_PLAINLY;
}

/*
 * Returns the place on the trunk where the objects begin that the memory is known by. If many
 * objects lead to far fewer that have most of it, those are shared or stand out, and only they
 * count.
 */
static size_t skip_to_few(const GPtrArray *trunk, holding *held)
{
	size_t first = 0;
	for (size_t i = 1; i < trunk->len; i++) {
		const group *before = trunk->pdata[i - 1], *path = trunk->pdata[i];
		/* A native holder has objects of all sorts side by side, which share nothing. */
		if (before->name == held->holder)
			continue;
		if (count_of(before) >= MANY_OBJECTS && count_of(path) > 0 &&
		    count_of(find_class(path) ?: group_row(path, 0)) * MANY_OBJECTS <=
			    count_of(find_class(before) ?: group_row(before, 0))) {
			held->shared_by = before->name;
			first = i;
		}
	}
	return first;
}

/* The outermost class that has many objects, or else the outermost that has several. */
static size_t find_elements(const GPtrArray *trunk, size_t first)
{
	for (int64_t least = MANY_OBJECTS; least > 1; least = least > 2 ? 2 : 0)
		for (size_t i = first; i < trunk->len; i++)
			if (count_of(find_class(trunk->pdata[i])) >= least)
				return i;
	return trunk->len;
}

type_traits holding_find_traits(const memory_ledger *ledger, const char *type)
{
	for (size_t i = 0; type && i < ledger->entries->len; i++)
		if (ledger_entry_at(ledger, i)->details->type == type)
			return ledger_entry_at(ledger, i)->details->traits;
	return (type_traits){ 0 };
}

/* Returns the cycle whose types have the most lost bytes, or NULL. */
static const char *find_cycle(const dump *loaded)
{
	const dump_remark *largest = NULL;
	for (size_t i = 0; i < loaded->remarks->len; i++) {
		const dump_remark *remark = &g_array_index(loaded->remarks, dump_remark, i);
		if (g_str_equal(remark->word, REMARK_CYCLE) &&
		    remark->size_bytes > (largest ? largest->size_bytes : 0))
			largest = remark;
	}
	return largest ? intern(largest->text) : NULL;
}

holding holding_describe(const memory_ledger *ledger, const group *row)
{
	const group *path = group_row(row, 0), *type = group_row(path, 0);
	holding held = { row->name, row->amount, .largest_type = type->name,
			 .largest_path = path->name, .largest_amount = type->amount };
	/* A program in C may use such a variable itself, as it may libuv's loop. */
	held.runtime = runtime_of_root(row->name);
	if (held.runtime != ledger_runtime(ledger))
		held.runtime = NULL;
	g_autoptr(GPtrArray) trunk = find_trunk(row);
	held.way = find_way(row, trunk, path->name);
	size_t first = skip_to_few(trunk, &held), place = find_elements(trunk, first);
	if (place < trunk->len) {
		path = trunk->pdata[place];
		/* Objects of all sorts lie side by side there, and none holds the others. */
		type = g_str_equal(path->name, HOLDER_UNDETERMINED) ? group_row(path, 0)
								    : find_class(path);
	} else {
		/* The first container with most of the memory says more than what is in it. */
		for (place = first; place + 1 < trunk->len &&
				    count_of(group_row(trunk->pdata[place], 0)) < MANY_OBJECTS;)
			place++;
	}
	/*
	 * Lost objects of all sorts lie side by side, and only Python's have their buffers with
	 * them.
	 */
	bool is_mixed = g_str_equal(row->name, HOLDER_LOST) &&
			holding_find_traits(ledger, type->name).language != LANGUAGE_PYTHON;
	for (size_t i = group_row_count(path); is_mixed && i-- > 0;)
		if (!is_plain_type(group_row(path, i)->name))
			type = group_row(path, i);
	held.type = type->name == intern(TYPE_UNTYPED) ? NULL : type->name;
	held.traits = holding_find_traits(ledger, held.type);
	if (g_str_equal(row->name, HOLDER_LOST))
		held.cycle = find_cycle(ledger->dump);
	held.path = path->name;
	held.count = count_of(type);
	held.type_amount = is_mixed ? type->amount : amount_under(row, path->name);
	/* A second name for a container is no second holder: emptying it frees the elements. */
	for (size_t i = held.shared_by ? first : place; i < trunk->len && !held.also; i++)
		held.also = find_also(ledger, row->name, ((const group *)trunk->pdata[i])->name);
	return held;
}

const char *holding_name_path(const char *path)
{
	const char *variable = *path == '[' ? strstr(path, "] ") : NULL;
	return name_briefly(variable ? variable + strlen("] ") : path);
}

static bool is_function(const holding *held)
{
	return g_str_has_suffix(held->holder, "()");
}

char *holding_phrase(const holding *held)
{
	const char *holder = name_briefly(held->holder);
	const char *noun = held->traits.sort == TYPE_OF_NODES ? " nodes" : " objects";
	bool is_most = held->type_amount > held->amount / 5 * 4;
	g_autofree char *what =
		held->type ? g_strconcat(is_most ? "" : "objects such as ",
					 name_briefly(held->type), is_most ? noun : "", NULL)
			   : g_strdup("blocks");
	if (held->runtime)
		return g_strconcat(what, " that the runtime keeps, probably for ",
				   held->runtime->language, " objects", NULL);
	if (g_str_equal(holder, HOLDER_UNREACHABLE))
		return g_strconcat(what, " in reference cycles that nothing refers to", NULL);
	if (g_str_equal(holder, HOLDER_LOST))
		return g_strconcat(what, " to which nothing points any more", NULL);
	if (g_str_equal(holder, HOLDER_UNDETERMINED))
		return g_strconcat(what, " whose holder could not be determined", NULL);
	if (g_str_equal(holder, HOLDER_COUNTED))
		return g_strconcat(what, " that only their reference counts keep alive", NULL);
	return g_strconcat(what, ", held by ",
			   !is_function(held)            ? ""
			   : held->way == HOLDS_IN_TASKS ? "tasks that wait in "
							 : "the running function ",
			   holder, NULL);
}

static void describe_paths(const holding *held, finding *found)
{
	if (!held->type || held->count < 1)
		return;
	if (held->count == 1 && held->path == held->holder)
		return;
	g_string_append_printf(found->text, " There %s %s%s", held->count == 1 ? "is" : "are",
			       size_format_count(held->count, false).text,
			       found->topic == TOPIC_GROWS ? " more" : "");
	if (held->path != held->holder && held->holder != intern(HOLDER_UNREACHABLE))
		g_string_append_printf(found->text, " at %s", holding_name_path(held->path));
	if (held->largest_path != held->path && leads_to(held->path, held->largest_path) &&
	    held->largest_amount > held->amount / 4)
		g_string_append_printf(found->text, ", with %s of %s in %s",
				       size_format(held->largest_amount).text,
				       name_briefly(held->largest_type),
				       name_briefly(held->largest_path + strlen(held->path)));
	g_string_append_c(found->text, '.');
}

static const char *way_to_free(const holding *held, bool is_collector_off)
{
	if (g_str_equal(held->holder, HOLDER_UNREACHABLE))
		return is_collector_off
			       ? "Only Python's collector frees cycles, and it is off. Call gc.enable(), or gc.collect() now and then, or break the cycles with weakref."
			       : "Python frees them at its next full collection, unless gc.freeze() has exempted them. To free them sooner, call gc.collect(), or break the cycles with weakref.";
	if (held->runtime)
		return held->runtime->advice_on_owners;
	if (held->cycle)
		return "Make one pointer of the cycle a std::weak_ptr, or reset it when the objects are done with.";
	if (g_str_equal(held->holder, HOLDER_LOST))
		return held->traits.language == LANGUAGE_PYTHON
			       ? "Look for a missing Py_DECREF in an extension module."
			       : "Free them where the last pointer is dropped.";
	if (g_str_equal(held->holder, HOLDER_COUNTED))
		return "Look for a missing Py_DECREF in an extension module, or for one that keeps them in memory of its own.";
	if (held->shared_by || g_str_equal(held->holder, HOLDER_UNDETERMINED))
		return NULL;
	switch (held->way) {
	case HOLDS_IN_CACHE:
		return "Give the lru_cache a lower maxsize. On a method, it also keeps each instance that it was called on.";
	case HOLDS_IN_TRACEBACKS:
		return "An exception keeps the variables of every function that it passed through. Keep its text instead, or set its __traceback__ to None.";
	case HOLDS_IN_TASKS:
		return "A task keeps its variables until it ends. Cancel those that are no longer needed, or give them a timeout.";
	default:
		if (is_function(held))
			return "Its variables last until it returns, so drop what it no longer needs, or work in batches.";
		return held->holder[0] == '[' || held->also || held->count < MANY_OBJECTS
			       ? NULL
			       : "If they need not all be kept, remove each when it is done with, or put a bound on their number.";
	}
}

void holding_explain(const holding *held, finding *found, bool is_collector_off)
{
	found->holder = held->holder;
	found->type = held->type;
	found->path = held->path;
	describe_paths(held, found);
	if (held->cycle)
		g_string_append_printf(found->text, " A cycle of std::shared_ptr keeps them: %s.",
				       held->cycle);
	if (held->shared_by)
		g_string_append_printf(
			found->text,
			" The many objects at %s may share that memory, which then stays until the last of them is gone.",
			holding_name_path(held->shared_by));
	if (held->also)
		g_string_append_printf(
			found->text,
			" %s refers to them too, so they are freed only once both let go.",
			name_briefly(held->also));
	const char *advice = way_to_free(held, is_collector_off);
	if (advice)
		g_ptr_array_insert(found->next, 0, g_strdup(advice));
}
