#include "report/top/menu.h"

#include "base/size.h"
#include "report/top/canvas.h"

enum {
	MARGIN = 2,
};

typedef struct {
	char *name, *remark;
	int number;
} menu_item;

struct top_menu {
	const char *title;
	GArray *items;
	int cursor;
	bool (*apply)(live_session *session, const menu_item *item, GError **error);
};

static void clear_item(void *element)
{
	g_free(((menu_item *)element)->name);
	g_free(((menu_item *)element)->remark);
}

static top_menu *menu_new(const char *title,
			  bool (*apply)(live_session *, const menu_item *, GError **))
{
	top_menu *menu = g_new(top_menu, 1);
	*menu = (top_menu){ title, g_array_new(FALSE, FALSE, sizeof(menu_item)), 0, apply };
	g_array_set_clear_func(menu->items, clear_item);
	return menu;
}

void menu_free(top_menu *menu)
{
	g_array_unref(menu->items);
	g_free(menu);
}

static void add_item(top_menu *menu, const char *name, const char *remark, int number,
		     bool is_present)
{
	if (is_present)
		menu->cursor = (int)menu->items->len;
	menu_item item = { g_strdup(name), g_strdup(remark ? remark : ""), number };
	g_array_append_val(menu->items, item);
}

static bool apply_dimension(live_session *session, const menu_item *item,
			    GError **error G_GNUC_UNUSED)
{
	*scope_shown(&session->scope) = (scope_level){ .by = item->number };
	session_regroup(session);
	return true;
}

top_menu *menu_of_dimensions(live_session *session)
{
	static const char *const meanings[DIMENSION_COUNT] = {
		[DIMENSION_KIND] = "heap, free pages, mappings, code",
		[DIMENSION_COMPONENT] = "as the policy names it",
		[DIMENSION_MODULE] = "the binary that allocated",
		[DIMENSION_FUNCTION] = "the function that allocated",
		[DIMENSION_SOURCE] = "the line that allocated",
		[DIMENSION_THREAD] = "with record --thread-names",
		[DIMENSION_CONTEXT] = "the span or task",
		[DIMENSION_POOL] = "the program's own allocator",
		[DIMENSION_MAPPING] = "the mapped file",
		[DIMENSION_PROCESS] = "when all are shown as one",
		[DIMENSION_CALLER] = "the nearest function of your own",
		[DIMENSION_CALLER_SOURCE] = "the nearest line of your own",
		[DIMENSION_HOLDER] = "the variable that holds it, in a scan",
		[DIMENSION_TYPE] = "the class, with snapshot --heap",
		[DIMENSION_PATH] = "the way from that variable",
	};
	top_menu *menu = menu_new("Dimension", apply_dimension);
	const scope_level *level = scope_shown(&session->scope);
	for (dimension by = 0; by < DIMENSION_COUNT; by++)
		if (!scope_is_inside(&session->scope, by))
			add_item(menu, dimension_name(by), meanings[by], (int)by, by == level->by);
	add_item(menu, "stack", "each whole stack", DIMENSION_STACK, level->by == DIMENSION_STACK);
	return menu;
}

static bool apply_value(live_session *session, const menu_item *item, GError **error G_GNUC_UNUSED)
{
	session_set_value(session, item->number);
	return true;
}

top_menu *menu_of_values(const live_session *session)
{
	top_menu *menu = menu_new("Value", apply_value);
	for (value_id value = 0; !value_is_time(value); value++)
		add_item(menu, value_name(value), value_describe(value)->meaning, (int)value,
			 value == session->value);
	return menu;
}

static bool apply_process(live_session *session, const menu_item *item, GError **error)
{
	return session_set_process(session, item->name, error);
}

static uint64_t latest_bytes(const process *found)
{
	return found->dumps->len
		       ? process_dump_footprint(process_dump_at(found, found->dumps->len - 1))
		       : 0;
}

