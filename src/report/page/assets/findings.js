/* What the run shows, in sentences that link to their evidence. src/findings finds it. */
import { linkTo } from "./address.js";
import { byId, fill, make } from "./dom.js";
import { clip } from "./format.js";
import { sourceElements } from "./source.js";
/** @import { Process } from "./process.js" */

/**
 * @typedef {object} Finding
 * @property {string} topic
 * @property {string} text
 * @property {string[]} next Changes to make, and commands.
 * @property {string} [process] If it is another process, the link opens that in place of the evidence.
 * @property {string} [source] The PATH:LINE that it is about.
 * @property {Evidence} evidence
 *
 * @typedef {object} Evidence
 * @property {number} moment An index into the dumps, like base.
 * @property {number | null} base
 * @property {string} value
 * @property {string | null} withinBy The dimension of within, which is the one row to show.
 * @property {string | null} within
 * @property {string} by
 */

const ALARMING_TOPICS = ["grows", "lost", "limit", "ended"];

/**
 * @param {Process} process
 * @param {Finding} finding
 */
function evidenceOf({ label, dumps }, { process, evidence: { moment, base, value, withinBy, within, by } }) {
	return linkTo(process && process !== label ? { process } : {
		process: label,
		value,
		by,
		in: withinBy && `${withinBy}:${within}`,
		at: String(dumps[moment].number),
		base: base === null ? null : String(dumps[base].number),
	});
}

/** @param {Process} process */
export function showFindings(process) {
	fill(byId("finding-list"), process.findings.map((finding) => {
		const link = make("a", "", clip(finding.text));
		const next = finding.next.map((text) =>
			make(text.startsWith("dmprof ") ? "code" : "span", "quiet", ` ${clip(text)}`));
		link.href = evidenceOf(process, finding);
		const topic = make("b", ALARMING_TOPICS.includes(finding.topic) ? "alarming" : "", finding.topic);
		return make("li", "", topic, make("span", "", link, ...next));
	}));
	const [first] = process.findings.flatMap(({ source }) => sourceElements(process, source ?? null));
	fill(byId("finding-source"), first ? [make("h2", "", first.title.replace(/.*\//, "")), first] : []);
}
