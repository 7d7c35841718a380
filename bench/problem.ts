/** A case as the planner sees it, without any operands. */
import { problemOf as problemOfCall } from '../lib/dispatch';
import { BYTES } from '../lib/dtype';
import { Layout } from '../lib/layout';
import type { Placed } from '../lib/plan/view';
import type { Problem } from '../lib/problem';
import { widthOf, type Case } from './case';

export function problemOf(benchmark: Case): Problem {
  const { m, n, k, batches, layout, dtype, precision, offset = 0, activation, gated, experts } = benchmark;
  const place = (
    rows: number,
    cols: number,
    transposed: boolean,
    leading = experts ? [] : [batches],
  ): Placed => ({
    layout: transposed
      ? new Layout(dtype, [...leading, cols, rows]).transposed
      : new Layout(dtype, [...leading, rows, cols]),
    offset: offset * BYTES[dtype],
  });
  return problemOfCall({
    a: place(m, k, layout[0] === 't'),
    b: place(k, widthOf(benchmark), layout[1] === 't', [experts ?? batches]),
    out: place(m, n, false),
    c: benchmark.residual ? place(m, n, false) : undefined,
    bias: benchmark.bias ? place(1, widthOf(benchmark), false, []) : undefined,
    beta: 1,
    activation,
    gated,
    precision,
    groups: experts ? { checks: true } : undefined,
  }).problem;
}
