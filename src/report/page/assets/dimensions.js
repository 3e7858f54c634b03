/* What memory can be split by, and each row's name in every such dimension. */
import { OTHERS } from "./format.js";
/** @import { Process, Row } from "./process.js" */
/** @import { View } from "./items.js" */

/** By the names that --by takes: a heading, an explanation, and what a row of it opens into. */
export const DIMENSIONS = {
	"caller": ["Your function", "the innermost function of your own code; or the owner, if there is none",
		"caller-source"],
	"caller-source": ["Your line", "the line of that function", "function"],
	"component": ["Component", "a library or a part of the program, as the policy's rules name it", "function"],
	"kind": ["Kind", "what sort of memory it is; see below", "caller"],
	"process": ["Process", "NAME.PID", "caller"],
	"function": ["Function", "the owner, which is the innermost function that is not just an allocator", "source"],
	"source": ["Source line", "the owner's line", "kind"],
	"module": ["Module", "the executable or library that the owner is in", "function"],
	"holder": ["Holder", "in a scanned dump, the variable or stack from which a block is reached", "caller"],
	"type": ["Type", "with snapshot --heap, the class of the object that a block is or belongs to", "path"],
	"path": ["Path", "the way from the holder to a block, without indexes and keys", "type"],
	"thread": ["Thread", "the thread that allocated, with record --thread-names", "caller"],
	"context": ["Context", "the spans that were open, as marked with dmprof.h", "caller"],
	"pool": ["Pool", "an allocator of the program's own, as marked with dmprof.h", "caller"],
	"mapping": ["Mapping", "the mapped file", "kind"],
};
/** @typedef {keyof typeof DIMENSIONS} Dimension */

export const SCAN_DIMENSIONS = ["holder", "type", "path"];

export const KIND_MEANINGS = new Map(Object.entries({
	"heap": "live blocks, as the program asked for them",
	"heap-slack": "the unused rest of the pages that live blocks pin: fragmentation",
	"heap-free": "free pages that the allocator keeps",
	"heap-other": "the allocator's memory, where its blocks were not recorded",
	"mmap": "memory that the program mapped itself",
	"file": "mapped files",
	"binary": "the code and data of the executable and its libraries",
	"stack": "threads' stacks",
	"unknown": "mappings with no known owner",
}));

/**
 * @param {string | null} name
 * @returns {name is Dimension}
 */
export function isDimension(name) {
	return name !== null && Object.hasOwn(DIMENSIONS, name);
}

/** @param {string} name Of a row, which may be a kind with or without brackets. */
export function meaningOf(name) {
	return KIND_MEANINGS.get(name.replace(/^\[(.*)\]$/, "$1"));
}

/**
 * As dmprof summary names it, unless the row was folded.
 * @param {Row} row
 * @param {Dimension} by
 * @param {number} policy From 1.
 */
export function nameIn({ names, function: name, place }, by, policy) {
	if (by === "kind") return names[0];
	if (by === "component") return names[policy];
	if (by === "process") return names[names.length - 1];
	if (by === "function") return name;
	if (!place) return OTHERS;
	const isStack = names[0] === "stack";
	let own = place.tags[by];
	if (by === "mapping") own = isStack ? "" : place.detail;
	if (by === "thread" && isStack) own = place.detail;
	if (by === "type" && (names[0] === "heap" || names[0] === "heap-slack")) own ||= "[untyped]";
	return own || `[${names[0]}]`;
}

/**
 * The name of a row's group, or undefined if it lies outside the rows that were opened.
 * @param {Row} row
 * @param {View} view
 */
export function groupIn(row, { within, through, by, policy }) {
	const isInside = within.every(([outer, name]) =>
		(outer === "kind" ? name.split(",").includes(row.names[0]) : nameIn(row, outer, policy) === name));
	const isShown = isInside && (!through || row.place?.frames().some(({ name }) => name === through));
	return isShown ? nameIn(row, by, policy) : undefined;
}

/**
 * Only some dumps have holders, types and paths. Returns the given dump unless it lacks what another has.
 * @param {Process} process
 * @param {Dimension} by
 * @param {number} dump
 */
export function nearestDumpWith({ scans }, by, dump) {
	const [nearest] = [...scans[by] ?? []].sort((a, b) => Math.abs(a - dump) - Math.abs(b - dump));
	return nearest ?? dump;
}

/**
 * Whether a row is better told by the way from its holder than by its stack.
 * @param {Row} row
 * @param {Dimension} by
 */
export function goesByPath({ place }, by) {
	return Boolean(place?.tags.holder && (place.tags.type || place.tags.path !== place.tags.holder) &&
		(!place.hasStack || SCAN_DIMENSIONS.includes(by)));
}

/**
 * The change that shows only one group, split further.
 * @param {View} view
 * @param {string} name
 * @returns {Partial<View>}
 */
export function openGroup({ process, within, by }, name) {
	const used = [...within.map(([outer]) => outer), by];
	const usual = by === "holder" && process.scans.type.length > 0 ? "path" : DIMENSIONS[by][2];
	const next = [usual, ...Object.keys(DIMENSIONS)].filter(isDimension).find((one) => !used.includes(one));
	return next ? { within: [...within, [by, name]], by: next } : {};
}

export const PEAK_MEANING = "Of the dumps that are about as high as the highest, the one with the most " +
	"memory in use. Another can be a few percent higher, with pages that the allocator keeps.";
