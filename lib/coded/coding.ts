/** What makes a tensor of stored values into a quantized or a sparse operand. kernels/coded.h reads both. */
import { Layout } from '../layout';
import { roundUp } from '../math';
import type { Placed } from '../plan/view';
import { signature, type Tensor } from '../tensor';

export interface Coding<T = Tensor> {
  /** The scales, in f32, or the pattern of a sparse operand, in i32. It has as many axes as the values. */
  annex: T;
  /** The rows and columns that share a scale, or a line of the pattern. */
  block: readonly [number, number];
  /** The axis along which half as many elements are stored, and its true extent. */
  packed?: { axis: -1 | -2; extent: number };
}

export type Factor = Tensor & { coding?: Coding };
export type PlacedFactor = Placed & { coding?: Coding<Placed> };

/** Values and their annex in one piece of memory, which `whole` spans. */
export type Bundle = Required<PlacedFactor> & { whole: Layout };

export function bundle(values: Layout, { annex, ...coding }: Coding<Layout>): Bundle {
  const offset = roundUp(values.spanBytes, 256);
  const whole = new Layout('u8', [offset + annex.spanBytes]);
  return { layout: values, offset: 0, coding: { ...coding, annex: { layout: annex, offset } }, whole };
}

export function unbundle({ layout, offset, coding }: Bundle, { storage }: Tensor): Required<Factor> {
  return { storage, layout, offset, coding: { ...coding, annex: { storage, ...coding.annex } } };
}

export function isSparse({ coding }: PlacedFactor): boolean {
  return coding?.annex.layout.dtype === 'i32';
}

export function shapeOf({ layout, coding }: PlacedFactor): readonly number[] {
  return coding?.packed ? layout.shape.with(coding.packed.axis, coding.packed.extent) : layout.shape;
}

export function transposeFactor<F extends PlacedFactor>(factor: F): F {
  const turned = { ...factor, layout: factor.layout.transposed };
  if (!factor.coding) return turned;
  const { annex, block, packed } = factor.coding;
  const coding = {
    annex: transposeFactor(annex),
    block: [block[1], block[0]],
    packed: packed && { ...packed, axis: packed.axis === -1 ? -2 : -1 },
  };
  return { ...turned, coding };
}

/** All of a coding that a plan may depend on. */
export function codingKey({ annex, block, packed }: Coding): string {
  return `${signature(annex)} ${block[0]} ${block[1]} ${packed?.axis} ${packed?.extent}`;
}
