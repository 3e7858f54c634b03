/* The table of the chosen moment, which sorts and opens. */
import { NEUTRAL, colourOf } from "./colours.js";
import { DIMENSIONS, goesByPath, meaningOf } from "./dimensions.js";
import { byId, fill, make, onKeys, paint } from "./dom.js";
import { clip, formatChange, formatSize, nameElement } from "./format.js";
import { itemsOf, partition, sumOf } from "./items.js";
import { cellsOf, columnsOf, framesOf } from "./table_cells.js";
import { PAGE_ROWS, keyOf, listRows, partOf } from "./table_rows.js";
/** @import { Item, Sum, View } from "./items.js" */
/** @import { Column } from "./table_cells.js" */
/** @import { TableRow } from "./table_rows.js" */

const PREVIEW_ROWS = 6;
const FIRST_SORT = { id: "resident", isDescending: true };

/**
 * The keys of the groups that a search finds, if they are few.
 * @param {View} view
 * @param {Item[]} items
 */
function matchingKeys({ query }, items) {
	const groups = new Set(query ? items.filter(({ isMatch }) => isMatch).map(({ group }) => group) : []);
	return groups.size <= PREVIEW_ROWS ? [...groups].map((group) => keyOf(group)) : [];
}

/**
 * The rows that are open after a new search.
 * @param {View} view
 */
export function openMatches(view) {
	return view.opened && [...new Set([...view.opened, ...matchingKeys(view, itemsOf(view))])];
}

/**
 * Until the reader opens or closes a row, the top of the largest is on show, and what a search finds.
 * @param {View} view
 * @param {Item[]} items
 */
function openRowsOf(view, items) {
	if (view.opened) return { opened: new Set(view.opened), limits: new Map(view.limits) };
	const largest = [...partition(items, ({ group }) => group)]
		.map(([name, members]) => ({ key: keyOf(name), resident: sumOf(members).resident }))
		.sort((a, b) => b.resident - a.resident)
		.slice(0, 1).map(({ key }) => key);
	return {
		opened: new Set([...largest, ...matchingKeys(view, items)]),
		limits: new Map(largest.map((key) => [key, PREVIEW_ROWS])),
	};
}

export class Table {
	/** @type {Set<string>} */
	#opened = new Set();
	/** @type {Map<string, number>} */
	#limits = new Map();
	#sort = FIRST_SORT;
	/** @type {{row: TableRow, element: HTMLElement}[]} */
	#lines = [];
	/** The line that Tab stops at. */
	#current = 0;
	/** @type {Item[]} */
	#items = [];
	#view;
	#change;

