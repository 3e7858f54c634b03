/* Reads the sums of each dump, in the form that src/report/change_log.h gives. */

export const COLUMN_COUNT = 4;
export const [RESIDENT, VIRTUAL, BLOCKS, ERROR] = [0, 1, 2, 3];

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
