/* Keeps the view in the page's address, so that a reload or a shared link shows the same. */
import { VALUE_WEIGHTS } from "./changes.js";
import { isDimension, nearestDumpWith } from "./dimensions.js";
import { clip } from "./format.js";
import { itemsOf, partition, sumOf } from "./items.js";
import { loadProcess } from "./process.js";
/** @import { Value } from "./changes.js" */
/** @import { Dimension } from "./dimensions.js" */
/** @import { View } from "./items.js" */
/** @import { Contents, Process } from "./process.js" */

/** A function leads a view only if it holds this share of the program's memory. */
const LEADING_SHARE = 0.1;

/** A choice of one of these means something only with those that are listed for it. */
const PREMISES = {
	moment: ["moment", "process"],
	base: ["moment", "process"],
	span: ["process"],
	within: ["by"],
	opened: ["by"],
	path: ["by", "ownersFirst"],
};

/**
 * Only what the reader chose is written, so that a reload of a live run goes on to its new peak, or
 * its new process. Dumps go by their numbers, which stay the same in a later report of the run.
 * @param {View} view
 * @param {Contents} contents
 */
export function addressOf(view, contents) {
	const { process, by, policy, within, through, moment, base, query, span, path, opened, limits, sort } = view;
	/** @type {Record<string, unknown>} */
	const isSet = {
		moment: view.chosen.includes("moment") || moment !== nearestDumpWith(process, by, process.chosen),
		base: base !== null, span, within: within.length, opened, path: path.length,
	};
	const chosen = [...view.chosen, ...Object.entries(PREMISES).flatMap(([key, keys]) => (isSet[key] ? keys : []))];
	/** @type {(key: string, text: string) => string | null} */
	const ifChosen = (key, text) => (chosen.includes(key) ? text : null);
	return linkTo({
		process: ifChosen("process", process.label),
		value: process.value === process.usualValue || !process.hasSharing ? null : process.value,
		by: ifChosen("by", by),
		policy: policy > 1 ? contents.policies[policy - 1] : null,
		in: within.map(([outer, name]) => `${outer}:${name}`),
		through,
		at: ifChosen("moment", String(process.dumps[moment].number)),
		base: base === null ? null : String(process.dumps[base].number),
		search: query,
		span: span?.join("_"),
		first: ifChosen("ownersFirst", view.ownersFirst ? "owners" : "callers"),
		box: path,
		open: opened?.length === 0 ? [""] : opened,
		rows: limits.map(([key, count]) => `${count}:${key}`),
		sort: sort && `${sort.id}:${sort.isDescending ? "down" : "up"}`,
	});
}

/**
 * A process opens by its own functions if one stands out, and with the owners on top if one of those does.
 * Failing that, a heap graph opens by its holders.
 * @param {Process} process
 * @returns {View}
 */
function usualView(process) {
	/** @type {View} */
	const view = {
		process, by: "caller", policy: 1, within: [], moment: process.chosen, base: null, query: "",
		through: "", span: null, path: [], ownersFirst: true, opened: null, limits: [], sort: null,
		chosen: [], misses: [],
	};
	const items = itemsOf(view);
	const least = sumOf(items).resident * LEADING_SHARE;
	const hasLeader = (/** @type {"group" | "function"} */ key) =>
		[...partition(items, (item) => (item.group.startsWith("[") ? undefined : item[key])).values()]
			.some((members) => sumOf(members).resident >= least);
	const otherwise = items.some(({ place }) => place?.tags.type) ? "holder" : "component";
	return { ...view, by: hasLeader("group") ? "caller" : otherwise, ownersFirst: hasLeader("function") };
}

/** The fields whose usual value depends on the run, by their names in a view. */
const CHOICE_FIELDS = { process: "process", by: "by", moment: "at", ownersFirst: "first" };

/** @param {string} text Returns what is before its first colon, and what is after. */
function splitField(text) {
	return text.split(/:(.*)/s, 2);
}

/**
 * Takes what this report does not have out of an address's fields, and returns a sentence for each.
 * @param {URLSearchParams} fields
 * @param {Contents} contents
 * @param {Process} process The one that is shown.
 */
