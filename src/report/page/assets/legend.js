/* The timeline's legend, which gives each band's value in the dump under the pointer. */
import { byId, fill, make, paint } from "./dom.js";
import { formatSize, formatTime, nameElement } from "./format.js";
/** @import { Band } from "./bands.js" */
/** @import { Process } from "./process.js" */

/**
 * @param {Process} process
 * @param {Band[]} bands
 * @param {number} dump
 */
export function showLegend({ dumps, totals }, bands, dump) {
	const { number, seconds, isEstimated } = dumps[dump];
	byId("legend-heading").replaceChildren(`Dump ${number}`,
		make("span", "", dumps.length > 1 ? ` · ${formatTime(seconds)}` : ", the only one",
			isEstimated ? " · estimates" : ""));

	const largest = Math.max(...bands.map(({ resident }) => resident[dump]));
	const ordered = dumps.length > 1
		? bands
		: [...bands].sort((a, b) => b.resident[dump] - a.resident[dump]);
	const rows = ordered.map(({ name, colour, resident }) => paint(
		make("li", "", make("span", "swatch"), nameElement(name),
			make("span", "size", formatSize(resident[dump])), make("span", "meter")),
		colour, resident[dump] / largest));
	const total = make("li", "total", make("span", "swatch"), nameElement("total"),
		make("span", "size", formatSize(totals[dump])));
	fill(byId("legend-rows"), [...rows, total]);
}
