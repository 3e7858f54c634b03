/* The layers of the timeline: each group's bytes in every dump. */
import { seriesOf } from "./changes.js";
import { colourOf, keepColours, separateColours } from "./colours.js";
import { groupIn } from "./dimensions.js";
import { OTHERS } from "./format.js";
/** @import { View } from "./items.js" */

/** @typedef {{name: string, colour: string, resident: Float64Array}} Band */

const BAND_LIMIT = 10;
const COLOURED_LIMIT = 200;
/** These lie on top. Free pages mirror the blocks, and would shake every band above them. */
const LIFTED_KINDS = ["heap-other", "heap-free"];

/**
 * @param {{resident: Float64Array}[]} parts
 * @param {number} dumpCount
 */
function addSeries(parts, dumpCount) {
	const sum = new Float64Array(dumpCount);
	for (const { resident } of parts)
		for (let dump = 0; dump < dumpCount; dump++) sum[dump] += resident[dump];
	return sum;
}

/**
 * From the top of the stack down. The largest lies at the bottom, where its shape is plainest.
 * @param {View} view
 * @returns {Band[]}
 */
export function bandsOf(view) {
	const { dumps, rows } = view.process;
	/** @type {Map<string, number>} */
	const numbers = new Map();
	const groups = rows.map((row) => {
		const name = groupIn(row, view);
		if (name === undefined) return -1;
		if (!numbers.has(name)) numbers.set(name, numbers.size);
		return numbers.get(name) ?? -1;
	});
	const series = seriesOf(view.process, numbers.size, (row) => groups[row]);
	const ranked = [...numbers.keys()]
		.map((name, i) => ({ name, resident: series[i], highest: series[i].reduce((a, b) => Math.max(a, b)) }))
		.sort((a, b) => Number(a.name === OTHERS) - Number(b.name === OTHERS) || b.highest - a.highest);

	const shown = ranked.filter(({ highest }) => highest > 0);
	if (shown.length > BAND_LIMIT) {
		const resident = addSeries(shown.splice(BAND_LIMIT - 1), dumps.length);
		shown.push({ name: OTHERS, resident, highest: 0 });
	}
	if (view.by !== "kind") {
		separateColours(shown.map(({ name }) => name));
		keepColours(ranked.slice(0, COLOURED_LIMIT).map(({ name }) => name));
	}
	const lifted = LIFTED_KINDS.map((kind) => (view.by === "kind" ? kind : `[${kind}]`));
	return shown
		.sort((a, b) => lifted.indexOf(a.name) - lifted.indexOf(b.name))
		.map(({ name, resident }) => ({ name, resident, colour: colourOf(name, view.by) }))
		.reverse();
}
