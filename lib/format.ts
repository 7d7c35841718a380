/** What console.log shows of a matrix's values: the corners of its first matrix. */
import { Layout } from './layout';
import type { Tensor } from './tensor';
import { downloadSync, valuesDestination } from './transfer';

const EDGE = 3;

export function formatCorners(tensor: Tensor): string {
  const { dtype, shape, strides, size } = tensor.layout;
  if (size === 0) return '';
  // Each of the last two axes becomes two: which end, and the place within it.
  const [rows, cols] = [-2, -1].map((axis) => {
    const [extent, stride] = [shape.at(axis) ?? 1, strides.at(axis) ?? 0];
    const cut = extent > 2 * EDGE;
    return {
      cut,
      shape: cut ? [2, EDGE] : [1, extent],
      strides: [cut ? (extent - EDGE) * stride : 0, stride],
    };
  });
  const layout = new Layout(dtype, [...rows.shape, ...cols.shape], [...rows.strides, ...cols.strides]);
  const values = downloadSync({ ...tensor, layout }, valuesDestination(layout));
  const cells = [...values].map((value) =>
    String(Number.isInteger(value) ? value : Number(Number(value).toPrecision(5))),
  );
  const width = Math.max(...cells.map((cell) => cell.length));

  const elide = (items: string[], cut: boolean, mark: string): string[] =>
    cut ? items.toSpliced(EDGE, 0, mark) : items;
  const perRow = cols.shape[0] * cols.shape[1];
  const lines = Array.from({ length: cells.length / perRow }, (_, row) => {
    const line = cells.slice(row * perRow, (row + 1) * perRow).map((cell) => cell.padStart(width));
    return elide(line, cols.cut, '…').join('  ');
  });
  const heading = shape.length > 2 ? [`[${'0, '.repeat(shape.length - 2)}:, :]`] : [];
  return [...heading, ...elide(lines, rows.cut, '⋮'.padStart(width))].map((line) => `\n  ${line}`).join('');
}
