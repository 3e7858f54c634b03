/* What the page says in words: how far the numbers can be trusted, and what was left out. */
import { nearestDumpWith } from "./dimensions.js";
import { byId, fill, make } from "./dom.js";
import { OTHERS, clip, formatCount, formatSize, formatTime } from "./format.js";
/** @import { View } from "./items.js" */
/** @import { Contents, Process } from "./process.js" */

const LISTED_CHECKPOINTS = 50;

/** @param {View} view */
export function showMisses({ misses, process, moment }) {
	byId("misses").hidden = misses.length === 0;
	byId("misses").textContent =
		`${misses.join(" ")} This is ${clip(process.label)} in dump ${process.dumps[moment].number}.`;
}

/** @param {View} view */
export function showCaveats({ process, by, moment, base }) {
	const { dumps, warnings } = process;
	const unscanned = [base ?? [], moment].flat().flatMap((dump) => {
		const [one, nearest] = [dump, nearestDumpWith(process, by, dump)].map((index) => dumps[index].number);
		return one === nearest ? [] : [`Dump ${one} has no ${by}s. The nearest that has them is dump ${nearest}.`];
	});
	const own = dumps[moment].caveats;
	const other = base === null ? [] : dumps[base].caveats
		.filter((text) => !own.includes(text))
		.map((text) => `Dump ${dumps[base].number}: ${text}`);
	const troubled = dumps.filter(({ hasTrouble }) => hasTrouble);
	const elsewhere = troubled.length > 0 && !dumps[moment].hasTrouble && !dumps[base ?? moment].hasTrouble
		? [`The recording had trouble in dump ${troubled[0].number}; the timeline marks where in red.`]
		: [];
	const texts = [...unscanned, ...warnings, ...own, ...other, ...elsewhere];
	fill(byId("caveats"), texts.map((text) => make("p", "notice", clip(text))));
}

/**
 * @param {Process} process
 * @param {Contents} contents
 */
export function showNotes({ peakNotes, churn, foldedCount, checkpoints, checkpointCount }, contents) {
	const points = checkpoints.slice(0, LISTED_CHECKPOINTS).map(({ label, seconds, rss }) =>
		`${formatTime(seconds)}: ${clip(label, 200)}, with an RSS of ${formatSize(rss)}`);
	if (checkpointCount > points.length)
		points.push(`And ${formatCount(checkpointCount - points.length)} more; dmprof phases lists them all.`);
	const omissions = [
		...(foldedCount > 0 ? [`To keep this page small, the ${formatCount(foldedCount)} smallest stacks ` +
			`and mappings are folded into ${OTHERS}. The sums of kinds and components are exact.`] : []),
		...contents.processes.flatMap(({ label, problem }) =>
			(problem ? [`${label} could not be read: ${problem}`] : [])),
	];
	const sections = Object.entries({
		"About the peak": peakNotes, "Most frequent allocations": churn, "Left out": omissions, "Checkpoints": points,
	});
	fill(byId("notes"), sections.flatMap(([heading, paragraphs]) => (paragraphs.length > 0
		? [make("h2", "", heading), ...paragraphs.map((text) => make("p", "", clip(text)))]
		: [])));
}
