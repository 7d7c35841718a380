/** Times the operations between products. bench/pytorch_between.py puts baselines beside the results. */
import { search } from '../examples/search';
import {
  add,
  capture,
  conv2d,
  layerNorm,
  matrix,
  multiply,
  random,
  rmsNorm,
  scope,
  softmax,
  sum,
  take,
  topK,
} from '../lib';
import type { Matrix } from '../lib';
import type { Device } from '../lib/device';
import { BYTES, type DType } from '../lib/dtype';
import { clamp } from '../lib/math';
import { RESNET_LAYERS } from './convolutions';
import { timeOnHost } from './host-clock';
import { ROTATION_BYTES, Rig } from './rig';
import { figure, formatTable, micros, type Column } from './table';
import { uniform } from './uniform';

export interface BetweenResult {
  operation: string;
  dtype: DType;
  /** Of the operands. */
  shapes: (readonly number[])[];
  stride?: number;
  seconds: number;
  /** That it must read and write. */
  bytes: number;
  flops?: number;
}

type Floats = Matrix<'f16' | 'f32'>;

const ROUNDS = 9;

function bytesOf(matrices: readonly Matrix[]): number {
  return matrices.reduce((total, { size, dtype }) => total + size * BYTES[dtype], 0);
}

/** `prepare` makes operands, and gives them with the call to time. Calls rotate through enough of them to miss the cache. */
async function time(
  rig: Rig,
  prepare: () => [Matrix[], () => Matrix],
): Promise<Omit<BetweenResult, 'operation'>> {
  const { graph, calls, result } = scope(() => {
    const [operands, call] = prepare();
    const bytes = bytesOf([...operands, call()]);
    const calls = rig.baselines ? clamp(Math.ceil(ROTATION_BYTES / bytes), 4, 64) : 1;
    const sets = Array.from(
      { length: bytes > ROTATION_BYTES ? Math.min(calls, 2) : calls },
      () => prepare()[1],
    );
    const graph = capture(() => {
      for (let index = 0; index < calls; index++) sets[index % sets.length]();
    });
    return {
      graph,
      calls,
      result: { dtype: operands[0].dtype, shapes: operands.map(({ shape }) => shape), bytes },
    };
  });
  const [{ seconds }] = await rig.stopwatch.time([graph], calls, ROUNDS);
  graph.dispose();
  return { ...result, seconds };
}

function operationsOn(
  make: (shape?: readonly number[]) => Floats,
): Record<string, () => [Matrix[], () => Matrix]> {
  const alone = (call: (m: Floats) => Matrix) => (): [Matrix[], () => Matrix] => {
    const m = make();
    return [[m], (): Matrix => call(m)];
  };
  const paired =
    (call: (m: Floats, other: Floats) => Matrix, shapeOf: (m: Floats) => readonly number[]) =>
    (): [Matrix[], () => Matrix] => {
      const m = make();
      const other = make(shapeOf(m));
      return [[m, other], (): Matrix => call(m, other)];
    };
  const row = ({ shape }: Floats): number[] => shape.slice(-1);
  return {
    add: paired(add, ({ shape }) => shape),
    multiply: paired(multiply, row),
    'sum along rows': alone((m) => sum(m, 1)),
    'sum down columns': alone((m) => sum(m, 0)),
    softmax: alone((m) => softmax(m, { scale: 0.125 })),
    layerNorm: paired((m, weight) => layerNorm(m, { weight, bias: weight }), row),
    rmsNorm: paired((m, weight) => rmsNorm(m, { weight }), row),
    'topK of 10': alone((m) => topK(m, 10).indices),
    take: (): [Matrix[], () => Matrix] => {
      const [m, next] = [make(), uniform(1)];
      const order = Int32Array.from({ length: m.shape[0] }, (_, index) => index);
      for (let i = order.length; --i > 0;) {
        const other = Math.floor(next() * (i + 1));
        [order[i], order[other]] = [order[other], order[i]];
      }
      const rows = matrix(order, { device: m.device });
      return [[m, rows], (): Matrix => take(m, rows)];
    },
  };
}

export async function measureRows(
  rig: Rig,
  bytes: number,
  widths: readonly number[],
): Promise<BetweenResult[]> {
  const results: BetweenResult[] = [];
  for (const dtype of ['f16', 'f32'] as const) {
    for (const width of widths) {
      const whole = [Math.ceil(bytes / BYTES[dtype] / width), width];
      const make = (shape: readonly number[] = whole): Floats =>
        random(shape, { dtype, device: rig.device.id });
      for (const [operation, prepare] of Object.entries(operationsOn(make)))
        results.push({ operation, ...(await time(rig, prepare)) });
    }
  }
  return results;
}

export async function measureConvolutions(rig: Rig, batch: number): Promise<BetweenResult[]> {
  const results: BetweenResult[] = [];
  const make = (...shape: number[]): Matrix<'f16'> => random(shape, { dtype: 'f16', device: rig.device.id });
  for (const [side, channels, filters, taps, stride] of RESNET_LAYERS) {
    const timed = await time(rig, () => {
      const [x, w, bias] = [
        make(batch, side, side, channels),
        make(filters, taps, taps, channels),
        make(filters),
      ];
      return [[x, w], (): Matrix => conv2d(x, w, { stride, padding: taps >> 1, bias, activation: 'relu' })];
    });
    const flops = 2 * batch * (side / stride) ** 2 * filters * taps ** 2 * channels;
    results.push({ operation: 'conv2d', stride, flops, ...timed });
  }
  return results;
}

/** From queries on the host to their best ten on the host. */
export async function measureSearch({ id: device }: Device, rows: number): Promise<BetweenResult[]> {
  using corpus = random([rows, 768], { dtype: 'f16', device });
  const results: BetweenResult[] = [];
  for (const shape of [
    [1, 768],
    [64, 768],
  ]) {
    const queries = scope(() => random(shape, { device }).readSync());
    const ask = (): unknown =>
      scope(() => {
        const { values, indices } = search(corpus, matrix(queries, { shape, dtype: 'f16', device }), 10);
        return [values.readSync(), indices.readSync()];
      });
    const [seconds] = await timeOnHost([ask], 101);
    results.push({
      operation: 'search',
      dtype: 'f16',
      shapes: [corpus.shape, shape],
      seconds,
      bytes: bytesOf([corpus]),
    });
  }
  return results;
}

export async function measureBetween(device: Device): Promise<BetweenResult[]> {
  const [rig, onCpu] = [new Rig(device), device.id === 'cpu'];
  return [
    ...(await measureRows(rig, onCpu ? 2 ** 22 : 2 ** 28, onCpu ? [768] : [64, 768, 4096, 50257])),
    ...(await measureConvolutions(rig, onCpu ? 1 : 32)),
    ...(await measureSearch(device, onCpu ? 1e4 : 1e6)),
  ];
}

const COLUMNS: Column<BetweenResult>[] = [
  { title: 'operation', cell: ({ operation, stride }) => operation + (stride ? `, stride ${stride}` : '') },
  { title: 'type', cell: ({ dtype }) => dtype },
  { title: 'operands', cell: ({ shapes }) => shapes.map((shape) => shape.join('×')).join(', ') },
  { title: 'µs', numeric: true, cell: ({ seconds }) => micros(seconds) },
  { title: 'GB/s', numeric: true, cell: ({ bytes, seconds }) => figure(bytes / seconds / 1e9) },
  { title: 'TFLOP/s', numeric: true, cell: ({ flops, seconds }) => figure(flops && flops / seconds / 1e12) },
];

export function formatBetween(results: readonly BetweenResult[]): string {
  return formatTable(COLUMNS, results);
}