function dropMisses(fields, { processes, policies }, process) {
	const hasDump = (/** @type {string} */ text) => process.dumps.some(({ number }) => String(number) === text);
	/** @type {[string, string, (text: string) => boolean, string[]?][]} With the fields that depend on it. */
	const checks = [
		["process", "process", (text) => processes.some(({ label, problem }) => label === text && !problem),
			["at", "base", "span"]],
		["at", "dump", hasDump, ["base"]],
		["base", "dump", hasDump],
		["value", "count", (text) => text === process.value],
		["by", "split by", isDimension],
		["policy", "policy", (text) => policies.includes(text)],
	];
	return checks.flatMap(([key, noun, isKnown, dependents = []]) => {
		const text = fields.get(key);
		if (text === null || isKnown(text)) return [];
		for (const dropped of [key, ...dependents]) fields.delete(dropped);
		return [`The address asks for the ${noun} ${clip(text, 100)}, which this report does not have.`];
	});
}

/**
 * What the address lacks, or has wrong, is as usual.
 * @param {string} address
 * @param {Contents} contents
 * @param {Process} [loaded] Is used again if it is the one.
 * @returns {Promise<View>}
 */
export async function viewAt(address, contents, loaded) {
	const fields = new URLSearchParams(address.slice(1));
	const byPid = contents.processes.filter(({ label }) => label.endsWith(`.${fields.get("process")}`)).at(-1);
	if (byPid) fields.set("process", byPid.label);
	const listed = contents.processes.find(({ label, problem }) => label === fields.get("process") && !problem);
	const index = listed && !listed.isMember ? contents.processes.indexOf(listed) : 0;
	const value = /** @type {Value | undefined} */ (Object.keys(VALUE_WEIGHTS)
		.find((name) => name === fields.get("value")));
	const process = loaded?.index === index && loaded.value === (value ?? loaded.usualValue)
		? loaded
		: await loadProcess(index, value);
	const view = usualView(process);
	const misses = dropMisses(fields, contents, process);

	const dumpAt = (/** @type {string} */ key) => {
		const found = process.dumps.findIndex(({ number }) => String(number) === fields.get(key));
		return found < 0 ? null : found;
	};
	const within = [...(listed?.isMember ? [`process:${listed.label}`] : []), ...fields.getAll("in")]
		.map(splitField)
		.filter(([outer, name]) => isDimension(outer) && name);
	const [low, high] = (fields.get("span") ?? "").split("_").map(Number);
	const [column, order] = splitField(fields.get("sort") ?? "");
	const asked = fields.get("by");
	const by = isDimension(asked) ? asked : view.by;
	return {
		process,
		by,
		policy: contents.policies.indexOf(fields.get("policy") ?? "") + 1 || 1,
		within: /** @type {[Dimension, string][]} */ (within),
		through: fields.get("through") ?? "",
		moment: dumpAt("at") ?? nearestDumpWith(process, by, view.moment),
		base: dumpAt("base"),
		query: fields.get("search")?.toLowerCase() ?? "",
		span: low < high && Number.isFinite(high - low) ? [low, high] : null,
		path: fields.getAll("box"),
		ownersFirst: fields.has("first") ? fields.get("first") === "owners" : view.ownersFirst,
		opened: fields.has("open") ? fields.getAll("open").filter(Boolean) : null,
		limits: fields.getAll("rows").map(splitField)
			.flatMap(([count, key]) => (Number(count) >= 1 ? [[key, Math.floor(Number(count))]] : [])),
		sort: column ? { id: column, isDescending: order !== "up" } : null,
		chosen: Object.entries(CHOICE_FIELDS).flatMap(([key, field]) => (fields.has(field) ? [key] : [])),
		misses,
	};
}

/** @param {Record<string, string | string[] | null | undefined>} fields Those that are empty are left out. */
export function linkTo(fields) {
	const pairs = Object.entries(fields).flatMap(([key, texts]) =>
		(texts ? [texts].flat().map((text) => [key, text]) : []));
	return `#${new URLSearchParams(pairs)}`;
}
