/* The card with the peak and its largest owners. */
import { colourOf, keepColours } from "./colours.js";
import { nameIn, nearestDumpWith } from "./dimensions.js";
import { byId, fill, make, paint } from "./dom.js";
import { OTHERS, formatShare, formatSize, formatTime, nameElement } from "./format.js";
import { errorOf, itemsOf, partition, sumOf } from "./items.js";
/** @import { Item, View } from "./items.js" */

const PEAK_ROW_COUNT = 3;
const PEAK_BAR_PARTS = 300;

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

/**
 * The most telling parts that the run has, other than the groups that the card lists already.
 * @param {Item[]} items
 * @param {View["by"]} by
 * @param {number} policy
 * @returns {[string, ReturnType<typeof largestParts>]}
 */
function largestOwners(items, by, policy) {
	const types = largestParts(items, ({ names: [kind], place }) => (kind === "heap" && place?.tags.type) || undefined);
	if (types.length > 0 && by !== "type") return ["types", types];
	if (types.length > 0) return ["holders", largestParts(items, ({ place }) => place?.tags.holder || undefined)];
	const owned = items.filter(hasOwningFunction);
	if (owned.length === 0) return ["mappings", largestParts(items, ({ place }) => place?.detail || undefined)];
	return by === "caller" || by === "function"
		? ["components", largestParts(items, (item) => nameIn(item, "component", policy))]
		: ["functions", largestParts(owned, (item) => item.function)];
}

/** @param {View} view */
export function showPeak(view) {
	const { process } = view;
	const split = view.within[0]?.[0] ?? view.by;
	const by = nearestDumpWith(process, split, process.peak) === process.peak ? split : "caller";
	const items = itemsOf({ ...view, by, within: [], through: "", moment: process.peak, base: null, query: "" });
	const whole = sumOf(items);
	const { seconds, swap, overhead: { [process.value]: overhead } } = process.dumps[process.peak];
	const isSeries = process.dumps.length > 1;
	const counted = process.hasResidency ? process.value : "allocated";
	const measure = process.isCore ? "memory in the core file" : `${counted} memory`;
	byId("peak-heading").textContent = isSeries ? `Peak ${measure}` : measure;
	byId("peak-size").textContent = formatSize(whole.resident);
	byId("peak-when").textContent = [
		isSeries && `at ${formatTime(seconds)}`,
		process.limit > 0 && `of a limit of ${formatSize(process.limit)}`,
		swap > 0 && `${formatSize(swap)} in swap`,
		overhead > 0 && `plus ${formatSize(overhead)} for the profiler`,
	].filter(Boolean).join(", ");

	const groups = largestParts(items, (item) => item.group);
	if (by !== "kind") keepColours(groups.slice(0, PEAK_BAR_PARTS).map(({ name }) => name));
	fill(byId("peak-bar"), groups.filter(({ sum }) => sum.resident > whole.resident / PEAK_BAR_PARTS)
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

	const [heading, owners] = largestOwners(items, by, view.policy);
	byId("peak-owners-heading").textContent = `Largest ${heading}`;
	fill(byId("peak-owners"), list(owners));
}
