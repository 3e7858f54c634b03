/* The lines over the timeline: the chosen dumps, the peak, checkpoints and trouble. */
import { PEAK_MEANING } from "./dimensions.js";
import { byId, fill, make } from "./dom.js";
import { clip, formatSize, formatTime } from "./format.js";
/** @import { View } from "./items.js" */

/** @typedef {{x: number, kind: string, label?: string, title?: string}} Mark */

const LABEL_CHARACTERS = 24;

/**
 * The most important first, as a label is left out where it would cover an earlier one.
 * @param {View} view
 * @param {number[]} positions Of each dump, on the x axis.
 * @returns {Mark[]}
 */
export function marksOf({ process, moment, base }, positions) {
	const { dumps, peak, checkpoints } = process;
	/** @type {(dump: number, kind: string) => Mark} */
	const markDump = (dump, kind) => ({
		x: positions[dump],
		kind: dump === peak && kind !== "peak" ? `${kind} peak` : kind,
		label: dump === peak ? "peak" : `#${dumps[dump].number}`,
		title: dump === peak ? PEAK_MEANING : undefined,
	});
	return [
		markDump(moment, "chosen"),
		...(base === null ? [] : [markDump(base, "base")]),
		...(moment === peak || base === peak ? [] : [markDump(peak, "peak")]),
		...checkpoints.map(({ seconds, label, rss }) => ({
			x: seconds,
			kind: "checkpoint",
			label: clip(label, LABEL_CHARACTERS),
			title: `${clip(label)}: ${formatTime(seconds)}, RSS ${formatSize(rss)}`,
		})),
		...dumps.flatMap(({ hasTrouble }, dump) =>
			(hasTrouble ? [{ x: positions[dump], kind: "trouble" }] : [])),
	];
}

/**
 * @param {Mark[]} marks
 * @param {(x: number) => number} toPixel
 * @param {{x: number, w: number, h: number}} area Of the plot, in pixels.
 */
export function showMarks(marks, toPixel, area) {
	const [start, end] = [area.x, area.x + area.w];
	const ruler = /** @type {CanvasRenderingContext2D} */ (make("canvas", "").getContext("2d"));
	ruler.font = "600 11px system-ui, sans-serif";
	/** @type {{left: number, right: number}[][]} Above the plot, and just inside it. */
	const rows = [[], []];
	const drawn = new Set();
	const elements = [];

	const ends = marks.filter(({ kind }) => /^(chosen|base)/.test(kind))
		.map(({ x }) => Math.min(Math.max(toPixel(x), start), end));
	if (ends.length === 2) {
		const between = make("div", "between");
		between.style.cssText =
			`left: ${Math.min(...ends)}px; width: ${Math.abs(ends[0] - ends[1])}px; height: ${area.h}px`;
		elements.push(between);
	}

	for (const { x, kind, label, title } of marks) {
		const pixel = Math.round(toPixel(x));
		// Thousands of checkpoints would otherwise paint the graph over.
		const slot = `${kind} ${Math.round(pixel / 8)}`;
		if (pixel < start - 1 || pixel > end + 1 || drawn.has(slot)) continue;
		drawn.add(slot);
		const line = make("div", `mark ${kind}`);
		line.style.cssText = `left: ${pixel}px; height: ${area.h}px`;
		elements.push(line);
		if (!label) continue;

		const width = Math.ceil(ruler.measureText(label).width) + 12;
		const left = Math.min(Math.max(pixel - width / 2, 0), end + 10 - width);
		const row = rows.find((taken) => taken.every((other) => left >= other.right || left + width <= other.left));
		if (!row) continue;
		row.push({ left, right: left + width });
		const text = line.appendChild(make("span", row === rows[0] ? "" : "inside", label));
		text.style.cssText = `left: ${left - pixel}px; width: ${width}px`;
		text.title = title ?? "";
	}
	fill(byId("marks"), elements.reverse());
}
