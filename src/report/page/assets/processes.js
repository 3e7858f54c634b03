/* The folder's processes: as a tree beside the findings, and in the header's menu. */
import { linkTo } from "./address.js";
import { byId, fieldById, fill, make } from "./dom.js";
import { clip, formatCount, formatSize } from "./format.js";
import { partition } from "./items.js";
/** @import { View } from "./items.js" */
/** @import { Contents, Listed } from "./process.js" */

const DEEPEST_INDENT = 6;
const TREE_ROWS = 300;

/**
 * Each process after its parent, and the largest of a family first.
 * @param {Listed[]} processes
 */
function inTreeOrder(processes) {
	const byPid = new Map(processes.filter(({ pid }) => pid > 0).map((one) => [one.pid, one]));
	const sorted = [...processes].sort((a, b) => Number(a.pid === 0) - Number(b.pid === 0) || a.peak - b.peak);
	const children = partition(sorted, ({ parent }) => byPid.get(parent) ?? null);
	/** @type {Map<Listed, number>} */
	const depths = new Map();
	// Pids that were used twice can make a ring, which has no root.
	const waiting = [...sorted, ...children.get(null) ?? []].map((one) => ({ one, depth: 0 }));
	for (let next = waiting.pop(); next; next = waiting.pop()) {
		if (depths.has(next.one)) continue;
		depths.set(next.one, next.depth);
		for (const one of children.get(next.one) ?? []) waiting.push({ one, depth: next.depth + 1 });
	}
	return [...depths].map(([one, depth]) => ({ ...one, depth: Math.min(depth, DEEPEST_INDENT) }));
}

/** @param {Contents} contents */
export function listProcesses({ processes }) {
	const ordered = inTreeOrder(processes);
	const count = new Set(processes.map(({ pid }) => pid).filter(Boolean)).size;
	const titleOf = (/** @type {Listed} */ { pid, command }) =>
		(pid === 0 && count > 1 ? `the whole service, ${formatCount(count)} processes` : clip(command));
	fill(byId("process"), ordered.map((one) => {
		const size = one.pid === 0 && count > 1 ? "" : formatSize(one.peak);
		const parts = [clip(one.label, 60), one.problem ? "unreadable" : size, titleOf(one)];
		const option = new Option(parts.filter(Boolean).join(" · "), one.label);
		option.disabled = one.problem !== null;
		return option;
	}));
	fill(byId("process-tree"), ordered.slice(0, TREE_ROWS).map((one) => {
		const name = make(one.problem ? "span" : "a", "", one.pid ? `${one.pid} ` : "",
			titleOf(one) || clip(one.label));
		if (name instanceof HTMLAnchorElement) name.href = linkTo({ process: one.label });
		name.style.paddingLeft = `${one.depth * 12}px`;
		name.title = clip(`${one.label}: ${one.command}`);
		const isUsual = ["exit", "exec", null].includes(one.ending);
		const isCalm = ["running", "detached"].includes(one.ending ?? "");
		const ending = make("b", isCalm ? "quiet" : "alarming", isUsual ? "" : one.ending ?? "");
		const row = make("li", "", name, ending,
			make("span", "size", one.pid && one.peak ? formatSize(one.peakPrivate || one.peak) : ""));
		row.dataset.label = one.label;
		return row;
	}));
	byId("process-field").hidden = byId("processes").hidden = processes.length < 2;
}

/** @param {View} view */
export function markProcess({ process }) {
	fieldById("process").value = process.label;
	for (const row of byId("process-tree").querySelectorAll("li"))
		row.ariaCurrent = String(row.dataset.label === process.label);
}
