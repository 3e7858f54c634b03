/* Keeps what the reader has chosen, and redraws the parts of the page that a choice changes. */
import { addressOf, linkTo, viewAt } from "./address.js";
import { bandsOf } from "./bands.js";
import { listContents, listDumps, showChoices, showWithin } from "./controls.js";
import { isDimension } from "./dimensions.js";
import { byId, onKeys } from "./dom.js";
import { showFindings } from "./findings.js";
import { Flame } from "./flame.js";
import { itemsOf } from "./items.js";
import { showCaveats, showNotes } from "./notes.js";
import { showPeak } from "./peak.js";
import { loadContents } from "./process.js";
import { listProcesses, markProcess } from "./processes.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
/** @import { View } from "./items.js" */

/** Browsers limit how often the address may change. */
const ADDRESS_MILLISECONDS = 150;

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
	follow("by", "change", (by) => isDimension(by) && change({ by }));
	follow("policy", "change", (value) => change({ policy: Number(value), within: [] }));
	follow("moment", "change", (value) => change({ moment: Number(value) }));
	follow("base", "change", (value) => change({ base: value ? Number(value) : null }));
	follow("search", "input", (value) => change({ query: value.trim().toLowerCase() }));
	follow("direction", "change", (value) => change({ ownersFirst: value === "owners" }));
	follow("value", "change", (value) => go(address().replace(/&value=\w+/, `&value=${value}`)));
	follow("process", "change", (process) => {
		const fields = new URLSearchParams(address());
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
	let [wanted, timer] = ["", 0];
	const table = new Table(view);
	const [timeline, flame] = [new Timeline(view, change, (name) => table.reveal(name)), new Flame(view, change)];

	function drawTimeline() {
		timeline.draw(view, bandsOf(view));
	}

	/** @param {Partial<View>} changed */
	function change(changed) {
		view = { ...view, ...changed };
		if (view.base === view.moment) view.base = null;
		clearTimeout(timer);
		const { hash } = location;
		timer = window.setTimeout(() => {
			// A link may have been followed since, and its event be still to come.
			if (location.hash === hash) history.replaceState(null, "", addressOf(view, contents));
		}, ADDRESS_MILLISECONDS);
		// The part that was zoomed has drawn itself.
		if (Object.keys(changed).every((key) => key === "span" || key === "path")) return;
		if (changed.process) {
			listDumps(view.process);
			markProcess(view);
			showFindings(view.process);
			showNotes(view.process, contents);
		}
		if (changed.by || changed.policy || changed.within) {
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

	/** @param {string} address */
	async function go(address) {
		wanted = address;
		clearTimeout(timer);
		document.body.ariaBusy = "true";
		const next = await viewAt(address, contents, view.process);
		if (wanted !== address) return;
		document.body.ariaBusy = "false";
		change(next);
	}

	followFields(change, go, () => view, () => addressOf(view, contents));
	onKeys(byId("search"), { Enter: () => table.revealItem(flame.zoomToNextMatch()) });
	addEventListener("hashchange", () => go(location.hash));
	byId("loading").remove();
	change(view);
	document.body.ariaBusy = "false";
}

start().catch((error) => {
	document.getElementById("loading")?.remove();
	byId("failure").hidden = false;
	byId("failure").textContent = `This report is damaged, or this browser is too old for it: ${error}`;
	throw error;
});
