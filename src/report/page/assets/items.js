/* The memory of one dump, or the change between two, as a flat list to group and to search. */
import { BLOCKS, COLUMN_COUNT, ERROR, VALUE_WEIGHTS, VIRTUAL, sumsAt } from "./changes.js";
import { groupIn, nameIn } from "./dimensions.js";
import { OTHERS } from "./format.js";
/** @import { Dimension } from "./dimensions.js" */
/** @import { Frame, Process, Row } from "./process.js" */

/**
 * @typedef {object} View What the reader has chosen.
 * @property {Process} process
 * @property {Dimension} by
 * @property {number} policy From 1.
 * @property {[Dimension, string][]} within The rows that were opened, outermost first. A kind may be several.
 * @property {string} through If not "", only the stacks with a function of this name are shown.
 * @property {number} moment An index into the dumps.
 * @property {number | null} base The dump that the moment is compared with.
 * @property {string} query In lower case.
 * @property {[number, number] | null} span What the timeline is zoomed to.
 * @property {string[]} path The names down to the box that the flame graph is zoomed to.
 * @property {boolean} ownersFirst
 * @property {string[] | null} opened The keys of the table's open rows, or null for the usual ones.
 * @property {[string, number][]} limits How many rows the table lists, by their parent's key.
 * @property {{id: string, isDescending: boolean} | null} sort The table's column, or null for its first.
 * @property {string[]} chosen The keys of those properties that the reader has set.
 * @property {string[]} misses What the address asked for in vain.
 *
 * @typedef {object} Amounts In a comparison, the first three are changes.
 * @property {number} resident Here and below, that is the process's value, which may be another.
 * @property {number} virtual
 * @property {number} blocks
 * @property {number} before Resident bytes at the base.
 * @property {number} after Resident bytes at the moment.
 *
 * @typedef {Row & Amounts & {group: string, variance: number, isMatch: boolean}} Item
 * @typedef {Amounts & {variance: number, hasRemainder: boolean}} Sum
 */

/**
 * @param {string} text
 * @param {string} query
 */
export function textMatches(text, query) {
	return text.toLowerCase().includes(query);
}

/**
 * @param {Frame} frame
 * @param {string} query
 */
export function frameMatches(frame, query) {
	return [frame.name, frame.source && `${frame.source}:${frame.line}`, frame.module]
		.some((text) => textMatches(text, query));
}

/** @param {View} view */
function rowMatcher({ query, by, policy }) {
	/** @type {Map<Frame, boolean>} */
	const known = new Map();
	const isMatch = (/** @type {Frame} */ frame) => {
		if (!known.has(frame)) known.set(frame, frameMatches(frame, query));
		return known.get(frame);
	};
	return (/** @type {Row} */ row) => {
		const { place } = row;
		const tags = place ? [place.detail, ...Object.values(place.tags)] : [OTHERS];
		return [nameIn(row, by, policy), row.function, ...tags].some((text) => textMatches(text, query)) ||
			Boolean(place?.frames().some(isMatch));
	};
}

/**
 * @param {View} view
 * @returns {Item[]}
 */
export function itemsOf(view) {
	const { rows, changes, value } = view.process;
	const now = sumsAt(changes, rows.length, view.moment);
	const then = sumsAt(changes, rows.length, view.base ?? -1);
	const matches = rowMatcher(view);
	const items = [];
	for (const [index, row] of rows.entries()) {
		const at = index * COLUMN_COUNT;
		const [after, before] = [now, then].map((sums) =>
			VALUE_WEIGHTS[value].reduce((sum, weight, column) => sum + weight * sums[at + column], 0));
		const virtual = now[at + VIRTUAL] - then[at + VIRTUAL];
		const blocks = now[at + BLOCKS] - then[at + BLOCKS];
		if (!after && !before && !virtual && !blocks) continue;
		const group = groupIn(row, view);
		if (group === undefined) continue;
		items.push({
			names: row.names,
			function: row.function,
			place: row.place,
			group,
			resident: after - before,
			virtual,
			blocks,
			before,
			after,
			variance: now[at + ERROR] ** 2 + then[at + ERROR] ** 2,
			isMatch: !view.query || matches(row),
		});
	}
	return items;
}

/**
 * @param {Item[]} items
 * @returns {Sum}
 */
export function sumOf(items) {
	const sum = {
		resident: 0, virtual: 0, blocks: 0, before: 0, after: 0, variance: 0, hasRemainder: false,
	};
	for (const item of items) {
		sum.resident += item.resident;
		sum.virtual += item.virtual;
		sum.blocks += item.blocks;
		sum.before += item.before;
		sum.after += item.after;
		sum.variance += item.variance;
		sum.hasRemainder ||= item.names[0] === "heap-other";
	}
	return sum;
}

/**
 * The standard deviation of a part's resident bytes. As in src/ledger/group.c, heap-other is what
 * the estimates leave of an exact sum, so with it the errors outside the part are what counts.
 * @param {Sum} part
 * @param {Sum} whole
 */
export function errorOf(part, whole) {
	const variance = part.hasRemainder ? whole.variance - part.variance : part.variance;
	return Math.round(Math.sqrt(Math.max(variance, 0)));
}

/**
 * @template Member, Key
 * @param {Member[]} members
 * @param {(member: Member) => Key | undefined} keyOf Undefined leaves a member out.
 */
export function partition(members, keyOf) {
	/** @type {Map<Key, Member[]>} */
	const parts = new Map();
	for (const member of members) {
		const key = keyOf(member);
		if (key === undefined) continue;
		const part = parts.get(key);
		if (part) part.push(member);
		else parts.set(key, [member]);
	}
	return parts;
}
