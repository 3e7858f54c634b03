/* The tree behind the flame graph. A node is split only when it is drawn. */
import { goesByPath } from "./dimensions.js";
import { OTHERS } from "./format.js";
import { partition, sumOf } from "./items.js";
/** @import { Item, View } from "./items.js" */
/** @import { Frame } from "./process.js" */

/**
 * @typedef {{name: string}} Step A level that is not a frame.
 *
 * @typedef {object} Strand One stack's bytes.
 * @property {number} bytes Above zero, even for a loss.
 * @property {string} group
 * @property {boolean} isMatch
 * @property {Item} item The first of its own.
 * @property {(depth: number) => Step | Frame | undefined} stepAt Below the root.
 *
 * @typedef {object} FlameNode
 * @property {string} name
 * @property {Frame | undefined} frame Of its first strand.
 * @property {FlameNode | null} parent
 * @property {number} depth 0 for the root.
 * @property {Strand[]} strands
 * @property {number} bytes
 * @property {FlameNode[]} [children]
 * @property {boolean} [isCrowd] Stands for some of its parent's children, and has its depth.
 * @property {number} [skipped] Of a crowd: how many wider children it leaves out.
 */

export const [GREW, SHRANK] = ["grew", "shrank"];

/**
 * A block's holder, each field on the way from it, and its type, but for what its group's name says.
 * @param {Record<string, string>} tags
 * @param {View["by"]} by
 */
function fieldsOf({ holder, path, type }, by) {
	const fields = path.slice(holder.length).trim().split(/(?=\.)/);
	const way = by === "path" ? [] : [by === "holder" ? "" : holder, ...fields];
	return [...way, by === "type" ? "" : type].filter(Boolean);
}

/**
 * @param {Item} item
 * @param {string[]} heads The names above the item's own.
 * @param {View} view
 * @returns {Strand["stepAt"]}
 */
function stepsOf(item, heads, { by, ownersFirst }) {
	const { function: name, place } = item;
	if (place && goesByPath(item, by)) {
		const steps = [...heads, ...fieldsOf(place.tags, by)];
		return (depth) => (depth < steps.length ? { name: steps[depth] } : undefined);
	}
	if (place?.hasStack) {
		return (depth) => {
			const step = depth - heads.length;
			if (step < 0) return { name: heads[depth] };
			return ownersFirst ? place.frameAt(place.owner + step) : place.frames().at(-1 - step);
		};
	}
	let own = [name, place?.detail ?? ""];
	if (!place && name !== OTHERS) own = ownersFirst ? [name, OTHERS] : [OTHERS, name];
	const group = heads[heads.length - 1];
	const names = [...heads, ...own.filter((text) => text && text !== group && text !== `[${group}]`)];
	return (depth) => (depth < names.length ? { name: names[depth] } : undefined);
}

/**
 * A comparison has two halves: the stacks that grew, and those that shrank.
 * @param {View} view
 * @param {Item[]} items
 * @returns {FlameNode}
 */
export function flameRoot(view, items) {
	const strands = [];
	for (const [group, members] of partition(items, (item) => item.group)) {
		// A stack's heap and slack are one strand, so that they count by their net change.
		for (const stack of partition(members, (item) => item.place ?? item.function).values()) {
			const { resident } = sumOf(stack);
			if (resident === 0) continue;
			const heads = view.base === null ? [group] : [resident > 0 ? GREW : SHRANK, group];
			const stepAt = stepsOf(stack[0], heads, view);
			strands.push({ bytes: Math.abs(resident), group, isMatch: stack[0].isMatch, item: stack[0], stepAt });
		}
	}
	const name = view.base === null ? "total" : "all changes";
	return { name, frame: undefined, parent: null, depth: 0, strands, bytes: bytesOf(strands) };
}

/** @param {Strand[]} strands */
function bytesOf(strands) {
	return strands.reduce((sum, { bytes }) => sum + bytes, 0);
}

/**
 * The widest first.
 * @param {FlameNode} node
 */
export function childrenOf(node) {
	node.children ??= [...partition(node.strands, ({ stepAt }) => stepAt(node.depth)?.name)]
		.map(([name, strands]) => {
			const step = strands[0].stepAt(node.depth);
			const frame = step && "module" in step ? step : undefined;
			return { name, frame, parent: node, depth: node.depth + 1, strands, bytes: bytesOf(strands) };
		})
		.sort((a, b) => b.bytes - a.bytes);
	return node.children;
}

/**
 * @param {FlameNode} parent
 * @param {number} skipped
 * @returns {FlameNode}
 */
export function crowdOf(parent, skipped) {
	const strands = childrenOf(parent).slice(skipped).flatMap((child) => child.strands);
	const bytes = bytesOf(strands);
	return { name: OTHERS, frame: undefined, parent, depth: parent.depth, strands, bytes, isCrowd: true, skipped };
}

/**
 * From the root down to the node.
 * @param {FlameNode} node
 */
export function lineageOf(node) {
	const lineage = [node];
	for (let above = node.parent; above; above = above.parent) lineage.push(above);
	return lineage.reverse();
}

/**
 * The names from below the root down to the node. A crowd's has the count that it skips.
 * @param {FlameNode} node
 */
export function pathOf(node) {
	return lineageOf(node).slice(1).map(({ name, isCrowd, skipped }) => (isCrowd ? `${name} ${skipped}` : name));
}

/**
 * In another dump, a child may have grown out of its crowd.
 * @param {FlameNode} node
 * @param {string} name
 * @returns {FlameNode | undefined}
 */
function findChild(node, name) {
	const children = childrenOf(node);
	const skipped = name.startsWith(`${OTHERS} `) ? Number(name.slice(OTHERS.length)) : NaN;
	if (skipped >= 0 && skipped < children.length) return crowdOf(node, skipped);
	const child = children.find((one) => one.name === name);
	return child ?? (node.isCrowd && node.parent ? findChild(node.parent, name) : undefined);
}

/**
 * The deepest node that is on a path.
 * @param {FlameNode} root
 * @param {string[]} path
 */
export function nodeAt(root, path) {
	let found = root;
	for (const name of path) {
		const child = findChild(found, name);
		if (!child) break;
		found = child;
	}
	return found;
}

/**
 * For the stacks that match, the path to the first step that does. The largest comes first.
 * @param {FlameNode} root
 * @param {(step: Step | Frame) => boolean} isMatch
 */
export function matchesUnder(root, isMatch) {
	const found = root.strands.filter((strand) => strand.isMatch).map((strand) => {
		const path = [];
		for (let step = strand.stepAt(0); step; step = strand.stepAt(path.length)) {
			path.push(step.name);
			if (isMatch(step)) return { strand, path };
		}
		return { strand, path: path.slice(0, 1) };
	}).sort((a, b) => b.strand.bytes - a.strand.bytes);
	return [...partition(found, ({ path }) => JSON.stringify(path)).values()].map(([largest]) => largest);
}
