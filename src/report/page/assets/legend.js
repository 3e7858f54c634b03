/* The timeline's legend, which gives each band's value in the dump under the pointer. */
import { meaningOf } from "./dimensions.js";
import { byId, fill, make, paint } from "./dom.js";
import { OTHERS, formatSize, formatTime, nameElement } from "./format.js";
/** @import { Band } from "./bands.js" */
/** @import { Process } from "./process.js" */

/**
 * @param {Process} process
 * @param {Band[]} bands
 * @param {number} dump
 * @param {(name: string) => void} open
 */
export function showLegend({ dumps }, bands, dump, open) {
	const { number, seconds, isEstimated } = dumps[dump];
	byId("legend-heading").replaceChildren(`Dump ${number}`,
		make("span", "", dumps.length > 1 ? ` · ${formatTime(seconds)}` : ", the only one",
			isEstimated ? " · estimates" : ""));

	const largest = Math.max(...bands.map(({ resident }) => resident[dump]));
	const ordered = dumps.length > 1
		? bands
		: [...bands].sort((a, b) => b.resident[dump] - a.resident[dump]);
	const rows = ordered.map(({ name, colour, resident }) => {
		const label = nameElement(name);
		label.title = [label.title, meaningOf(name)].filter(Boolean).join(": ");
		const button = make("button", "", label);
		button.disabled = name === OTHERS;
		button.addEventListener("click", () => open(name));
		const size = make("span", "size", formatSize(resident[dump]));
		const row = make("li", "", make("span", "swatch"), button, size, make("span", "meter"));
		return paint(row, colour, resident[dump] / largest);
	});
	const total = make("li", "total", make("span", "swatch"), nameElement("total"),
		make("span", "size", formatSize(bands.reduce((sum, { resident }) => sum + resident[dump], 0))));
	const focused = document.activeElement?.closest("#legend-rows button");
	fill(byId("legend-rows"), [...rows, total]);
	if (!focused) return;
	const buttons = [...byId("legend-rows").querySelectorAll("button")].filter(({ disabled }) => !disabled);
	(buttons.find(({ textContent }) => textContent === focused.textContent) ?? buttons[0] ?? byId("by"))
		.focus({ preventScroll: true });
}
