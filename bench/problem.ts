/** A case as the planner sees it, without any operands. */
import type { Block } from '../lib';
import { transposeFactor, type PlacedFactor } from '../lib/coded/coding';
import { quantizedBundle } from '../lib/coded/quantized';
import { sparseBundle } from '../lib/coded/sparse';
import { problemOf as problemOfCall } from '../lib/dispatch';
import { BYTES } from '../lib/dtype';
import { Layout } from '../lib/layout';
import type { Placed } from '../lib/plan/view';
import type { Problem } from '../lib/problem';
import { widthOf, type Case } from './case';
import { bitsOf, RECIPES, type Recipe } from './formats';

/** As `encode` of formats.ts would store an operand whose rows run along K. */
function coded({ layout }: Placed, { dtype }: Recipe, block?: Block): PlacedFactor {
  if (!dtype) return sparseBundle(layout);
  const stored = quantizedBundle(layout.shape, dtype, block ?? 'row');
  return block ? stored : { layout: stored.layout, offset: 0 };
}

function factorsOf({ format }: Case, a: Placed, b: Placed): Record<'a' | 'b', PlacedFactor> {
  if (!format) return { a, b };
  const recipe: Recipe = RECIPES[format];
  const weights = coded(transposeFactor(b), recipe, recipe.b);
  return { a: bitsOf(format)[0] === 8 ? coded(a, recipe, recipe.a) : a, b: transposeFactor(weights) };
}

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
    ...factorsOf(
      benchmark,
      place(m, k, layout[0] === 't'),
      place(k, widthOf(benchmark), layout[1] === 't', [experts ?? batches]),
    ),
    out: benchmark.format ? undefined : place(m, n, false),
    c: benchmark.residual ? place(m, n, false) : undefined,
    bias: benchmark.bias ? place(1, widthOf(benchmark), false, []) : undefined,
    beta: 1,
    activation,
    gated,
    precision,
    groups: experts ? { checks: true } : undefined,
  }).problem;
}
