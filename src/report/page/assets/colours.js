/* A name keeps the first colour that it gets, in every view, dump, policy and process. */
import { OTHERS } from "./format.js";

/** All are light enough for dark text, and stand out from both themes' backgrounds. */
const PALETTE = [
	"#5b9bf0", "#f5a142", "#4fbf8f", "#ee7480", "#ab8cf0", "#45bfd6",
	"#d9c33c", "#e58ad0", "#93c24f", "#cf8e63", "#8492e6", "#f2b5a0",
];

/** What has no owner is muted, so that it is not taken for a component. */
export const NEUTRAL = "#a9b1bd";
const KIND_COLOURS = {
	"heap": "#4a8fe0",
	"heap-slack": "#9cc4f2",
	"heap-free": "#86a9b0",
	"heap-other": "#86a9b0",
	"mmap": "#eb9234",
	"file": "#a3b87f",
	"binary": "#5cb88a",
	"stack": "#b79cc9",
	"unknown": "#c4a68a",
};

const kindColours = new Map(Object.entries(KIND_COLOURS));
const componentColours = new Map([[OTHERS, "#c3c9d2"]]);
for (const [kind, colour] of kindColours) componentColours.set(`[${kind}]`, colour);

/**
 * Gives each name that has no colour the one that the names before it use least.
 * @param {string[]} names Components that are shown together, the largest first.
 * @param {number} prominentCount How many of them the timeline has bands for.
 */
export function assignColours(names, prominentCount) {
	const uses = new Map(PALETTE.map((colour) => [colour, 0]));
	const use = (/** @type {string | undefined} */ colour = "") => {
		if (uses.has(colour)) uses.set(colour, (uses.get(colour) ?? 0) + 1);
	};
	for (const name of names.slice(0, prominentCount)) use(componentColours.get(name));
	for (const name of names) {
		if (componentColours.has(name)) continue;
		const [colour] = [...uses].reduce((best, next) => (next[1] < best[1] ? next : best));
		componentColours.set(name, colour);
		use(colour);
	}
}

/**
 * @param {string} name
 * @param {string} by The dimension.
 */
export function colourOf(name, by) {
	return (by === "kind" && kindColours.get(name)) || componentColours.get(name) || NEUTRAL;
}