	/**
	 * @param {View} view
	 * @param {(changed: Partial<View>) => void} change
	 */
	constructor(view, change) {
		this.#change = change;
		this.#view = view;
		const step = (/** @type {number} */ lines) => () => this.#focus(this.#current + lines);
		onKeys(byId("table-body"), {
			"ArrowDown": step(1),
			"ArrowUp": step(-1),
			"Home": step(-Infinity),
			"End": step(Infinity),
			"Enter": () => this.#toggle(this.#current),
			" ": () => this.#toggle(this.#current),
			"ArrowRight": () => {
				if (this.#lines[this.#current].element.ariaExpanded === "false") this.#toggle(this.#current);
				else this.#focus(this.#current + 1);
			},
			"ArrowLeft": () => {
				const { row, element } = this.#lines[this.#current];
				if (element.ariaExpanded === "true") this.#toggle(this.#current);
				else if (row.level > 1) this.#focus(this.#indexOf(row.parentKey));
			},
		});
	}

	/**
	 * @param {View} view
	 * @param {Item[]} items
	 */
	show(view, items) {
		if (view.query !== "" && view.query !== this.#view.query) byId("table-pane").scrollTop = 0;
		this.#view = view;
		this.#items = items;
		this.#sort = view.sort ?? FIRST_SORT;
		({ opened: this.#opened, limits: this.#limits } = openRowsOf(view, items));
		this.#render();
	}

	/**
	 * Opens a group and what else is named, and brings the last into sight.
	 * @param {string} group
	 * @param {string} [name] Of a part of it.
	 */
	reveal(group, name) {
		const keys = [keyOf(group), ...(name === undefined ? [] : [keyOf(name, keyOf(group))])];
		for (const key of keys) this.#opened.add(key);
		this.#reopen();
		const line = this.#lines[Math.max(...keys.map((key) => this.#indexOf(key)))];
		if (!line) return;
		line.element.classList.add("revealed");
		byId("table-pane").scrollTop = line.element.offsetTop - byId("table-head").offsetHeight;
	}

	/** @param {Item | undefined} item */
	revealItem(item) {
		if (item) this.reveal(item.group, partOf(item, this.#view.by));
	}

	#reopen() {
		this.#change({ opened: [...this.#opened], limits: [...this.#limits] });
		this.#render();
	}

	#render() {
		const { base, by, query } = this.#view;
		const whole = sumOf(this.#items);
		const columns = columnsOf(this.#view, whole);
		if (this.#sort.id !== "name" && !columns.some(({ id }) => id === this.#sort.id))
			this.#sort = FIRST_SORT;
		const items = this.#items.filter((item) => item.isMatch);
		const state = { by, opened: this.#opened, limits: this.#limits, compare: this.#comparer(columns) };

		const currentKey = this.#lines[this.#current]?.row.key;
		this.#lines = listRows(items, state)
			.map((row, index) => ({ row, element: this.#line(row, index, columns, whole) }));
		this.#current = Math.max(this.#indexOf(currentKey), 0);
		if (this.#lines.length > 0) this.#lines[this.#current].element.tabIndex = 0;

		this.#renderHead(columns);
		fill(byId("table-body"), this.#lines.flatMap(({ row, element }) => {
			if (!row.place || element.ariaExpanded !== "true") return [element];
			const cell = make("td", "",
				...framesOf(this.#view.process, row.place, row.items, base === null ? formatSize : formatChange));
			cell.colSpan = columns.length + 1;
			return [element, paint(make("tr", "frames", cell), this.#colour(row))];
		}));
		const total = make("tr", "", make("td", "", query ? "total of matches" : "total"),
			...cellsOf(columns, sumOf(items)));
		fill(byId("table-foot"), [total]);
	}

	/**
	 * Changes sort by their size, whatever their sign.
	 * @param {Column[]} columns
	 * @returns {(a: TableRow, b: TableRow) => number}
	 */
	#comparer(columns) {
		const column = columns.find(({ id }) => id === this.#sort.id);
		const sign = this.#sort.isDescending ? -1 : 1;
		const size = (/** @type {TableRow} */ row) => Math.abs(column?.value(row.sum) ?? 0);
		return (a, b) => {
			const byName = Number(a.name > b.name) - Number(a.name < b.name);
			return column ? sign * (size(a) - size(b)) || byName : sign * byName;
		};
	}

	/** @param {Column[]} columns */
	#renderHead(columns) {
		const { by } = this.#view;
		const levels = { path: "type › stack", type: "path › stack" }[String(by)] ?? "path › type";
		const hasPaths = this.#items.some((item) => goesByPath(item, by));
		const first = `${DIMENSIONS[by][0]} › ${hasPaths ? levels : "function › stack"}`;
		const cells = [{ id: "name", heading: first }, ...columns].map(({ id, heading }) => {
			const button = make("button", "", heading);
			button.id = `sort-${id}`;
			button.addEventListener("click", () => {
				const isDescending = id === this.#sort.id ? !this.#sort.isDescending : id !== "name";
				this.#sort = { id, isDescending };
				this.#change({ sort: this.#sort });
				this.#render();
				byId(button.id).focus();
			});
			const cell = make("th", "", button);
			cell.dataset.column = id;
			if (id === this.#sort.id) cell.ariaSort = this.#sort.isDescending ? "descending" : "ascending";
			return cell;
		});
		fill(byId("table-head"), [make("tr", "", ...cells)]);
	}

	/** @param {TableRow} row */
	#colour(row) {
		return row.isMore && row.level === 1 ? NEUTRAL : colourOf(row.items[0].group, this.#view.by);
	}

	/**
	 * @param {TableRow} row
	 * @param {number} index
	 * @param {Column[]} columns
	 * @param {Sum} whole
	 */
	#line(row, index, columns, whole) {
		const owner = make("div", row.isMore ? "owner quiet" : "owner", nameElement(row.name));
		if (row.level === 1 && !row.isMore) owner.prepend(make("span", "swatch"));
		const hint = row.level === 1 && this.#view.by === "kind" ? meaningOf(row.name) : row.hint?.();
		if (hint) owner.append(Object.assign(make("span", "hint"), { title: clip(hint) }));
		const element = make("tr", "", make("td", "", owner), ...cellsOf(columns, row.sum));
		element.tabIndex = -1;
		element.ariaLevel = String(row.level);
		if (row.canOpen || row.isMore) element.ariaExpanded = String(!row.isMore && this.#opened.has(row.key));
		// A drag that selects text ends with a click too.
		element.addEventListener("click", () => getSelection()?.isCollapsed !== false && this.#toggle(index));
		return paint(element, this.#colour(row), row.sum.resident / whole.resident);
	}

	/** @param {string | undefined} key */
	#indexOf(key) {
		return this.#lines.findIndex(({ row }) => row.key === key);
	}

	/** @param {number} wanted */
	#focus(wanted) {
		this.#lines[this.#current].element.tabIndex = -1;
		this.#current = Math.min(Math.max(wanted, 0), this.#lines.length - 1);
		const { element } = this.#lines[this.#current];
		element.tabIndex = 0;
		element.focus({ preventScroll: true });
		element.scrollIntoView({ block: "nearest" });
	}

	/** @param {number} index */
	#toggle(index) {
		const { row } = this.#lines[index];
		if (row.isMore) this.#limits.set(row.parentKey, (this.#limits.get(row.parentKey) ?? PAGE_ROWS) * 4);
		else if (!this.#opened.delete(row.key)) this.#opened.add(row.key);
		this.#reopen();
		this.#focus(index);
	}
}
