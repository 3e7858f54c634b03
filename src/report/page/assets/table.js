/* The table of the chosen moment, which sorts, opens, and remembers both from dump to dump. */
import { NEUTRAL, colourOf } from "./colours.js";
import { DIMENSIONS, meaningOf } from "./dimensions.js";
import { byId, fill, make, onKeys, paint } from "./dom.js";
import { clip, formatChange, formatSize, nameElement } from "./format.js";
import { partition, sumOf } from "./items.js";
import { cellsOf, columnsOf, framesOf } from "./table_cells.js";
import { PAGE_ROWS, keyOf, listRows } from "./table_rows.js";
/** @import { Item, Sum, View } from "./items.js" */
/** @import { Column } from "./table_cells.js" */
/** @import { TableRow } from "./table_rows.js" */

const PREVIEW_ROWS = 6;

export class Table {
	/** @type {Set<string>} */
	#opened = new Set();
	/** @type {Map<string, number>} */
	#limits = new Map();
	#sort = { id: "resident", isDescending: true };
	/** @type {{row: TableRow, element: HTMLElement}[]} */
	#lines = [];
	/** The line that Tab stops at. */
	#current = 0;
	/** @type {Item[]} */
	#items = [];
	#view;

	/** @param {View} view */
	constructor(view) {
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
		const isNew = view.process !== this.#view.process || view.by !== this.#view.by || this.#items.length === 0;
		const isNewSearch = view.query !== "" && view.query !== this.#view.query;
		this.#view = view;
		this.#items = items;
		if (isNew) this.#openLargest();
		if (isNewSearch) {
			const groups = new Set(items.filter(({ isMatch }) => isMatch).map(({ group }) => group));
			if (groups.size <= PREVIEW_ROWS) for (const group of groups) this.#opened.add(keyOf(group));
			byId("table-pane").scrollTop = 0;
		}
		this.#render();
	}

	/**
	 * Opens a group and what else is named, and brings the last into sight.
	 * @param {string} group
	 * @param {string} [name] Of a function in it.
	 */
	reveal(group, name) {
		const keys = [keyOf(group), ...(name === undefined ? [] : [keyOf(name, keyOf(group))])];
		for (const key of keys) this.#opened.add(key);
		this.#render();
		const line = this.#lines[Math.max(...keys.map((key) => this.#indexOf(key)))];
		if (!line) return;
		line.element.classList.add("revealed");
		byId("table-pane").scrollTop = line.element.offsetTop - byId("table-head").offsetHeight;
	}

	/** @param {Item | undefined} item */
	revealItem(item) {
		if (item) this.reveal(item.group, item.function);
	}

	/** A new process starts with the top of its largest row on show. */
	#openLargest() {
		const [largest] = [...partition(this.#items, ({ group }) => group)]
			.map(([name, members]) => ({ key: keyOf(name), resident: sumOf(members).resident }))
			.sort((a, b) => b.resident - a.resident);
		this.#opened = new Set(largest ? [largest.key] : []);
		this.#limits = new Map(largest ? [[largest.key, PREVIEW_ROWS]] : []);
	}

	#render() {
		const { base, query } = this.#view;
		const whole = sumOf(this.#items);
		const columns = columnsOf(this.#view, whole);
		if (this.#sort.id !== "name" && !columns.some(({ id }) => id === this.#sort.id))
			this.#sort = { id: columns[0].id, isDescending: true };
		const items = this.#items.filter((item) => item.isMatch);
		const state = { opened: this.#opened, limits: this.#limits, compare: this.#comparer(columns) };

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
		const first = `${DIMENSIONS[this.#view.by][0]} › function › stack`;
		const cells = [{ id: "name", heading: first }, ...columns].map(({ id, heading }) => {
			const button = make("button", "", heading);
			button.id = `sort-${id}`;
			button.addEventListener("click", () => {
				const isDescending = id === this.#sort.id ? !this.#sort.isDescending : id !== "name";
				this.#sort = { id, isDescending };
				this.#render();
				byId(button.id).focus();
			});
			const cell = make("th", id === "share" ? id : "", button);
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
		this.#render();
		this.#focus(index);
	}
}
