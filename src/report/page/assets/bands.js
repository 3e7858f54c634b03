/* The layers of the timeline: each kind or component's resident bytes in every dump. */
import { assignColours, colourOf } from "./colours.js";
import { OTHERS } from "./format.js";
import { partition } from "./items.js";
/** @import { Process } from "./process.js" */

/** @typedef {{name: string, colour: string, resident: Float64Array}} Band */

const BAND_LIMIT = 10;
/** These lie on top. Free pages mirror the blocks, and would shake every band above them. */
const LIFTED_KINDS = ["heap-other", "heap-free", "profiler"];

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
 * @param {Process} process
 * @param {number} grouping
 * @returns {Band[]}
 */
export function bandsOf({ classes, dumps }, grouping) {
	const ranked = [...partition(classes, ({ names }) => names[grouping])]
		.map(([name, parts]) => {
			const resident = addSeries(parts, dumps.length);
			return { name, resident, highest: resident.reduce((a, b) => Math.max(a, b)) };
		})
		.sort((a, b) => b.highest - a.highest);
	if (grouping > 0) assignColours(ranked.map(({ name }) => name), BAND_LIMIT);

	const shown = ranked.filter(({ highest }) => highest > 0);
	if (shown.length > BAND_LIMIT) {
		const resident = addSeries(shown.splice(BAND_LIMIT - 1), dumps.length);
		shown.push({ name: OTHERS, resident, highest: 0 });
	}
	const lifted = LIFTED_KINDS.map((kind) => (grouping > 0 ? `[${kind}]` : kind));
	return shown
		.sort((a, b) => lifted.indexOf(a.name) - lifted.indexOf(b.name))
		.map(({ name, resident }) => ({ name, resident, colour: colourOf(name, grouping) }))
		.reverse();
}
