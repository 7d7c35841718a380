/** For `warpgemm check`: convolutions against their definition, and the other operations against the CPU device. */
import { add, conv2d, layerNorm, matrix, scope, softmax, sum, take, topK } from '../lib';
import type { DeviceName, KernelInfo, Matrix } from '../lib';
import { product } from '../lib/math';
import { uniform } from './uniform';

/** Each gives what is wrong, if anything is. */
export type Trials = Record<string, () => string | undefined>;

/** Small, so that sums are exact in any order. */
export function smallIntegers(length: number, next: () => number): Float32Array {
  return Float32Array.from({ length }, () => Math.floor(next() * 7) - 3);
}

export function firstDifference(
  actual: ArrayLike<number>,
  expected: ArrayLike<number>,
  tolerance = 0,
): string | undefined {
  for (let i = 0; i < expected.length; i++) {
    if (
      actual[i] !== expected[i] &&
      !(Math.abs(actual[i] - expected[i]) <= tolerance * (Math.abs(expected[i]) + 1))
    )
      return `element ${i} is ${actual[i]}, not ${expected[i]}`;
  }
  return undefined;
}

export function convolutionTrials({ name: kernel, dtypes, forms }: KernelInfo, device: DeviceName): Trials {
  if (!forms.includes('convolution')) return {};
  const [side, places, channels, filters] = [23, 12, 70, 72];
  const [xShape, wShape] = [
    [2, side, side, channels],
    [filters, 3, 3, channels],
  ];
  const next = uniform(1);
  const [x, w] = [xShape, wShape].map((shape) => smallIntegers(product(shape), next));
  const expected = Float32Array.from({ length: 2 * places * places * filters }, (_, index) => {
    const [filter, pixel] = [index % filters, Math.floor(index / filters)];
    let total = 0;
    for (let tap = 0; tap < 9; tap++) {
      const row = (Math.floor(pixel / places) % places) * 2 - 1 + Math.floor(tap / 3);
      const col = (pixel % places) * 2 - 1 + (tap % 3);
      if (Math.min(row, col) < 0 || Math.max(row, col) >= side) continue;
      const first = ((Math.floor(pixel / places ** 2) * side + row) * side + col) * channels;
      for (let c = 0; c < channels; c++) total += x[first + c] * w[(filter * 9 + tap) * channels + c];
    }
    return total;
  });
  const trial = (dtype: 'f16' | 'bf16' | 'f32') => (): string | undefined =>
    scope(() => {
      const [images, weights] = [
        matrix(x, { shape: xShape, dtype, device }),
        matrix(w, { shape: wShape, dtype, device }),
      ];
      return firstDifference(
        conv2d(images, weights, { stride: 2, padding: 1, outDtype: 'f32', kernel }).readSync(),
        expected,
      );
    });
  const able = (['f16', 'bf16', 'f32'] as const).filter((dtype) => dtypes.includes(dtype));
  return Object.fromEntries(able.map((dtype) => [`convolution ${dtype}`, trial(dtype)]));
}

const OPERATIONS: Record<string, (m: Matrix<'f16' | 'f32' | 'f64'>) => Matrix> = {
  add: (m) => add(m, m.slice(0, -1)),
  take: (m) => take(m, [2, 0, 2]),
  sum: (m) => sum(m, 1),
  softmax: (m) => softmax(m, { causal: true }),
  layerNorm: (m) => layerNorm(m, { weight: m.slice(0, -1) }),
  topK: (m) => topK(m, 20).indices,
};

export function betweenTrials(device: DeviceName): Trials {
  const cases = (['f16', 'f32', 'f64'] as const).flatMap((dtype) =>
    [
      [300, 40],
      [3, 50001],
    ].map((shape) => ({ dtype, shape })),
  );
  return Object.fromEntries(
    Object.entries(OPERATIONS).flatMap(([name, run]) =>
      cases.map(({ dtype, shape }) => {
        const on = (where: DeviceName): ArrayLike<number> =>
          scope(() =>
            run(
              matrix(smallIntegers(product(shape), uniform(2)), { shape, dtype, device: where }),
            ).readSync(),
          );
        return [
          `${name} ${shape.join('×')} ${dtype}`,
          (): string | undefined => firstDifference(on(device), on('cpu'), dtype === 'f16' ? 2 ** -10 : 1e-5),
        ];
      }),
    ),
  );
}
