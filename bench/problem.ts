/** A case as the planner sees it, without any operands. */
import type { Block } from '../lib';
import { transposeFactor, type PlacedFactor } from '../lib/coded/coding';
import { problemOf as problemOfCall } from '../lib/dispatch';
import { BYTES } from '../lib/dtype';
import { Layout } from '../lib/layout';
import { ceilDiv, roundUp } from '../lib/math';
import type { Placed } from '../lib/plan/view';
import type { Problem } from '../lib/problem';
import { widthOf, type Case } from './case';
import { bitsOf, RECIPES, type Recipe } from './formats';

/** As `encode` of formats.ts would store an operand whose rows run along K. */
function coded({ layout: { dtype: half, shape } }: Placed, { dtype }: Recipe, block?: Block): PlacedFactor {
  const [rows, k] = shape.slice(-2);
  const sizes = !dtype ? [16, k] : block === 'tensor' ? [rows, k] : block === 'row' ? [1, k] : block;
  const halved = !dtype || dtype === 'i4';
  const depth = !dtype ? roundUp(k, 128) / 2 : halved ? k / 2 : k;
  const layout = new Layout(dtype === 'i4' ? 'u8' : (dtype ?? half), shape.with(-1, depth));
  if (!sizes) return { layout, offset: 0 };
  const counts =
    block === 'tensor'
      ? shape.map(() => 1)
      : shape.with(-2, ceilDiv(rows, sizes[0])).with(-1, dtype ? ceilDiv(k, sizes[1]) : depth);
  const annex = { layout: new Layout(dtype ? 'f32' : 'i32', counts), offset: 0 };
  const packed = halved ? ({ axis: -1, extent: k } as const) : undefined;
  return {
    layout,
    offset: 0,
    coding: { annex, block: [Math.min(sizes[0], dtype ? rows : 16), Math.min(sizes[1], k)], packed },
  };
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
