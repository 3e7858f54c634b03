/* The rows of the table: the groups of a dimension, then functions or paths, then stacks. */
import { goesByPath, nameIn } from "./dimensions.js";
import { OTHERS, formatCount } from "./format.js";
import { partition, sumOf } from "./items.js";
/** @import { Dimension } from "./dimensions.js" */
/** @import { Item, Sum } from "./items.js" */
/** @import { Frame, Place } from "./process.js" */

/**
 * @typedef {object} TableRow
 * @property {string} key The same in every dump.
 * @property {string} parentKey
 * @property {number} level From 1.
 * @property {string} name
 * @property {() => string} [hint] What helps to tell it, if its name says little.
 * @property {Item[]} items
 * @property {Sum} sum
 * @property {Place | null} place At the last level.
 * @property {boolean} canOpen
 * @property {boolean} [isMore] Stands for the rows that are not listed yet.
 *
 * @typedef {object} TableState
 * @property {Dimension} by
 * @property {Set<string>} opened
 * @property {Map<string, number>} limits How many rows to list, by their parent's key.
 * @property {(a: TableRow, b: TableRow) => number} compare
 */

export const PAGE_ROWS = 25;
const NAMED_CALLERS = 4;

/**
 * @param {Frame} frame
 * @param {number} folders How many of the file's to keep.
 */
export function locationOf({ source, line, module, name }, folders) {
	if (!source) return name.startsWith(`${module}+`) ? "" : module;
	return source.split("/").slice(-1 - folders).join("/") + (line ? `:${line}` : "");
}

/**
 * Whether a frame is known only by its offset in a file that has no symbol for it.
 * @param {Frame} frame
 */
export function isUnnamed({ name, module }) {
	return name.startsWith(`${module}+`) || name === "??";
}

/**
 * The callers of the owner that have names, if any has.
 * @param {Place} place
 */
function namedCallers(place) {
	const callers = place.frames().slice(place.owner + 1);
	const named = callers.filter((frame) => !isUnnamed(frame));
	return named.length > 0 ? named : callers;
}

/**
 * A function that has no name is told by the nearest caller that has one, in its largest stack.
 * @param {string} name
 * @param {Item[]} items
 */
function describeFunction(name, items) {
	const { place } = items.reduce((a, b) => (Math.abs(b.resident) > Math.abs(a.resident) ? b : a));
	const owner = place?.frameAt(place.owner);
	const [caller] = place && owner?.name === name && isUnnamed(owner) ? namedCallers(place) : [];
	return caller && !isUnnamed(caller) ? `under ${caller.name}` : "";
}

/**
 * How many callers all these stacks share, which therefore do not tell them apart.
 * @param {Place[]} places
 */
function countSharedCallers(places) {
	if (places.length < 2) return 0;
	const stacks = places.map(namedCallers);
	let shared = 0;
	while (stacks.every((stack) => stack[shared + 1] && stack[shared].name === stacks[0][shared].name)) shared++;
	return shared;
}

/**
 * @param {Place} place
 * @param {number} sharedCallers
 * @param {string} type
 */
function describePlace(place, sharedCallers, type) {
	const frames = place.frames();
	const tags = [type, place.detail, place.tags.thread, place.tags.context, place.tags.pool].filter(Boolean);
	const path = [
		frames[place.owner]?.source ? locationOf(frames[place.owner], 0) : "",
		...(sharedCallers > 0 ? ["← …"] : []),
		...namedCallers(place).slice(sharedCallers, sharedCallers + NAMED_CALLERS).map(({ name }) => `← ${name}`),
	].filter(Boolean).join(" ");
	return [...new Set(tags), path].filter(Boolean).join(" · ") || frames[0]?.name || "[no stack]";
}

/**
 * @param {string} name Of a kind, a component or a function.
 * @param {string} parentKey
 */
export function keyOf(name, parentKey = "") {
	return parentKey + JSON.stringify(name);
}

/**
 * The name of an item's row within its group.
 * @param {Item} item
 * @param {Dimension} by
 */
export function partOf(item, by) {
	if (!item.place || !goesByPath(item, by)) return item.function;
	const { holder, path } = item.place.tags;
	if (by === "holder") return path.slice(holder.length).trim() || holder;
	return by === "path" ? nameIn(item, "type", 1) : path;
}

/**
 * @param {Item[]} items
 * @param {Dimension} by
 * @param {string} parentKey
 * @param {number} level
 * @returns {TableRow[]}
 */
function splitRows(items, by, parentKey, level) {
	const typeOf = (/** @type {Place} */ { tags }) => (by === "type" || by === "path" ? "" : tags.type);
	if (level < 3) {
		const parts = partition(items, (item) => (level === 1 ? item.group : partOf(item, by)));
		return [...parts].map(([name, members]) => ({
			key: keyOf(name, parentKey),
			parentKey,
			level,
			name,
			hint: () => describeFunction(name, members),
			items: members,
			sum: sumOf(members),
			place: null,
			canOpen: level === 1 ||
				members.some(({ place }) =>
					(place ? place.detail || place.hasStack || typeOf(place) : name !== OTHERS)),
		}));
	}
	const parts = partition(items, (item) => item.place);
	const shared = countSharedCallers([...parts.keys()].filter((place) => place !== null));
	return [...parts].map(([place, members]) => ({
		key: parentKey + (place?.id ?? OTHERS),
		parentKey,
		level,
		name: place ? describePlace(place, shared, typeOf(place)) : OTHERS,
		items: members,
		sum: sumOf(members),
		place,
		canOpen: Boolean(place?.hasStack),
	}));
}

/**
 * The rows on show, from the top down.
 * @param {Item[]} items
 * @param {TableState} state
 * @returns {TableRow[]}
 */
export function listRows(items, state, parentKey = "", level = 1) {
	const rows = splitRows(items, state.by, parentKey, level).sort(state.compare);
	const limit = state.limits.get(parentKey) ?? PAGE_ROWS;
	if (rows.length > limit + 1) {
		const rest = rows.splice(limit);
		const members = rest.flatMap((row) => row.items);
		rows.push({
			...rest[0],
			name: `${formatCount(rest.length)} more…`,
			items: members,
			sum: sumOf(members),
			hint: undefined,
			isMore: true,
		});
	}
	return rows.flatMap((row) => {
		const isOpen = level < 3 && row.canOpen && !row.isMore && state.opened.has(row.key);
		return isOpen ? [row, ...listRows(row.items, state, row.key, level + 1)] : [row];
	});
}
