/* A stack's frames, under the table or on a page of their own, and the pages of text. */
#include "query/amount.h"
#include "report/top/draw.h"
#include "report/top/keys.h"

enum {
	KEYS_WIDTH = 16,
};

static char *describe_place(const tree_frame *frame)
{
	if (frame->source && frame->line)
		return g_strdup_printf("%s:%u", frame->source, frame->line);
	/* An unnamed function is called after its module already. */
	bool has_module = frame->module && !g_str_has_prefix(frame->name, frame->module);
	return g_strdup(frame->source ? frame->source : has_module ? frame->module : "");
}

static void draw_frames(const GArray *frames, int first, screen_lines place)
{
	int count = MIN((int)frames->len - first, place.count), name_width = 0;
	for (int i = first; i < first + count; i++)
		name_width = MAX(name_width,
				 canvas_width(g_array_index(frames, scope_frame, i).frame.name));
	name_width = MIN(name_width, 3 * COLS / 5);
	for (int i = first; i < first + count; i++) {
		const scope_frame *shown = &g_array_index(frames, scope_frame, i);
		text_style style = shown->is_caller    ? STYLE_STRONG
				   : shown->is_wrapper ? STYLE_FAINT
						       : STYLE_PLAIN;
		int line = place.first + i - first;
		g_autofree char *where = describe_place(&shown->frame);
		canvas_put_name(&(text_pen){ line, 2, 2 + name_width }, style, shown->frame.name);
		canvas_put_name(&(text_pen){ line, 4 + name_width, COLS },
				shown->is_caller ? STYLE_STRONG : STYLE_FAINT, where);
	}
}

/* Of a row that moves, the stacks of the caller that moves it are the ones of interest. */
static const group *choose_stack(const group *stacks, const code_site *caller)
{
	for (size_t i = 0; caller && i < group_row_count(stacks); i++)
		if (group_row(stacks, i)->caller == caller)
			return group_row(stacks, i);
	return group_row(stacks, 0);
}

/* Leaves out the wrappers, and as many frames as it takes to show the user's own. */
static void shorten(GArray *frames, int room)
{
	g_array_remove_range(frames, 0, scope_find_owner(frames));
	size_t caller = scope_find_caller(frames), kept = (room - 1) / 3;
	if ((int)caller + 1 < room || caller <= kept)
		return;
	if (kept == 0) {
		g_array_remove_range(frames, 0, caller);
		return;
	}
	g_array_remove_range(frames, kept, caller - kept - 1);
	g_array_index(frames, scope_frame, kept) =
		(scope_frame){ .frame.name = "...", .is_wrapper = true };
}

void draw_stack_pane(const top_view *view, screen_lines place)
{
	live_session *session = view->session;
	const live_row *row = view_selected(view);
	if (!row)
		return;
	mvhline(place.first, 0, ACS_HLINE, COLS);
	text_pen pen = { place.first, 1, COLS - 1 };
	g_autofree char *position =
		g_strdup_printf(" %d of %u ", view_selected_row(view) + 1, session->rows->len);
	canvas_put_right(&pen, STYLE_FAINT, position);

	const char *name = row->sum->name;
	if (!scope_shows_stacks(&session->scope)) {
		const group *stacks = session_stacks_of(session, name);
		const group *chosen = choose_stack(stacks, row->caller);
		name = chosen->name;
		if (group_row_count(stacks) > 1)
			canvas_printf(&pen, STYLE_PLAIN, " One of its %zu stacks, with %s ",
				      group_row_count(stacks),
				      amount_format(session->value, chosen->amount, false).text);
		else
			canvas_put(&pen, STYLE_PLAIN, " Its only stack ");
	}
	g_autoptr(GArray) frames = scope_stack_frames(&session->scope, name);
	shorten(frames, place.count - 1);
	draw_frames(frames, 0, (screen_lines){ place.first + 1, place.count - 1 });
}

/* Draws a page's heading, and returns the place for its lines, which it keeps scrolled in range. */
static screen_lines start_page(top_view *view, screen_lines place, const char *heading,
			       int line_count)
{
	screen_lines rest = { place.first + 1, MAX(place.count - 1, 0) };
	view->visible_lines = rest.count;
	view->first_line = CLAMP(view->first_line, 0, MAX(line_count - rest.count, 0));
	rest.count = MIN(rest.count, line_count);
	text_pen pen = canvas_line(place.first);
	canvas_fill(pen, STYLE_BAR);
	g_autofree char *position = g_strdup_printf("%d to %d of %d", view->first_line + 1,
						    view->first_line + rest.count, line_count);
	if (rest.count < line_count)
		canvas_put_right(&pen, STYLE_BAR, position);
	canvas_put(&pen, STYLE_BAR, heading);
	return rest;
}

static void draw_stack_page(top_view *view, screen_lines place)
{
	live_session *session = view->session;
	const char *name = scope_shown(&session->scope)->selected;
	const group *sum = group_find(session->root, name);
	g_autoptr(GArray) frames = scope_stack_frames(&session->scope, name);
	g_autofree char *heading =
		g_strdup_printf("A stack with %s %s, innermost frame first",
				amount_format(session->value, sum ? sum->amount : 0, false).text,
				value_name(session->value));
	screen_lines rest = start_page(view, place, heading, (int)frames->len);
	draw_frames(frames, view->first_line, rest);
}

void draw_page(top_view *view, screen_lines place)
{
	if (view->page == PAGE_STACK) {
		draw_stack_page(view, place);
		return;
	}
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *notes = view->page == PAGE_NOTES ? session_all_notes(view->session) : NULL;
	for (size_t i = 0; notes && i < notes->len; i++) {
		g_ptr_array_add(lines, g_strdup(""));
		canvas_wrap(lines, notes->pdata[i], COLS);
	}
	for (const key_help *key = keys_help; view->page == PAGE_HELP && key->keys; key++)
		g_ptr_array_add(lines,
				g_strdup_printf("%-*s%s", KEYS_WIDTH, key->keys, key->meaning));

	const char *heading = !notes           ? "Keys; dmprof-top(1) has more"
			      : notes->len > 0 ? "Warnings and findings"
					       : "There are no warnings or findings";
	screen_lines rest = start_page(view, place, heading, (int)lines->len);
	for (int i = 0; i < rest.count; i++)
		canvas_put(&(text_pen){ rest.first + i, 0, COLS }, STYLE_PLAIN,
			   lines->pdata[view->first_line + i]);
}
