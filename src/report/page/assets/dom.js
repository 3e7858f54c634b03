/* Makes and finds elements. Names from a run only ever become text nodes, never markup. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
	const element = document.createElement(tag);
	if (className) element.className = className;
	element.append(...children);
	return element;
}

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id Of an input or a select. */
export function fieldById(id) {
	return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/**
 * Replaces an element's children, of which there may be more than a call can take.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function fill(parent, children) {
	const fragment = document.createDocumentFragment();
	for (const child of children) fragment.append(child);
	parent.replaceChildren(fragment);
}

/**
 * @template {HTMLElement} Painted
 * @param {Painted} element
 * @param {string} colour
 * @param {number} [share] How much of a bar to fill, from 0 to 1.
 */
export function paint(element, colour, share) {
	element.style.setProperty("--colour", colour);
	if (share !== undefined) element.style.setProperty("--fill", `${100 * (share || 0)}%`);
	return element;
}

/**
 * Handles keys by name, and leaves the browser's own shortcuts alone.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
	element.addEventListener("keydown", (event) => {
		const action = actions[event.key];
		if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
		event.preventDefault();
		action(event);
	});
}
