/** A case as the planner sees it, without any operands. */
import { BYTES } from '../lib/dtype';
import { Layout } from '../lib/layout';
import type { Placed } from '../lib/plan/view';
import { checkProblem, type Problem } from '../lib/problem';
import type { Case } from './case';

export function problemOf({ m, n, k, batches, layout, dtype, precision, offset = 0 }: Case): Problem {
  const place = (rows: number, cols: number, transposed: boolean): Placed => ({
    layout: transposed
      ? new Layout(dtype, [batches, cols, rows]).transposed
      : new Layout(dtype, [batches, rows, cols]),
    offset: offset * BYTES[dtype],
  });
  return checkProblem({
    a: place(m, k, layout[0] === 't'),
    b: place(k, n, layout[1] === 't'),
    out: place(m, n, false),
    beta: 0,
    precision,
  }).problem;
}
