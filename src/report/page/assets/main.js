/* Keeps what the reader has chosen, and redraws the parts of the page that a choice changes. */
import { addressOf, linkTo, viewAt } from "./address.js";
import { bandsOf } from "./bands.js";
import { listContents, listDumps, showChoices, showWithin } from "./controls.js";
import { isDimension, nearestDumpWith } from "./dimensions.js";
import { byId, onKeys } from "./dom.js";
import { showFindings } from "./findings.js";
import { Flame } from "./flame.js";
import { itemsOf } from "./items.js";
import { showCaveats, showMisses, showNotes } from "./notes.js";
import { showPeak } from "./peak.js";
import { loadContents } from "./process.js";
import { listProcesses, markProcess } from "./processes.js";
import { Steps } from "./steps.js";
import { Table, openMatches } from "./table.js";
import { Timeline } from "./timeline.js";
/** @import { View } from "./items.js" */

/** Back undoes a change of one of these. The others only amend the step that they follow. */
const STEP_KEYS = ["within", "through", "by", "policy", "ownersFirst", "path", "span", "moment", "base", "sort"];
const TABLE_KEYS = ["opened", "limits", "sort"];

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

/**
 * @param {(changed: Partial<View>) => void} change
 * @param {(address: string) => void} go
 * @param {() => View} current
 * @param {() => string} address
 */
function followFields(change, go, current, address) {
	/** @type {(id: string, event: string, react: (value: string) => void) => void} */
	const follow = (id, event, react) => byId(id).addEventListener(event, ({ target }) =>
		react(/** @type {HTMLInputElement} */ (target).value));
	follow("by", "change", (by) => {
		if (!isDimension(by)) return;
		const { process, moment, base } = current();
		const nearest = base === null ? nearestDumpWith(process, by, moment) : moment;
		change({ by, ...(nearest !== moment && { moment: nearest }) });
	});
	follow("policy", "change", (value) => change({ policy: Number(value), within: [] }));
	follow("moment", "change", (value) => change({ moment: Number(value) }));
	follow("base", "change", (value) => change({ base: value ? Number(value) : null }));
	follow("search", "input", (value) => change({ query: value.trim().toLowerCase() }));
	follow("direction", "change", (value) => change({ ownersFirst: value === "owners" }));
	follow("value", "change", (value) => {
		const fields = new URLSearchParams(address().slice(1));
		fields.set("value", value);
		go(`#${fields}`);
	});
	follow("process", "change", (process) => {
		const fields = new URLSearchParams(address().slice(1));
		const by = current().within.length > 0 ? null : fields.get("by");
		go(linkTo({ process, by, policy: fields.get("policy") }));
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
	listProcesses(contents);
	let view = await viewAt(location.hash, contents);
	let wanted = "";
	const steps = new Steps(go);
	const table = new Table(view, change);
	const [timeline, flame] = [new Timeline(view, change, (name) => table.reveal(name)), new Flame(view, change)];

	function drawTimeline() {
		timeline.draw(view, bandsOf(view));
	}

	/** @param {string[]} keys Of the view, that have changed. */
	function redraw(keys) {
		if (view.base === view.moment) view.base = null;
		showMisses(view);
		// The part that was zoomed, opened or sorted draws itself.
		if (keys.every((key) => ["span", "path", ...TABLE_KEYS].includes(key))) return;
		if (keys.includes("process")) {
			listDumps(view.process);
			markProcess(view);
			showFindings(view.process, contents);
			showNotes(view.process, contents);
		}
		if (["by", "policy", "within", "through"].some((key) => keys.includes(key))) {
			showWithin(view, change);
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

	/** @param {Partial<View>} changed By the reader. */
	function change(changed) {
		const keys = Object.keys(changed);
		const reset = changed.by ? { opened: null, limits: [] } : {};
		view = { ...view, ...reset, ...changed, chosen: [...new Set([...view.chosen, ...keys])], misses: [] };
		if (changed.query) view.opened = openMatches(view);
		redraw(keys);
		steps.keep(addressOf(view, contents), STEP_KEYS.find((key) => keys.includes(key)));
	}

	/** @param {string} address */
	async function go(address) {
		wanted = address;
		document.body.ariaBusy = "true";
		const next = await viewAt(address, contents, view.process);
		if (wanted !== address) return;
		document.body.ariaBusy = "false";
		view = next;
		redraw(Object.keys(view));
	}

	/** @param {string} address */
	function stepTo(address) {
		steps.keep(address, "process");
		go(address);
	}

	followFields(change, stepTo, () => view, () => addressOf(view, contents));
	onKeys(byId("search"), { Enter: () => table.revealItem(flame.zoomToNextMatch()) });
	byId("loading").remove();
	redraw(Object.keys(view));
	document.body.ariaBusy = "false";
}

start().catch((error) => {
	document.getElementById("loading")?.remove();
	byId("failure").hidden = false;
	byId("failure").textContent = `This report is damaged, or this browser is too old for it: ${error}`;
	throw error;
});
