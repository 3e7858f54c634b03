/* The header's and the toolbar's fields. */
import { byId, fieldById, fill } from "./dom.js";
import { clip, formatChange, formatShare, formatSize, formatTime } from "./format.js";
import { sumOf } from "./items.js";
/** @import { Item, View } from "./items.js" */
/** @import { Contents, Process } from "./process.js" */

/** @param {Contents} contents */
export function listContents({ processes, policies, version }) {
	const options = [...processes.entries()]
		.sort(([, a], [, b]) => b.peak - a.peak)
		.map(([index, { label, peak, command, problem }]) => {
			const parts = [clip(label, 60), problem ? "unreadable" : formatSize(peak), clip(command)];
			const option = new Option(parts.filter(Boolean).join(" · "), String(index), index === 0, index === 0);
			option.disabled = problem !== null;
			return option;
		});
	fill(byId("process"), options);
	byId("process-field").hidden = processes.length < 2;
	fill(byId("policy"), policies.map((label, index) => new Option(clip(label), String(index + 1))));
	byId("version").textContent = `Made by ${version}.`;
}

/** @param {Process} process */
export function listDumps({ label, command, dumps, totals, peak }) {
	document.title = `${clip(label)} · dmprof`;
	byId("title").textContent = clip(label);
	byId("command").textContent = byId("command").title = clip(command);
	const options = () => dumps.map(({ number, seconds, reason, hasTrouble }, index) => {
		// The runtime also calls a dump "peak" when a later one goes on to top it.
		const why = reason === "peak" ? "high point" : clip(reason, 40);
		const parts = [
			`#${number}`,
			formatTime(seconds),
			formatSize(totals[index]),
			index === peak && dumps.length > 1 ? "peak" : why,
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
export function showChoices({ process, moment, base, query, grouping }, items) {
	fieldById("moment").value = String(moment);
	fieldById("base").value = String(base ?? "");
	fieldById("policy").disabled = grouping === 0;

	const matches = items.filter(({ isMatch }) => isMatch);
	const { resident } = sumOf(matches);
	const amount = base === null
		? `${formatSize(resident)} (${formatShare(resident, process.totals[moment])})`
		: formatChange(resident);
	const result = matches.length > 0 ? `${amount} matches` : "Nothing matches";
	byId("matches").textContent = query ? result : "";
}
