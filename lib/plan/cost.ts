/** The cost model: seconds that a choice should take. */
import { BYTES } from '../dtype';
import { ceilDiv } from '../math';
import type { Problem } from '../problem';
import type { Choice } from './choice';
import type { Footprint } from './footprint';
import { flopsPerCycle, type GpuTarget } from './target';
import { viewBytes } from './view';

export function estimateSeconds(
  problem: Problem,
  choice: Choice,
  footprint: Footprint,
  target: GpuTarget,
): number {
  const { kernel, clusterM, clusterN, clusterK, slices } = choice;
  const { tileM, tileN, kBlocks, units, packedBytes, partialBytes } = footprint;
  const clock = target.clockHertz * 0.85;
  const size = BYTES[problem.dtype];
  const perSm =
    kernel.family === 'direct'
      ? ceilDiv(units, target.multiprocessors * 128) * 128
      : ceilDiv(units, target.multiprocessors * (clusterK > 2 ? 0.9 : 1));
  const blocks = ceilDiv(kBlocks, clusterK * slices);
  const [rows, cols] = [Math.min(tileM, problem.m), Math.min(tileN, problem.n)];
  const math = (2 * tileM * tileN * kernel.tileK) / flopsPerCycle(target, kernel.family, problem.dtype);
  const loads =
    ((rows / clusterN + cols / clusterM) * kernel.tileK * size) /
    (kernel.family === 'mma' && kernel.realign ? 20 : 40);
  const feed = kernel.family === 'wgmma' ? 0 : kernel.family === 'direct' ? 3 * math : 0.5 * loads;
  const store = rows * cols * (problem.out.transposed ? 0.4 : problem.out.alignment < 16 ? 0.08 : 0.03);
  const busy = (perSm * (blocks * (Math.max(math, loads) + 0.1 * loads + feed) + store)) / clock;
  const latency =
    (blocks * (kernel.family === 'wgmma' ? 130 : 500) * ceilDiv(units, footprint.places)) / clock;
  const bytes = [problem.a, problem.b, problem.out].reduce(
    (sum, view) => sum + viewBytes(view, problem.batchShape),
    0,
  );
  const main =
    Math.hypot(Math.max(busy, latency), bytes / target.bytesPerSecond) + (clusterK > 1 ? 0.5e-6 : 0);
  const pass = (moved: number): number => (moved > 0 ? 2e-6 + (2 * moved) / target.bytesPerSecond : 0);
  return 2e-6 + main + pass(packedBytes) + pass(partialBytes);
}
