/* The header's and the toolbar's fields. */
import { DIMENSIONS, KIND_MEANINGS, PEAK_MEANING } from "./dimensions.js";
import { byId, fieldById, fill, make } from "./dom.js";
import { clip, formatChange, formatShare, formatSize, formatTime } from "./format.js";
import { sumOf } from "./items.js";
/** @import { Item, View } from "./items.js" */
/** @import { Contents, Process } from "./process.js" */

/** @param {Contents} contents */
export function listContents({ policies, version }) {
	fill(byId("by"), Object.entries(DIMENSIONS).map(([name, [heading]]) => new Option(heading, name)));
	const terms = [...Object.values(DIMENSIONS), ...KIND_MEANINGS, ["Peak", PEAK_MEANING]];
	fill(byId("terms"), terms.flatMap(([term, meaning]) => [make("dt", "", term), make("dd", "", meaning)]));
	fill(byId("policy"), policies.map((label, index) => new Option(clip(label), String(index + 1))));
	byId("version").textContent = `Made by ${version}.`;
}

/** @param {Process} process */
export function listDumps({ label, command, dumps, totals, peak, hasSharing, value, scans }) {
	for (const option of byId("by").querySelectorAll("option")) option.disabled = scans[option.value]?.length === 0;
	byId("value-field").hidden = !hasSharing;
	fieldById("value").value = value;
	document.title = `${clip(label)} · dmprof`;
	byId("title").textContent = clip(label);
	byId("command").textContent = byId("command").title = clip(command);
	const options = () => dumps.map(({ number, seconds, reason, hasTrouble }, index) => {
		const parts = [
			`#${number}`,
			formatTime(seconds),
			formatSize(totals[index]),
			index === peak && dumps.length > 1 ? "peak" : clip(reason, 40),
			hasTrouble && "trouble",
		];
		return new Option(parts.filter(Boolean).join(" · "), String(index));
	});
	fill(byId("moment"), options());
	fill(byId("base"), [new Option("nothing", ""), ...options()]);
	byId("base-field").hidden = dumps.length < 2;
}

/**
 * @param {View} view
 * @param {Item[]} items
 */
export function showChoices({ process, moment, base, query, by, policy, ownersFirst }, items) {
	fieldById("moment").value = String(moment);
	fieldById("base").value = String(base ?? "");
	fieldById("by").value = by;
	byId("by").title = DIMENSIONS[by][1];
	fieldById("policy").value = String(policy);
	byId("policy-field").hidden = by !== "component";
	for (const choice of byId("direction").querySelectorAll("input"))
		choice.checked = (choice.value === "owners") === ownersFirst;
	if (fieldById("search").value.trim().toLowerCase() !== query) fieldById("search").value = query;

	const matches = items.filter(({ isMatch }) => isMatch);
	const { resident } = sumOf(matches);
	const amount = base === null
		? `${formatSize(resident)} (${formatShare(resident, process.totals[moment])})`
		: formatChange(resident);
	const result = matches.length > 0 ? `${amount} matches; Enter shows the next` : "Nothing matches";
	byId("matches").textContent = query ? result : "";
}

/**
 * The rows that were opened, each with a button that closes it again.
 * @param {View} view
 * @param {(changed: Partial<View>) => void} change
 */
export function showWithin({ within, through }, change) {
	/** @type {(label: string, changed: Partial<View>) => HTMLElement} */
	const closer = (label, changed) => {
		const button = make("button", "", make("span", "", clip(label, 60)), " ✕");
		button.title = `Only this is shown: ${clip(label)}. Click to show the rest again.`;
		button.addEventListener("click", () => {
			change(changed);
			(byId("within").querySelector("button") ?? byId("moment")).focus();
		});
		return button;
	};
	fill(byId("within"), [
		...within.map(([by, name], depth) => closer(name, { within: within.slice(0, depth), through: "", by })),
		...(through ? [closer(`through ${through}`, { through: "" })] : []),
	]);
}
