/* Unpacks what src/report/page/page.c and tables.c put in the page. */
import { seriesOf } from "./changes.js";
import { SCAN_DIMENSIONS } from "./dimensions.js";
import { byId } from "./dom.js";
import { OTHERS } from "./format.js";
/** @import { Value } from "./changes.js" */
/** @import { Finding } from "./findings.js" */

/**
 * @typedef {object} Contents
 * @property {string} version
 * @property {string[]} policies
 * @property {Listed[]} processes The page opens on the first.
 *
 * @typedef {object} Listed
 * @property {string} label
 * @property {number} peak
 * @property {number} peakPrivate
 * @property {number} pid
 * @property {number} parent
 * @property {string} command As the process last set it.
 * @property {string | null} ending
 * @property {string | null} problem Why it could not be read.
 * @property {boolean} [isMember] It has no block of its own, and is seen within the service.
 *
 * @typedef {object} Dump
 * @property {number} number
 * @property {number} seconds
 * @property {string} reason
 * @property {number} swap
 * @property {boolean} isEstimated
 * @property {boolean} hasTrouble
 * @property {Record<Value, number>} overhead The profiler's own memory, which is in no row.
 * @property {string[]} caveats
 *
 * @typedef {object} Head
 * @property {string} label
 * @property {string} command
 * @property {boolean} hasResidency
 * @property {boolean} isCore Its resident bytes are those that the core file has.
 * @property {boolean} hasSharing
 * @property {Value} usualValue
 * @property {number} limit Of its container's memory, or 0.
 * @property {Finding[]} answer What dmprof why says of the whole run, where that reads more than findings.
 * @property {Finding[]} findings
 * @property {string[]} stopped The processes whose recording stopped or never began.
 * @property {Record<string, {first: number, lines: string[]}>} sources By PATH:LINE.
 * @property {Dump[]} dumps
 * @property {number} peak An index into dumps, like chosen.
 * @property {number} chosen
 * @property {string[]} peakNotes
 * @property {string[]} churn About the calls that allocate most often.
 * @property {string[]} warnings About the whole run, such as that the process was killed.
 * @property {{seconds: number, label: string, rss: number}[]} checkpoints
 * @property {number} checkpointCount With those that were left out.
 *
 * @typedef {object} Tables A name is an index into strings, and -1 is anything absent.
 * @property {Head} head
 * @property {number} foldedCount
 * @property {string[]} strings
 * @property {number[][]} classes The kind, the component under each policy, and the process.
 * @property {number[][]} symbols The module, then each frame's function, source and line.
 * @property {number[]} nodes From node 1 on: the distance back to the caller, and the symbol.
 * @property {number[]} places The node, count of wrappers, detail, and each of PLACE_TAGS.
 * @property {number[]} rows The class, function and place.
 *
 * @typedef {{name: string, source: string, line: number, module: string, isInlined: boolean}} Frame
 *
 * @typedef {object} Place A stack, a mapping, or both. What it lacks is "".
 * @property {number} id
 * @property {boolean} hasStack
 * @property {() => Frame[]} frames Innermost first.
 * @property {(index: number) => Frame | undefined} frameAt One of them, without listing them all.
 * @property {number} owner An index into the frames.
 * @property {string} detail
 * @property {Record<string, string>} tags
 *
 * @typedef {{names: string[], function: string, place: Place | null}} Row With its class's names.
 *
 * @typedef {Head & {
 *   foldedCount: number, rows: Row[], changes: Uint8Array, totals: Float64Array,
 *   index: number, value: Value, scans: Record<string, number[]>
 * }} Process Its scans are the dumps that have each of SCAN_DIMENSIONS.
 */

const PLACE_TAGS = [
	"thread", "context", "pool", "holder", "type", "path", "module", "source", "caller", "caller-source",
];

/**
 * A block is a line of JSON and then any bytes, deflated and in base64.
 * @param {string} id
 */
async function unpack(id) {
	const text = atob(byId(id).textContent ?? "");
	const packed = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
	const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
	const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
	const end = bytes.indexOf(10);
	const document = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
	return { document, rest: bytes.subarray(end + 1) };
}

/** @returns {Promise<Contents>} */
export async function loadContents() {
	return (await unpack("contents")).document;
}

