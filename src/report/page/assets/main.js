/* Keeps what the reader has chosen, and redraws the parts of the page that a choice changes. */
import { bandsOf } from "./bands.js";
import { listContents, listDumps, showChoices } from "./controls.js";
import { byId, fieldById } from "./dom.js";
import { Flame } from "./flame.js";
import { itemsOf } from "./items.js";
import { showCaveats, showNotes } from "./notes.js";
import { showPeak } from "./peak.js";
import { loadContents, loadProcess } from "./process.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
/** @import { View } from "./items.js" */

/** @param {number} index */
async function openProcess(index) {
	const process = await loadProcess(index);
	return { process, moment: process.chosen, base: null };
}

/** @param {() => void} redraw */
function followTheme(redraw) {
	const system = matchMedia("(prefers-color-scheme: dark)");
	const setDark = (/** @type {boolean | undefined} */ isDark) => {
		document.documentElement.classList.toggle("dark", isDark);
		redraw();
	};
	document.documentElement.classList.toggle("dark", system.matches);
	system.addEventListener("change", () => setDark(system.matches));
	byId("theme").addEventListener("click", () => setDark(undefined));
}

/** @param {(changed: Partial<View>) => void} change */
function followFields(change) {
	/** @type {(id: string, event: string, react: (value: string) => void) => void} */
	const follow = (id, event, react) => byId(id).addEventListener(event, ({ target }) =>
		react(/** @type {HTMLInputElement} */ (target).value));
	follow("by", "change", (by) => change({ grouping: by === "kind" ? 0 : Number(fieldById("policy").value) }));
	follow("policy", "change", (value) => change({ grouping: Number(value) }));
	follow("moment", "change", (value) => change({ moment: Number(value) }));
	follow("base", "change", (value) => change({ base: value ? Number(value) : null }));
	follow("search", "input", (value) => change({ query: value.trim().toLowerCase() }));
	follow("process", "change", async (value) => {
		document.body.ariaBusy = "true";
		const opened = await openProcess(Number(value));
		if (fieldById("process").value !== value) return;
		document.body.ariaBusy = "false";
		change(opened);
	});
	document.addEventListener("keydown", (event) => {
		if (event.key !== "/" || event.target === byId("search")) return;
		event.preventDefault();
		byId("search").focus();
	});
}

async function start() {
	followTheme(() => drawTimeline());
	const contents = await loadContents();
	listContents(contents);
	/** @type {View} */
	let view = { ...(await openProcess(0)), grouping: 1, query: "" };
	const [timeline, table, flame] = [new Timeline(view, change), new Table(view), new Flame(view)];

	function drawTimeline() {
		timeline.draw(view, bandsOf(view.process, view.grouping));
	}

	/** @param {Partial<View>} changed */
	function change(changed) {
		view = { ...view, ...changed };
		if (view.base === view.moment) view.base = null;
		if (changed.process) {
			listDumps(view.process);
			showNotes(view.process, contents);
		}
		if (changed.process || changed.grouping !== undefined) {
			drawTimeline();
			showPeak(view);
		}
		const items = itemsOf(view);
		timeline.show(view);
		showChoices(view, items);
		showCaveats(view);
		table.show(view, items);
		flame.show(view, items);
	}

	followFields(change);
	change(view);
	document.body.ariaBusy = "false";
}

start().catch((error) => {
	byId("failure").hidden = false;
	byId("failure").textContent = `This report is damaged, or this browser is too old for it: ${error}`;
	throw error;
});
