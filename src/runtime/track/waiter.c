#include "runtime/track/waiter.h"

#include "capture/write/dump_text.h"
#include "runtime/track/recorder.h"
#include "runtime/track/thread.h"
#include "runtime/unwind/modules.h"

#include <string.h>

enum {
	CALLER_LIMIT = 16,
	CALL_COUNT = 256,
	/* A stack with more frames of one sort than this is not joined to another. */
	COPIED_DEPTH_LIMIT = 500,
};

/* A thread that has called an extension which released the GIL. */
typedef struct {
	const thread_state *state;
	pid_t tid;
	waiter call;       /* The one that it is in, if any. */
	uint64_t packages; /* The package_bit() of each that it has called. */
} script_caller;

/*
 * The GIL guards these. Interpreters that have a GIL each may race, which can only give a wrong
 * waiter, since every value is safe to use.
 */
static struct {
	struct {
		uint64_t key;
		waiter call;
	} calls[CALL_COUNT];
	struct {
		script_caller callers[CALLER_LIMIT];
		bool has_too_many;
	} per_process;
} waiters;
TABLE_ROOT(waiters);

_Atomic uint64_t waiter_bits;
TABLE_ROOT(waiter_bits);

static const char *path_at(uint64_t address)
{
	for (const module *known = modules_oldest(); known; known = LOAD(known->newer))
		if (address - known->alias - known->start < known->end - known->start)
			return known->path;
	return NULL;
}

static uint64_t package_bit(waiter call)
{
	return UINT64_C(1) << call.package % 64;
}

bool waiter_is_served_by(waiter waiting, uint32_t bucket)
{
	const extension_rules *rules = waiter_rules();
	bool has_extension = false;
	uint32_t node = bucket_exists(bucket) ? LOAD(bucket_at(bucket)->node) : NODE_ROOT;
	for (; node > NODE_ROOT; node = node_at(node)->parent) {
		const char *path = path_at(node_at(node)->address);
		if (path && rules->package_of(path) == waiting.package)
			return true;
		has_extension |= path && rules->is_extension(path);
	}
	return !has_extension;
}

uint32_t waiter_served_by(thread_state *state)
{
	waiter waiting = waiter_now();
	if (waiting.node && state->waiter.package != waiting.package) {
		state->waiter.serves_package = waiter_is_served_by(waiting, state->creator);
		state->waiter.package = waiting.package;
	}
	return state->waiter.serves_package ? waiting.node : 0;
}

typedef enum {
	FRAMES_NATIVE,
	FRAMES_THREAD_NAME,
	FRAMES_SCRIPT, /* With [waiting]. */
} frame_sort;

static frame_sort sort_of(uint64_t address)
{
	if (address >= MADE_UP_FRAME(MADE_UP_SCRIPTS) || address == MADE_UP_FRAME(MADE_UP_WAITING))
		return FRAMES_SCRIPT;
	return address >= MADE_UP_FRAME(MADE_UP_THREADS) ? FRAMES_THREAD_NAME : FRAMES_NATIVE;
}

/* Returns the node for a stack's frames of one sort, under parent; or NODE_CUT. */
static uint32_t copy_frames(uint32_t parent, uint32_t node, frame_sort sort)
{
	uint32_t copied[COPIED_DEPTH_LIMIT];
	size_t count = 0;
	for (; node > NODE_ROOT; node = node_at(node)->parent) {
		if (sort_of(node_at(node)->address) != sort)
			continue;
		if (count == COPIED_DEPTH_LIMIT)
			return NODE_CUT;
		copied[count++] = node;
	}
	while (count && parent != NODE_CUT)
		parent = node_child_of_short(parent, node_at(copied[--count])->address);
	return parent;
}

uint32_t waiter_put_outside(uint32_t waiter_node, uint32_t node)
{
	uint32_t joined = copy_frames(NODE_ROOT, node, FRAMES_THREAD_NAME);
	joined = copy_frames(copy_frames(joined, waiter_node, FRAMES_SCRIPT), node, FRAMES_NATIVE);
	return joined == NODE_CUT ? node : joined;
}