/* Those that run come first, and then the largest. */
static int compare_processes(const void *a, const void *b)
{
	const process *left = *(process *const *)a, *right = *(process *const *)b;
	int order =
		(right->status.ending == ENDING_RUNNING) - (left->status.ending == ENDING_RUNNING);
	return order ? order
		     : (latest_bytes(left) < latest_bytes(right)) -
			       (latest_bytes(left) > latest_bytes(right));
}

top_menu *menu_of_processes(const live_session *session)
{
	top_menu *menu = menu_new("Process, with its last resident size", apply_process);
	const choice *made = session->profile ? &profile_run(session->profile)->choice : NULL;
	add_item(menu, SERVICE_LABEL, "every process as one ledger", 0, true);
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	if (made)
		g_ptr_array_extend(sorted, made->folder.processes, NULL, NULL);
	g_ptr_array_sort(sorted, compare_processes);
	for (size_t i = 0; made && i < sorted->len; i++) {
		const process *found = sorted->pdata[i];
		const char *ending = ending_name(found->status.ending),
			   *title = process_title(found);
		g_autofree char *remark = g_strdup_printf(
			"%10s  %-7s  %s",
			found->dumps->len ? size_format((int64_t)latest_bytes(found)).text
					  : "no dump",
			ending ? ending : "", title ? title : "");
		add_item(menu, found->label, remark, 0, found == made->process);
	}
	return menu;
}

static const menu_item *item_at(const top_menu *menu, int index)
{
	return &g_array_index(menu->items, menu_item, index);
}

void menu_move(top_menu *menu, int steps)
{
	menu->cursor = CLAMP(menu->cursor + steps, 0, (int)menu->items->len - 1);
}

void menu_find(top_menu *menu, int initial)
{
	int count = (int)menu->items->len;
	for (int step = 1; step <= count; step++)
		if (item_at(menu, (menu->cursor + step) % count)->name[0] == initial) {
			menu->cursor = (menu->cursor + step) % count;
			return;
		}
}

bool menu_apply(const top_menu *menu, live_session *session, GError **error)
{
	return menu->apply(session, item_at(menu, menu->cursor), error);
}

static void draw_frame(int top, int left, int height, int width)
{
	for (int line = top; line < top + height; line++)
		canvas_fill(canvas_line(line), STYLE_PLAIN);
	WINDOW *inside = derwin(stdscr, height, width, top, left);
	if (inside) {
		box(inside, 0, 0);
		delwin(inside);
	}
}

void menu_draw(const top_menu *menu)
{
	int count = (int)menu->items->len, name_width = 0, remark_width = 0;
	for (int i = 0; i < count; i++) {
		name_width = MAX(name_width, canvas_width(item_at(menu, i)->name));
		remark_width = MAX(remark_width, canvas_width(item_at(menu, i)->remark));
	}
	name_width = MIN(name_width, COLS / 2);
	int width = MIN(name_width + remark_width + 3 * MARGIN, COLS);
	int shown = CLAMP(LINES - 3, 1, count);
	int top = MAX((LINES - shown - 3) / 2, 0), left = (COLS - width) / 2;
	draw_frame(top, left, shown + 2, width);
	canvas_printf(&(text_pen){ top, left + 1, left + width - 1 }, STYLE_STRONG, " %s ",
		      menu->title);

	int first = CLAMP(menu->cursor - shown / 2, 0, count - shown);
	for (int i = first; i < first + shown; i++) {
		bool is_selected = i == menu->cursor;
		text_pen pen = { top + 1 + i - first, left + 1, left + width - 1 };
		canvas_fill(pen, is_selected ? STYLE_BAR : STYLE_PLAIN);
		canvas_put_name(&(text_pen){ pen.line, left + MARGIN, left + MARGIN + name_width },
				is_selected ? STYLE_BAR : STYLE_PLAIN, item_at(menu, i)->name);
		canvas_put(&(text_pen){ pen.line, left + name_width + 2 * MARGIN, pen.end - 1 },
			   is_selected ? STYLE_BAR : STYLE_FAINT, item_at(menu, i)->remark);
	}
}
