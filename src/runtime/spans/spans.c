#include "runtime/spans/spans.h"

#include "runtime/core/process.h"
#include "runtime/core/slab.h"
#include "runtime/core/table.h"
#include "runtime/spans/contexts.h"
#include "runtime/spans/events.h"
#include "runtime/spans/tasks.h"
#include "runtime/track/rss_samples.h"

enum {
	SPARE_LIMIT = 64
};

static slab open_spans;
TABLE_ROOT(open_spans);

static open_span *take_span(thread_spans *spans)
{
	open_span *span = spans->spare;
	if (UNLIKELY(!span))
		return slab_take(&open_spans, sizeof(*span));
	spans->spare = span->outer;
	spans->spare_count--;
	return span;
}

/* A task's span may end on another thread than it began on, so a thread keeps only so many. */
static void give_span(thread_spans *spans, open_span *span)
{
	if (UNLIKELY(spans->spare_count == SPARE_LIMIT)) {
		slab_give(&open_spans, span);
		return;
	}
	span->outer = spans->spare;
	spans->spare = span;
	spans->spare_count++;
}

static void raise_high(span_scope *scope, int64_t net_bytes)
{
	int64_t *high_bytes = scope->innermost ? &scope->innermost->high_bytes : &scope->high_bytes;
	if (net_bytes > *high_bytes)
		*high_bytes = net_bytes;
}

void spans_note_high(thread_state *state)
{
	int64_t high_bytes = heap_counters_take_high(&state->counters);
	raise_high(&state->spans.own, high_bytes);
	for (span_scope *task = state->spans.task; task; task = task->outer)
		raise_high(task, task->net_bytes + high_bytes);
}

void span_begin(thread_state *state, const char *name)
{
	thread_spans *spans = &state->spans;
	span_scope *scope = current_scope(spans);
	uint32_t context = scope->unkept || scope->depth == CONTEXT_DEPTH_LIMIT
				   ? 0
				   : context_of(spans->context, name, false);
	open_span *span = context ? take_span(spans) : NULL;
	if (UNLIKELY(!span)) {
		scope->unkept++;
		return;
	}
	spans_note_high(state);
	int64_t net_bytes = scope->net_bytes + heap_counters_net_bytes(&state->counters);
	*span = (open_span){ scope->innermost,
			     context,
			     { process_age(), scope->waiting, LOAD(rss_samples.last), net_bytes },
			     net_bytes };
	scope->innermost = span;
	scope->depth++;
	spans->context = context;
	rss_samples_tick(span->begun.time);
}

void span_count(uint32_t context, const span_mark *begun, const span_scope *scope, uint64_t now,
		int64_t net_bytes, int64_t high_bytes)
{
	/* What began in the parent is, in a forked child, as old as the child. */
	span_outcome outcome = { now - (begun->time <= now ? begun->time : 0),
				 scope->waiting - begun->waiting, net_bytes - begun->net_bytes,
				 rss_samples_highest_after(begun->rss_sample),
				 (uint64_t)(high_bytes - begun->net_bytes) };
	context_count(context, &outcome);
}

static void end_innermost(thread_spans *spans, span_scope *scope, uint64_t now, int64_t net_bytes)
{
	open_span *span = scope->innermost;
	span_count(span->context, &span->begun, scope, now, net_bytes, span->high_bytes);
	scope->innermost = span->outer;
	raise_high(scope, span->high_bytes);
	scope->depth--;
	give_span(spans, span);
}

static void end_running_span(thread_state *state)
{
	span_scope *scope = current_scope(&state->spans);
	uint64_t now = process_age();
	rss_samples_tick(now);
	events_add_slice(LOAD(state->tid), larger(scope->innermost->begun.time, scope->entered),
			 now, scope->innermost->context);
	spans_note_high(state);
	end_innermost(&state->spans, scope, now,
		      scope->net_bytes + heap_counters_net_bytes(&state->counters));
	state->spans.context = scope_context(scope);
}

void span_end(thread_state *state)
{
	span_scope *scope = current_scope(&state->spans);
	if (UNLIKELY(scope->unkept))
		scope->unkept--;
	else if (LIKELY(scope->innermost))
		end_running_span(state);
}

void spans_end_all(thread_spans *spans, span_scope *scope, uint64_t now)
{
	while (scope->innermost)
		end_innermost(spans, scope, now, scope->net_bytes);
}

void spans_end_thread(thread_state *state)
{
	tasks_leave_all(state);
	while (state->spans.own.innermost)
		end_running_span(state);
	state->spans.own.unkept = 0;
}

__attribute__((cold)) void spans_end_with_process(void)
{
	if (!this_thread.state || this_thread.locks_held)
		return;
	ENTERED(state);
	if (state)
		spans_end_thread(state);
}

void spans_after_fork(void)
{
	contexts_reset();
	events_after_fork();
	rss_samples_after_fork();
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		if (state != this_thread.state)
			state->spans = (thread_spans){ 0 };
		for (open_span *span = current_scope(&state->spans)->innermost; span;
		     span = span->outer)
			span->begun.time = 0;
		current_scope(&state->spans)->entered = 0;
	}
}