/* A call whose stack cannot be kept has NODE_CUT, so that it still counts as a rival. */
static waiter describe_call(thread_state *state, const call_site *caller)
{
	uint64_t alias = modules_locate(caller->pc).alias;
	const char *path = path_at(caller->pc + alias);
	if (!path || waiter_rules()->starts_no_work(path))
		return (waiter){ .bits = 0 };
	uint32_t bucket = thread_bucket(state, caller, (bucket_tag){ 0 });
	uint32_t whole = bucket ? LOAD(bucket_at(bucket)->node) : NODE_ROOT;
	uint32_t name = copy_frames(NODE_ROOT, whole, FRAMES_THREAD_NAME);
	uint32_t scripts = copy_frames(name, whole, FRAMES_SCRIPT);
	return (waiter){ { scripts == name || scripts == NODE_CUT
				   ? NODE_CUT
				   : node_child_of_short(scripts, MADE_UP_FRAME(MADE_UP_WAITING)),
			   waiter_rules()->package_of(path) } };
}

static bool is_alive(const script_caller *caller)
{
	const thread_state *state = __atomic_load_n(&caller->state, __ATOMIC_RELAXED);
	return state && LOAD(state->tid) == caller->tid;
}

/*
 * Another thread is a rival while it is in such a call, or if it has ever called the same package.
 */
static void publish(void)
{
	const script_caller *all = waiters.per_process.callers;
	waiter found = { .bits = 0 };
	uint64_t rivals = waiters.per_process.has_too_many ? UINT64_MAX : 0;
	for (const script_caller *caller = all; caller < all + CALLER_LIMIT && caller->state;
	     caller++) {
		if (!is_alive(caller))
			continue;
		if (!caller->call.node)
			rivals |= caller->packages;
		else if (found.node)
			rivals = UINT64_MAX;
		else
			found = caller->call;
	}
	STORE(waiter_bits, rivals & package_bit(found) || found.node == NODE_CUT ? 0 : found.bits);
}

/* Returns NULL if the thread has no place. */
static script_caller *find_caller(const thread_state *state)
{
	script_caller *own = &waiters.per_process.callers[state->waiter.place];
	return own->state == state && is_alive(own) ? own : NULL;
}

/* Returns NULL if there is no room. */
static script_caller *add_caller(thread_state *state)
{
	for (state->waiter.place = 0; state->waiter.place < CALLER_LIMIT; state->waiter.place++) {
		script_caller *spare = &waiters.per_process.callers[state->waiter.place];
		if (!is_alive(spare)) {
			*spare = (script_caller){ state, .tid = LOAD(state->tid) };
			return spare;
		}
	}
	state->waiter.place = 0;
	waiters.per_process.has_too_many = true;
	return NULL;
}

void waiter_begin(const call_site *caller)
{
	if (LOAD(recorder.mode) == RECORDING_OFF || !waiter_rules() || settings.checks_stacks)
		return;
	ENTERED(state);
	if (!state || !thread_renew_stack_if_stale(state))
		return;
	uint64_t key = scripts_walk(&state->scripts, interpreter_in_use(), &state->caches->unwinder,
				    caller, WALK_SOME_CALL);
	if (!key)
		return;
	key = key_mix(key + (uintptr_t)state, caller->pc);
	__auto_type known = &waiters.calls[key % CALL_COUNT];
	if (known->key != key) {
		known->call = describe_call(state, caller);
		known->key = key;
	}
	waiter call = known->call;
	if (!call.node)
		return;
	script_caller *own = find_caller(state) ?: add_caller(state);
	if (own) {
		own->call = call;
		own->packages |= package_bit(call);
	}
	publish();
}

void waiter_end(void)
{
	script_caller *own = this_thread.state ? find_caller(this_thread.state) : NULL;
	if (!own || !own->call.node)
		return;
	own->call = (waiter){ .bits = 0 };
	/* Another thread's call may now be the only one. */
	STORE(waiter_bits, 0);
	if (waiters.per_process.callers[1].state) {
		ENTERED(state);
		if (state)
			publish();
	}
}

void waiter_forget(void)
{
	/* The first test spares a page that a program without waiters never touches. */
	if (!waiter_rules())
		return;
	RESET(waiters.per_process);
	STORE(waiter_bits, 0);
}
