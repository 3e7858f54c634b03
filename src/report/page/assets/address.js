/* Keeps the view in the page's address, so that a reload or a shared link shows the same. */
import { VALUE_WEIGHTS } from "./changes.js";
import { isDimension } from "./dimensions.js";
import { itemsOf, partition, sumOf } from "./items.js";
import { loadProcess } from "./process.js";
/** @import { Value } from "./changes.js" */
/** @import { Dimension } from "./dimensions.js" */
/** @import { View } from "./items.js" */
/** @import { Contents, Process } from "./process.js" */

/** A function leads a view only if it holds this share of the program's memory. */
const LEADING_SHARE = 0.1;

/**
 * Dumps go by their numbers, which stay the same in a later report of the run.
 * @param {View} view
 * @param {Contents} contents
 */
export function addressOf({ process, by, policy, within, moment, base, query, span, path, ownersFirst }, contents) {
	const fields = [
		["process", process.label],
		["value", process.value],
		["by", by],
		["policy", contents.policies[policy - 1]],
		...within.map(([outer, name]) => ["in", `${outer}:${name}`]),
		["at", String(process.dumps[moment].number)],
		["base", base === null ? "" : String(process.dumps[base].number)],
		["search", query],
		["span", span?.join("_") ?? ""],
		["first", ownersFirst ? "owners" : "callers"],
		...path.map((name) => ["box", name]),
	];
	return `#${new URLSearchParams(fields.filter(([, text]) => text))}`;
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
		span: null, path: [], ownersFirst: true,
	};
	const items = itemsOf(view);
	const least = sumOf(items).resident * LEADING_SHARE;
	const hasLeader = (/** @type {"group" | "function"} */ key) =>
		[...partition(items, (item) => (item.group.startsWith("[") ? undefined : item[key])).values()]
			.some((members) => sumOf(members).resident >= least);
	const otherwise = items.some(({ place }) => place?.tags.type) ? "holder" : "component";
	return { ...view, by: hasLeader("group") ? "caller" : otherwise, ownersFirst: hasLeader("function") };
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
	const listed = contents.processes.find(({ label, problem }) => label === fields.get("process") && !problem);
	const index = listed && !listed.isMember ? contents.processes.indexOf(listed) : 0;
	const value = /** @type {Value | undefined} */ (Object.keys(VALUE_WEIGHTS)
		.find((name) => name === fields.get("value")));
	const process = loaded?.index === index && loaded.value === value ? loaded : await loadProcess(index, value);
	const view = usualView(process);

	const dumpAt = (/** @type {string} */ key) => {
		const found = process.dumps.findIndex(({ number }) => String(number) === fields.get(key));
		return found < 0 ? null : found;
	};
	const within = [...(listed?.isMember ? [`process:${listed.label}`] : []), ...fields.getAll("in")]
		.map((text) => text.split(/:(.*)/s, 2))
		.filter(([outer, name]) => isDimension(outer) && name);
	const [low, high] = (fields.get("span") ?? "").split("_").map(Number);
	const by = fields.get("by");
	return {
		process,
		by: isDimension(by) ? by : view.by,
		policy: contents.policies.indexOf(fields.get("policy") ?? "") + 1 || 1,
		within: /** @type {[Dimension, string][]} */ (within),
		moment: dumpAt("at") ?? view.moment,
		base: dumpAt("base"),
		query: fields.get("search")?.toLowerCase() ?? "",
		span: low < high && Number.isFinite(high - low) ? [low, high] : null,
		path: fields.getAll("box"),
		ownersFirst: fields.has("first") ? fields.get("first") === "owners" : view.ownersFirst,
	};
}

/** @param {Record<string, string | null>} fields Those that are null are left out. */
export function linkTo(fields) {
	return `#${new URLSearchParams(Object.entries(fields).flatMap(([key, text]) => (text ? [[key, text]] : [])))}`;
}
