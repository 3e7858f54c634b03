/* Reads the sums of each dump, in the form that src/report/change_log.h gives. */

export const COLUMN_COUNT = 6;
export const [VIRTUAL, BLOCKS, ERROR] = [1, 2, 3];

/** What each column adds to a value. The last two are the shared bytes, and the share of them. */
export const VALUE_WEIGHTS = {
	resident: [1, 0, 0, 0, 0, 0],
	private: [1, 0, 0, 0, -1, 0],
	proportional: [1, 0, 0, 0, -1, 1],
};
/** @typedef {keyof typeof VALUE_WEIGHTS} Value */

/**
 * Tells of every change up to the end of one dump, in order.
 * @param {Uint8Array} bytes
 * @param {number} lastDump
 * @param {(dump: number, row: number, column: number, step: number) => void} visit
 */
export function replayChanges(bytes, lastDump, visit) {
	let at = 0;
	// Sizes go past the 32 bits of JavaScript's shifts.
	const readNumber = () => {
		let number = 0;
		for (let scale = 1; ; scale *= 128) {
			const byte = bytes[at++];
			number += (byte & 127) * scale;
			if (!(byte & 128)) return number;
		}
	};
	for (let dump = 0; dump <= lastDump; dump++) {
		let row = -1;
		for (let head = readNumber(); head; head = readNumber()) {
			row += head >>> COLUMN_COUNT;
			for (let column = 0; column < COLUMN_COUNT; column++) {
				if (!((head >> column) & 1)) continue;
				const zigzag = readNumber();
				visit(dump, row, column, zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2);
			}
		}
	}
}

/**
 * One dump's sums: COLUMN_COUNT for each row.
 * @param {Uint8Array} bytes
 * @param {number} rowCount
 * @param {number} dump
 */
export function sumsAt(bytes, rowCount, dump) {
	const sums = new Float64Array(rowCount * COLUMN_COUNT);
	replayChanges(bytes, dump, (_, row, column, step) => {
		sums[row * COLUMN_COUNT + column] += step;
	});
	return sums;
}

/**
 * A value in every dump, for each of some groups of rows.
 * @param {{changes: Uint8Array, dumps: unknown[], value: Value}} process
 * @param {number} groupCount
 * @param {(row: number) => number} groupOf Negative leaves a row out.
 */
export function seriesOf({ changes, dumps, value }, groupCount, groupOf) {
	const weights = VALUE_WEIGHTS[value];
	const series = Array.from({ length: groupCount }, () => new Float64Array(dumps.length));
	replayChanges(changes, dumps.length - 1, (dump, row, column, step) => {
		if (weights[column] && groupOf(row) >= 0) series[groupOf(row)][dump] += weights[column] * step;
	});
	for (const amounts of series)
		for (let dump = 1; dump < dumps.length; dump++) amounts[dump] += amounts[dump - 1];
	return series;
}
