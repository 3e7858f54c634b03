/* The columns of the table, and the frames of an opened stack. */
import { make } from "./dom.js";
import { clip, formatChange, formatCount, formatShare, formatSize } from "./format.js";
import { errorOf, partition, sumOf } from "./items.js";
import { sourceElements } from "./source.js";
import { locationOf } from "./table_rows.js";
/** @import { Item, Sum, View } from "./items.js" */
/** @import { Place, Process } from "./process.js" */

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} heading
 * @property {(sum: Sum) => number} value
 * @property {(value: number, sum: Sum) => string} format
 * @property {(value: number) => string} [style] A class for the cell.
 */

const minor = () => "minor";
const signed = (/** @type {number} */ change) => ["loss", "minor", "gain"][Math.sign(change) + 1];

/**
 * @param {View} view
 * @param {Sum} whole
 * @returns {Column[]} The first is what rows are sorted by at first.
 */
export function columnsOf({ process, moment, base }, whole) {
	const mark = (/** @type {Sum} */ sum) => (errorOf(sum, whole) > 0 ? "~" : "");
	if (base !== null) {
		const [from, to] = [base, moment].map((dump) => `#${process.dumps[dump].number}`);
		return [
			{
				id: "resident",
				heading: "Change",
				value: (sum) => sum.resident,
				format: (value, sum) => mark(sum) + formatChange(value),
				style: signed,
			},
			{ id: "before", heading: `In ${from}`, value: (sum) => sum.before, format: formatSize, style: minor },
			{ id: "after", heading: `In ${to}`, value: (sum) => sum.after, format: formatSize, style: minor },
			{
				id: "blocks",
				heading: "Blocks",
				value: (sum) => sum.blocks,
				format: (value) => formatChange(value, formatCount),
				style: minor,
			},
		];
	}

	const counted = process.hasResidency ? process.value : "allocated";
	/** @type {(Column | false)[]} */
	const columns = [
		{
			id: "resident",
			heading: process.isCore ? "In the core" : counted.replace(/./, (first) => first.toUpperCase()),
			value: (sum) => sum.resident,
			format: (value, sum) => mark(sum) + formatSize(value),
		},
		process.dumps[moment].isEstimated && {
			id: "error",
			heading: "Error",
			value: (sum) => errorOf(sum, whole),
			format: (value) => (value ? `±${formatSize(value)}` : ""),
			style: minor,
		},
		{
			id: "share",
			heading: "Share",
			value: (sum) => sum.resident,
			format: (value) => formatShare(value, whole.resident),
			style: () => "share",
		},
		process.hasResidency &&
			{ id: "virtual", heading: "Virtual", value: (sum) => sum.virtual, format: formatSize, style: minor },
		{
			id: "blocks",
			heading: "Blocks",
			value: (sum) => sum.blocks,
			format: (value) => (value ? formatCount(value) : ""),
			style: minor,
		},
	];
	return columns.filter((column) => column !== false);
}

/**
 * @param {Column[]} columns
 * @param {Sum} sum
 */
export function cellsOf(columns, sum) {
	return columns.map((column) => {
		const value = column.value(sum);
		const cell = make("td", column.style?.(value) ?? "", column.format(value, sum));
		cell.dataset.column = column.id;
		cell.title = formatCount(value) + (column.id === "blocks" ? " blocks" : " bytes");
		return cell;
	});
}

/**
 * @param {Process} process
 * @param {Place} place
 * @param {Item[]} items The place's.
 * @param {(bytes: number) => string} format
 */
export function framesOf(process, place, items, format) {
	const kinds = [...partition(items, ({ names }) => names[0])]
		.map(([kind, members]) => `${kind} ${format(sumOf(members).resident)}`);
	const { detail: mapping, tags: { thread, context, pool, holder, type, path } } = place;
	const tags = Object.entries({ mapping, thread, context, pool, holder, path: path === holder ? "" : path, type })
		.filter(([, value]) => value)
		.map(([tag, value]) => `${tag} ${clip(value)}`);

	const list = make("ol", "");
	for (const [index, frame] of place.frames().entries()) {
		const role = ["wrapper", "owning", ""][Math.sign(index - place.owner) + 1];
		const where = make("span", "quiet", clip(locationOf(frame, 1)), frame.isInlined ? " (inlined)" : "");
		where.title = clip(`${locationOf(frame, Infinity)} in ${frame.module}`);
		list.append(make("li", role, make("b", "", clip(frame.name)), " ", where));
	}
	return [
		make("p", "", [...kinds, ...tags].join(" · ")), ...sourceElements(process, place.tags["caller-source"]), list,
	];
}
