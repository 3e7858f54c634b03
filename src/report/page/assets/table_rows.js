/* The rows of the table: kinds or components, then functions, then stacks. */
import { OTHERS, formatCount } from "./format.js";
import { partition, sumOf } from "./items.js";
/** @import { Item, Sum } from "./items.js" */
/** @import { Frame, Place } from "./process.js" */

/**
 * @typedef {object} TableRow
 * @property {string} key The same in every dump.
 * @property {string} parentKey
 * @property {number} level From 1.
 * @property {string} name
 * @property {Item[]} items
 * @property {Sum} sum
 * @property {Place | null} place At the last level.
 * @property {boolean} canOpen
 * @property {boolean} [isMore] Stands for the rows that are not listed yet.
 *
 * @typedef {object} TableState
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
 * How many callers all these stacks share, which therefore do not tell them apart.
 * @param {Place[]} places
 */
function countSharedCallers(places) {
	if (places.length < 2) return 0;
	/** @type {(place: Place, step: number) => string | undefined} */
	const caller = (place, step) => place.frames()[place.owner + 1 + step]?.name;
	let shared = 0;
	while (places.every((place) =>
		caller(place, shared + 1) && caller(place, shared) === caller(places[0], shared))) shared++;
	return shared;
}

/**
 * @param {Place} place
 * @param {number} sharedCallers
 */
function describePlace(place, sharedCallers) {
	const frames = place.frames();
	const first = place.owner + 1 + sharedCallers;
	const tags = [place.detail, place.thread, place.context, place.pool].filter(Boolean);
	const path = [
		frames[place.owner]?.source ? locationOf(frames[place.owner], 0) : "",
		...(sharedCallers > 0 ? ["← …"] : []),
		...frames.slice(first, first + NAMED_CALLERS).map(({ name }) => `← ${name}`),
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
 * @param {Item[]} items
 * @param {string} parentKey
 * @param {number} level
 * @returns {TableRow[]}
 */
function splitRows(items, parentKey, level) {
	if (level < 3) {
		const parts = partition(items, (item) => (level === 1 ? item.group : item.function));
		return [...parts].map(([name, members]) => ({
			key: keyOf(name, parentKey),
			parentKey,
			level,
			name,
			items: members,
			sum: sumOf(members),
			place: null,
			canOpen: level === 1 ||
				members.some(({ place }) => (place ? place.detail || place.hasStack : name !== OTHERS)),
		}));
	}
	const parts = partition(items, (item) => item.place);
	const shared = countSharedCallers([...parts.keys()].filter((place) => place !== null));
	return [...parts].map(([place, members]) => ({
		key: parentKey + (place?.id ?? OTHERS),
		parentKey,
		level,
		name: place ? describePlace(place, shared) : OTHERS,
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
	const rows = splitRows(items, parentKey, level).sort(state.compare);
	const limit = state.limits.get(parentKey) ?? PAGE_ROWS;
	if (rows.length > limit + 1) {
		const rest = rows.splice(limit);
		const members = rest.flatMap((row) => row.items);
		rows.push({
			...rest[0],
			name: `${formatCount(rest.length)} more…`,
			items: members,
			sum: sumOf(members),
			isMore: true,
		});
	}
	return rows.flatMap((row) => {
		const isOpen = level < 3 && row.canOpen && !row.isMore && state.opened.has(row.key);
		return isOpen ? [row, ...listRows(row.items, state, row.key, level + 1)] : [row];
	});
}
