#include "report/top/keys.h"

#include "base/error.h"
#include "report/top/draw.h"

enum {
	ESCAPE = 27,
	DELETE = 127,
	CONTROL_L = 12,
	/* More steps than any list has lines. */
	ALL_THE_WAY = 1 << 28,
};

const key_help keys_help[] = {
	{ "Up Down j k", "Move the cursor; also PgUp, PgDn, Home and End" },
	{ "Enter Right l", "Open the row, down to its stacks and their frames" },
	{ "Esc Left h", "Go back" },
	{ "s", "Sort by size, by rate or by name" },
	{ "r", "Reverse the order" },
	{ "d", "Choose the dimension of the rows" },
	{ "v", "Choose the value that is added up" },
	{ "p", "Choose the process" },
	{ "a", "Show all processes as one" },
	{ "Space", "Stay at this dump, or go back to the newest" },
	{ "< >", "Go to the dump before or after" },
	{ "m", "Go to the peak" },
	{ "n", "Have the process take a dump now" },
	{ "w", "Show all warnings and findings" },
	{ "?", "Show this list" },
	{ "q", "Quit" },
	{ NULL, NULL },
};

/* Returns by how many lines a key moves, or 0. */
static int steps_of(const top_view *view, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -MAX(view->visible_lines, 1);
	case KEY_NPAGE:
		return MAX(view->visible_lines, 1);
	case KEY_HOME:
		return -ALL_THE_WAY;
	case KEY_END:
		return ALL_THE_WAY;
	default:
		return 0;
	}
}

static bool is_forward(int key)
{
	return key == '\r' || key == '\n' || key == KEY_ENTER || key == KEY_RIGHT || key == 'l';
}

static bool is_back(int key)
{
	return key == ESCAPE || key == DELETE || key == '\b' || key == KEY_BACKSPACE ||
	       key == KEY_LEFT || key == 'h';
}

static void handle_in_menu(top_view *view, int key, GError **error)
{
	if (key > ' ' && key < DELETE && key != 'q') {
		menu_find(view->menu, key);
		return;
	}
	menu_move(view->menu, steps_of(view, key));
	if (is_forward(key)) {
		draw_busy("reading");
		menu_apply(view->menu, view->session, error);
	}
	if (is_forward(key) || is_back(key) || key == 'q')
		g_clear_pointer(&view->menu, menu_free);
}

static void move_cursor(top_view *view, int steps)
{
	if (view->page != PAGE_TABLE) {
		view->first_line = CLAMP(view->first_line + steps, 0, ALL_THE_WAY);
	} else if (view_selected(view)) {
		const GArray *rows = view->session->rows;
		int index = CLAMP(view_selected_row(view) + steps, 0, (int)rows->len - 1);
		scope_shown(&view->session->scope)->selected =
			g_array_index(rows, live_row, index).sum->name;
	}
}

static void turn_to(top_view *view, view_page page)
{
	view->page = view->page == page ? PAGE_TABLE : page;
	view->first_line = 0;
}

static void open_row(top_view *view)
{
	live_session *session = view->session;
	const live_row *row = view_selected(view);
	if (!row || view->page != PAGE_TABLE)
		return;
	if (scope_shows_stacks(&session->scope)) {
		scope_shown(&session->scope)->selected = row->sum->name;
		turn_to(view, PAGE_STACK);
		return;
	}
	scope_open(&session->scope, row->sum->name, &session->options->levels);
	session_regroup(session);
}

static void go_back(top_view *view)
{
	if (view->page != PAGE_TABLE) {
		view->page = PAGE_TABLE;
	} else if (view->session->scope.depth > 0) {
		view->session->scope.depth--;
		session_regroup(view->session);
	}
}

static void sort(live_session *session, row_order order, bool is_reversed)
{
	session->order = order;
	session->is_reversed = is_reversed;
	scope_shown(&session->scope)->selected = NULL;
	session_sort(session);
}

static void take_dump(const live_session *session, const run *files, GError **error)
{
	const process *found = files->choice.process;
	if (files->choice.service)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "choose one process first, with p");
	else if (found->status.ending != ENDING_RUNNING ||
		 !status_is_in_process_table(&found->status))
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s is not being recorded under that pid on this machine",
			    found->label);
	else
		session->options->take_dump((pid_t)found->pid, error);
}

static size_t find_peak(const run *files)
{
	unsigned index = files->chosen;
	g_ptr_array_find(files->dumps, process_peak(files->choice.process), &index);
	return index;
}

static void handle_for_run(live_session *session, int key, GError **error)
{
	const run *files = profile_run(session->profile);
	if (key == ' ') {
		session_pin(session, session->is_pinned ? SIZE_MAX : session->shown);
	} else if (key == '<' || key == ',') {
		session_pin(session, MAX(session->shown, 1) - 1);
	} else if (key == '>' || key == '.') {
		session_pin(session,
			    session->shown + 1 < files->dumps->len ? session->shown + 1 : SIZE_MAX);
	} else if (key == 'm') {
		session_pin(session, find_peak(files));
	} else if (key == 'n') {
		draw_busy("taking a dump");
		take_dump(session, files, error);
	}
}

static void handle(top_view *view, int key, GError **error)
{
	live_session *session = view->session;
	if (steps_of(view, key)) {
		move_cursor(view, steps_of(view, key));
	} else if (is_forward(key)) {
		open_row(view);
	} else if (is_back(key)) {
		go_back(view);
	} else if (key == 's') {
		sort(session, (session->order + 1) % ORDER_COUNT, false);
	} else if (key == 'r') {
		sort(session, session->order, !session->is_reversed);
	} else if (key == 'd' || key == 'v' || key == 'p') {
		view->page = PAGE_TABLE;
		view->menu = key == 'd'   ? menu_of_dimensions(session)
			     : key == 'v' ? menu_of_values(session)
					  : menu_of_processes(session);
	} else if (key == 'a') {
		view->page = PAGE_TABLE;
		draw_busy("reading");
		session_set_process(session, SERVICE_LABEL, error);
	} else if (key == 'w') {
		turn_to(view, PAGE_NOTES);
	} else if (key == '?' || key == KEY_F(1)) {
		turn_to(view, PAGE_HELP);
	} else if (session->profile) {
		handle_for_run(session, key, error);
	}
}

bool keys_handle(top_view *view, int key)
{
	if (key == KEY_RESIZE || key == CONTROL_L) {
		clearok(curscr, TRUE);
		return true;
	}
	g_clear_pointer(&view->message, g_free);
	g_autoptr(GError) error = NULL;
	if (view->menu)
		handle_in_menu(view, key, &error);
	else if (key == 'q' || key == 'Q')
		return false;
	else
		handle(view, key, &error);
	if (error)
		view->message = g_strdup(error->message);
	return true;
}
