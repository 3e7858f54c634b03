/* What the run shows, in sentences that link to their evidence. src/findings finds it. */
import { linkTo } from "./address.js";
import { isDimension, nameIn } from "./dimensions.js";
import { byId, fill, make } from "./dom.js";
import { clip } from "./format.js";
import { sourceElements } from "./source.js";
/** @import { Contents, Process, Row } from "./process.js" */

/**
 * @typedef {object} Finding
 * @property {string} topic
 * @property {string} text
 * @property {string[]} next Changes to make, and commands.
 * @property {string} [process] The one that it is about.
 * @property {string} [function]
 * @property {string} [holder]
 * @property {string} [source] The PATH:LINE that it is about.
 * @property {number} [covered] Only a finding that something is absent has it.
 * @property {Evidence | null} evidence
 *
 * @typedef {object} Evidence
 * @property {string} process The one whose dumps these are.
 * @property {number} moment The number of a dump, like base.
 * @property {number | null} base
 * @property {string} value
 * @property {string | null} withinBy The dimension of within, which is the one row to show.
 * @property {string | null} within
 * @property {string[]} kinds If there are any, only these count.
 * @property {string | null} through
 * @property {boolean} hasOtherSize Its total is not the size that the finding gives.
 * @property {string} by
 */

const ALARMING_TOPICS = ["grows", "lost", "limit", "ended"];
/** Unless they point to a row, these are about memory that the page has no row for. */
const OUTSIDE_TOPICS = ["grows", "hidden", "unseen"];

/**
 * Whether the evidence's row may have memory of other kinds than those that the finding counts.
 * @param {Process} process
 * @param {Evidence} evidence
 */
function hasOtherKinds({ label, rows }, { process, withinBy, within, kinds }) {
	const isInside = (/** @type {Row} */ row) => !isDimension(withinBy) || nameIn(row, withinBy, 1) === within;
	return kinds.length > 0 &&
		(process !== label || rows.some((row) => !kinds.includes(row.names[0]) && isInside(row)));
}

/**
 * The address of the view that has a finding's size, if there is one.
 * @param {Process} shown
 * @param {Finding} finding
 * @param {Contents} contents
 */
function evidenceOf(shown, { topic, process, evidence }, { processes }) {
	if (!evidence) return null;
	const { moment, base, value, withinBy, within, kinds, through, by } = evidence;
	const isPlain = !withinBy && by === "kind";
	const label = isPlain ? process ?? evidence.process : evidence.process;
	const listed = processes.find((one) => one.label === label);
	if (!listed || listed.problem) return null;
	if (listed.isMember || label !== evidence.process) return linkTo({ process: label });
	if (isPlain && OUTSIDE_TOPICS.includes(topic)) return null;
	return linkTo({
		process: label,
		value,
		by,
		in: [withinBy ? `${withinBy}:${within}` : [], hasOtherKinds(shown, evidence) ? `kind:${kinds}` : []].flat(),
		through,
		at: String(moment),
		base: base === null ? null : String(base),
	});
}

/**
 * @param {string} address
 * @param {string} className
 * @param {string} text
 */
function makeLink(address, className, text) {
	const link = make("a", className, text);
	link.setAttribute("href", address);
	link.addEventListener("click", () => byId("table-pane").scrollIntoView({ block: "nearest" }));
	return link;
}

/**
 * The answer tells of the same process, code or holder, and knows more of it.
 * @param {Finding} finding
 * @param {Finding} answered
 */
function isCoveredBy({ topic, text, process, function: name, holder }, answered) {
	if (topic === "ended") return answered.topic === topic && answered.process === process;
	return answered.text.includes(text) || (name !== undefined && name === answered.function && topic !== "copied") ||
		(holder !== undefined && holder === answered.holder);
}

/**
 * @param {Process} process
 * @param {Contents} contents
 */
export function showFindings(process, contents) {
	const itemOf = (/** @type {Finding} */ finding) => {
		const address = evidenceOf(process, finding, contents);
		const text = address && !finding.evidence?.hasOtherSize
			? [makeLink(address, "text", clip(finding.text))]
			: [make("span", "text", clip(finding.text)),
				...(address ? [" ", makeLink(address, "related", "See the rows that include this.")] : [])];
		const next = finding.next.flatMap((step) =>
			[" ", make(step.startsWith("dmprof ") ? "code" : "span", "quiet", clip(step))]);
		// What has ended may be only the recording.
		const mayLive = finding.topic === "ended" && process.stopped.includes(finding.process ?? "");
		const isAllClear = finding.topic === "held" && finding.covered;
		const topic = mayLive ? "unseen" : isAllClear ? "checked" : finding.topic;
		const label = make("b", ALARMING_TOPICS.includes(topic) ? "alarming" : "", topic);
		return make("li", "", label, make("span", "", ...text, ...next));
	};
	const { answer } = process;
	const own = process.findings.filter((finding) => !answer.some((one) => isCoveredBy(finding, one)));
	const [findings, lesser] = answer.length > 0 ? [answer, own] : [own, []];
	fill(byId("finding-list"), findings.map(itemOf));
	fill(byId("lesser-list"), lesser.map(itemOf));
	byId("lesser").hidden = lesser.length === 0;
	byId("lesser-count").textContent = `${lesser.length} more ${lesser.length === 1 ? "finding" : "findings"}`;
	const [first] = findings.flatMap(({ source }) => sourceElements(process, source ?? null));
	fill(byId("finding-source"), first ? [make("h2", "", first.title.replace(/.*\//, "")), first] : []);
}
