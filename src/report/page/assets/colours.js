/*
 * A name keeps the first colour that it gets, in every view, dump, policy and process, except in a
 * view where a larger band looks the same.
 */
import { OTHERS } from "./format.js";

/** All are light enough for dark text, and stand out from both themes' backgrounds. */
const PALETTE = [
	"#5b9bf0", "#f5a142", "#ee7480", "#ab8cf0", "#45bfd6", "#d9c33c", "#e58ad0",
	"#93c24f", "#4fbf8f", "#f2b5a0", "#e8734a", "#8ce8d8", "#d873f0", "#d4ee6a",
];

/** What has no owner is muted, so that it is not taken for a component. */
export const NEUTRAL = "#a9b1bd";
const KIND_COLOURS = {
	"heap": "#4a8fe0",
	"heap-slack": "#9cc4f2",
	"heap-free": "#739fa6",
	"heap-other": "#8789b5",
	"mmap": "#eb9234",
	"file": "#ddd49c",
	"binary": "#5cb88a",
	"stack": "#d9b0dc",
	"unknown": "#b89578",
};
/** Colours that are nearer than this, by distanceOf, are hard to tell apart in thin bands. */
const LEAST_DISTANCE = 85;

const kindColours = new Map(Object.entries(KIND_COLOURS));
const fixedColours = new Map([[OTHERS, "#cfd3d9"]]);
for (const [kind, colour] of kindColours) fixedColours.set(`[${kind}]`, colour);
const keptColours = new Map(fixedColours);
/** @type {Map<string, string>} Those that differ in the present view. */
const borrowedColours = new Map();

/**
 * The eye tells greens apart best, and so the channels have different weights.
 * @param {string} one
 * @param {string} other
 */
function distanceOf(one, other) {
	const [a, b] = [one, other].map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
	return Math.sqrt([3, 4, 2].reduce((sum, weight, i) => sum + weight * (a[i] - b[i]) ** 2, 0));
}

/**
 * @param {string} colour
 * @param {string[]} taken
 */
function clearanceOf(colour, taken) {
	return Math.min(LEAST_DISTANCE, ...taken.map((other) => distanceOf(colour, other)));
}

/**
 * The first colour that is unlike all those, or else the least like them.
 * @param {string[]} taken
 */
function pickColour(taken) {
	return PALETTE.reduce((best, next) => (clearanceOf(next, taken) > clearanceOf(best, taken) ? next : best));
}

/**
 * Gives a colour to each name that has none, unlike those of the names just before it.
 * @param {string[]} names The largest first.
 */
export function keepColours(names) {
	for (const [index, name] of names.entries()) {
		if (keptColours.has(name)) continue;
		const near = names.slice(Math.max(index - PALETTE.length / 2, 0), index + PALETTE.length / 2);
		keptColours.set(name, pickColour(near.flatMap((other) => keptColours.get(other) ?? [])));
	}
}

/**
 * Starts a view, in which no two of these names look the same.
 * @param {string[]} names Of the timeline's bands, the largest first.
 */
export function separateColours(names) {
	borrowedColours.clear();
	const taken = names.flatMap((name) => fixedColours.get(name) ?? []);
	for (const name of names.filter((one) => !fixedColours.has(one))) {
		const kept = keptColours.get(name);
		const colour = kept && clearanceOf(kept, taken) >= LEAST_DISTANCE ? kept : pickColour(taken);
		(kept ? borrowedColours : keptColours).set(name, colour);
		taken.push(colour);
	}
}

/**
 * @param {string} name
 * @param {string} by The dimension.
 */
export function colourOf(name, by) {
	return (by === "kind" && kindColours.get(name)) || borrowedColours.get(name) || keptColours.get(name) || NEUTRAL;
}
