/* A few lines of source code, with one of them marked. */
import { make } from "./dom.js";
import { clip } from "./format.js";
/** @import { Process } from "./process.js" */

/**
 * Nothing, if the page does not have them.
 * @param {Process} process
 * @param {string | null} place PATH:LINE
 */
export function sourceElements({ sources }, place) {
	if (!place || !Object.hasOwn(sources, place)) return [];
	const { first, lines } = sources[place];
	const marked = Number(place.slice(place.lastIndexOf(":") + 1));
	const element = make("pre", "source", ...lines.map((line, index) =>
		make(first + index === marked ? "mark" : "span", "",
			make("i", "", String(first + index)), clip(line.replaceAll("\t", "    ")))));
	element.title = clip(place);
	return [element];
}
