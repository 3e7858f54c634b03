/* The card with the peak and its largest owners. */
import { colourOf } from "./colours.js";
import { byId, fill, make, paint } from "./dom.js";
import { OTHERS, formatShare, formatSize, formatTime, nameElement } from "./format.js";
import { errorOf, itemsOf, partition, sumOf } from "./items.js";
/** @import { Item, View } from "./items.js" */

const PEAK_ROW_COUNT = 3;

/**
 * @param {Item[]} items
 * @param {(item: Item) => string | undefined} nameOf
 */
function largestParts(items, nameOf) {
	return [...partition(items, nameOf)]
		.map(([name, members]) => ({
			name,
			sum: sumOf(members),
			group: members.reduce((a, b) => (b.resident > a.resident ? b : a)).group,
		}))
		.filter(({ name, sum }) => sum.resident > 0 && name !== OTHERS)
		.sort((a, b) => b.sum.resident - a.sum.resident);
}

/** @param {Item} item */
function hasOwningFunction({ names: [kind], function: name }) {
	return ["heap", "heap-slack", "mmap"].includes(kind) && name !== `[${kind}]`;
}

/** @param {View} view */
export function showPeak(view) {
	const { process } = view;
	const by = view.by === "kind" ? "kind" : "component";
	const items = itemsOf({ ...view, by, within: [], moment: process.peak, base: null, query: "" });
	const whole = sumOf(items);
	const { seconds, swap } = process.dumps[process.peak];
	const isSeries = process.dumps.length > 1;
	const measure = process.hasResidency ? `${process.value} memory` : "allocated memory";
	byId("peak-heading").textContent = isSeries ? `Peak ${measure}` : measure;
	const overhead = process.overhead[process.value];
	byId("peak-size").textContent = formatSize(whole.resident);
	byId("peak-when").textContent = [
		isSeries && `at ${formatTime(seconds)}`,
		process.limit > 0 && `of a limit of ${formatSize(process.limit)}`,
		swap > 0 && `${formatSize(swap)} in swap`,
		overhead > 0 && `plus ${formatSize(overhead)} for the profiler`,
	].filter(Boolean).join(", ");

	const groups = largestParts(items, (item) => item.group);
	fill(byId("peak-bar"), groups.filter(({ sum }) => sum.resident > whole.resident / 300)
		.map(({ name, sum }) => {
			const part = paint(make("span", ""), colourOf(name, by));
			part.style.flexGrow = String(sum.resident);
			return part;
		}));

	const list = (/** @type {typeof groups} */ parts) =>
		parts.slice(0, PEAK_ROW_COUNT).map(({ name, sum, group }) => make("li", "",
			paint(make("span", "swatch"), colourOf(group, by)),
			nameElement(name),
			make("span", "size", (errorOf(sum, whole) ? "~" : "") + formatSize(sum.resident)),
			make("span", "share", formatShare(sum.resident, whole.resident, 0))));
	fill(byId("peak-groups"), list(groups));

	const functions = largestParts(items.filter(hasOwningFunction), (item) => item.function);
	const owners = functions.length > 0
		? functions
		: largestParts(items, (item) => item.place?.detail || undefined);
	byId("peak-owners-heading").textContent =
		functions.length > 0 ? "Largest functions" : "Largest mappings";
	fill(byId("peak-owners"), list(owners));
}