/**
 * @template Result
 * @param {number[]} flat
 * @param {number} width
 * @param {(fields: number[], index: number) => Result} read
 */
function readRecords(flat, width, read) {
	return Array.from({ length: flat.length / width }, (_, index) =>
		read(flat.slice(index * width, (index + 1) * width), index));
}

/** @param {Tables} tables */
function readPlaces({ strings, symbols, nodes, places }) {
	const text = (/** @type {number} */ index) => strings[index] ?? "";
	const symbolFrames = symbols.map(([module, ...fields]) =>
		readRecords(fields, 3, ([name, source, line], index) => ({
			name: text(name),
			source: text(source),
			line,
			module: text(module),
			isInlined: (index + 1) * 3 < fields.length,
		})));

	/** @param {number} innermost */
	function walk(innermost) {
		const frames = [];
		for (let node = innermost; node > 0; node -= nodes[2 * node - 2])
			for (const frame of symbolFrames[nodes[2 * node - 1]]) frames.push(frame);
		return frames;
	}

	/** @type {(innermost: number, index: number) => Frame | undefined} */
	function walkTo(innermost, index) {
		for (let node = innermost, left = index; node > 0; node -= nodes[2 * node - 2]) {
			const frames = symbolFrames[nodes[2 * node - 1]];
			if (left < frames.length) return frames[left];
			left -= frames.length;
		}
		return undefined;
	}

	return readRecords(places, 3 + PLACE_TAGS.length, (fields, id) => {
		const node = fields[0];
		/** @type {Frame[] | undefined} */
		let frames;
		return {
			id,
			hasStack: node > 0,
			frames: () => (frames ??= walk(node)),
			frameAt: (/** @type {number} */ index) => (frames ? frames[index] : walkTo(node, index)),
			owner: fields[1],
			detail: text(fields[2]),
			tags: Object.fromEntries(PLACE_TAGS.map((tag, index) => [tag, text(fields[3 + index])])),
		};
	});
}

/**
 * The head's peak is that of the usual value. Another value may have its own in another dump.
 * @param {Value} value
 * @param {Head} head
 * @param {Float64Array} totals In that value.
 * @returns {Partial<Head>}
 */
function peakIn(value, { hasSharing, usualValue, peak, chosen }, totals) {
	const highest = totals.reduce((best, total, dump) => (total > totals[best] ? dump : best), peak);
	if (!hasSharing || value === usualValue || highest === peak) return {};
	return { peak: highest, chosen: chosen === peak ? highest : chosen, peakNotes: [] };
}

/**
 * @param {string} tag
 * @param {Head} head
 * @param {Row[]} rows
 * @param {Uint8Array} changes
 */
function findDumpsWith(tag, { dumps }, rows, changes) {
	const groups = rows.map(({ names: [kind], place }) => (kind === "heap" && place?.tags[tag] ? 0 : -1));
	if (!groups.includes(0)) return [];
	const [amounts] = seriesOf({ changes, dumps, value: "resident" }, 1, (row) => groups[row]);
	return [...amounts.keys()].filter((dump) => amounts[dump] > 0);
}

/**
 * @param {number} index Into the contents' processes.
 * @param {Value} [wanted] What to count. The default is the usual one for a process or a service.
 * @returns {Promise<Process>}
 */
export async function loadProcess(index, wanted) {
	const { document, rest: changes } = await unpack(`process-${index}`);
	const tables = /** @type {Tables} */ (document);
	const { head, foldedCount } = tables;
	const classes = tables.classes.map((names) => names.map((name) => tables.strings[name]));
	const places = readPlaces(tables);
	const rows = readRecords(tables.rows, 3, ([classIndex, name, place]) => ({
		names: classes[classIndex],
		function: tables.strings[name] ?? OTHERS,
		place: places[place] ?? null,
	}));
	const value = head.hasSharing ? wanted ?? head.usualValue : "resident";
	const [totals] = seriesOf({ changes, dumps: head.dumps, value }, 1, () => 0);
	const scans = Object.fromEntries(SCAN_DIMENSIONS.map((tag) => [tag, findDumpsWith(tag, head, rows, changes)]));
	return { ...head, ...peakIn(value, head, totals), foldedCount, rows, changes, totals, index, value, scans };
}
