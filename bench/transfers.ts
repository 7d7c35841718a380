/** Times calls that start or end in host memory, beside the same work done with plain copies. */
import { matrix, random, upload, type Matrix } from '../lib';
import { sgemm, sgemmAsync } from '../lib/blas';
import type { Device } from '../lib/device';
import { failure } from '../lib/errors';
import type { Baselines } from './baseline';
import type { Case } from './case';
import { timeOnHost } from './host-clock';
import { bestCublas, withOperands } from './measure';
import { Rig } from './rig';
import { figure, formatTable, type Column } from './table';
import { Sample } from './verify';

export interface TransferResult {
  name: string;
  seconds: number;
  /** With pageable `cudaMemcpy`, and cuBLASLt for a product. */
  baselineSeconds?: number;
  /** The longest that the event loop went without a turn. */
  stallSeconds?: number;
}

const ROUNDS = 7;
const MIB = 2 ** 20;

async function race(name: string, ours: () => unknown, baseline?: () => unknown): Promise<TransferResult> {
  const [seconds, baselineSeconds] = await timeOnHost(baseline ? [ours, baseline] : [ours], ROUNDS);
  return { name, seconds, baselineSeconds };
}

async function watch(name: string, work: () => Promise<unknown>): Promise<TransferResult> {
  const start = performance.now();
  let [last, longest] = [start, 0];
  const turn = (): void => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(turn, 1);
  await work().finally(() => clearInterval(timer));
  turn();
  return { name, seconds: (last - start) / 1e3, stallSeconds: longest / 1e3 };
}

async function copies(device: Device, baselines?: Baselines): Promise<TransferResult[]> {
  using source = random([64 * MIB], { device: device.id });
  using halves = source.to({ dtype: 'bf16' });
  const values = await source.read();
  const up = baselines && ((): void => baselines.copyPageable(values, source, 'up'));
  const down =
    baselines && ((): void => baselines.copyPageable(new Float32Array(values.length), source, 'down'));
  const send = (dtype: 'f32' | 'bf16' | 'f16') => (): void =>
    matrix(values, { dtype, device: device.id }).dispose();
  return [
    await race('matrix(), 256 MiB', send('f32'), up),
    await race('matrix(), the same to bf16', send('bf16'), up),
    await race('matrix(), the same to f16', send('f16'), up),
    await race('read(), 256 MiB', () => source.read(), down),
    await race('read(), the same from bf16', () => halves.read(), down),
  ];
}

function square(size: number, a: Float32Array, b: Float32Array, c: Float32Array): Parameters<typeof sgemm> {
  return ['row-major', 'no-transpose', 'no-transpose', size, size, size, 1, a, size, b, size, 0, c, size];
}

function product(rig: Rig, size: number): Promise<TransferResult> {
  const benchmark: Case = { m: size, n: size, k: size, batches: 1, layout: 'nn', dtype: 'f32' };
  return withOperands(rig, benchmark, 0, async ([set]) => {
    const [a, b, c] = [set.a.readSync(), set.b.readSync(), set.out.readSync()] as Float32Array[];
    const sample = new Sample(benchmark, set);
    if (!sample.confirms(() => set.out.write(sgemm(...square(size, a, b, c)))))
      throw failure('ERR_INTERNAL', `sgemm gave a wrong result at ${size}³`);
    const { baselines } = rig;
    const cublas = await bestCublas(rig, benchmark, [set], sample);
    const around = (): void => {
      baselines?.copyPageable(a, set.a, 'up');
      baselines?.copyPageable(b, set.b, 'up');
      cublas?.replay();
      baselines?.copyPageable(c, set.out, 'down');
    };
    const result = await race(`sgemm, ${size}³`, () => sgemm(...square(size, a, b, c)), cublas && around);
    cublas?.dispose();
    return result;
  });
}

async function stalls(device: Device): Promise<TransferResult[]> {
  const values = new Float32Array(256 * MIB).fill(1);
  const size = 9456;
  const [a, b, c] = [0, 1, 2].map((part) => values.subarray(part * size * size));
  const results =
    device.target.kind === 'cpu'
      ? []
      : [await watch('sgemmAsync, 1 GiB', () => sgemmAsync(...square(size, a, b, c)))];
  let sent: Matrix | undefined;
  results.push(
    await watch('upload(), 1 GiB', async () => (sent = await upload(values, { device: device.id }))),
  );
  // Last, so that collecting its result cannot count against another call.
  results.push(await watch('read(), 1 GiB', async () => sent?.read()));
  sent?.dispose();
  return results;
}

export async function measureTransfers(device: Device): Promise<TransferResult[]> {
  process.env.WARPGEMM_DEVICE = device.id; // the BLAS routines take no device
  const rig = new Rig(device);
  const results = await copies(device, rig.baselines);
  for (const size of [256, 1024, 4096]) results.push(await product(rig, size));
  return [...results, ...(await stalls(device))];
}

const millis = (seconds?: number): string | undefined => figure(seconds && seconds * 1e3);

const COLUMNS: Column<TransferResult>[] = [
  { title: 'call', cell: ({ name }) => name },
  { title: 'ms', numeric: true, cell: ({ seconds }) => millis(seconds) },
  { title: 'baseline ms', numeric: true, cell: ({ baselineSeconds }) => millis(baselineSeconds) },
  {
    title: 'speed-up',
    numeric: true,
    cell: (row) => figure(row.baselineSeconds && row.baselineSeconds / row.seconds, '×'),
  },
  { title: 'longest stall ms', numeric: true, cell: ({ stallSeconds }) => millis(stallSeconds) },
];

export function formatTransfers(results: readonly TransferResult[]): string {
  return formatTable(COLUMNS, results);
}
