/** The ways in which a kernel can be set to work on a problem. */
import { BYTES } from '../dtype';
import { ceilDiv } from '../math';
import type { Problem } from '../problem';
import {
  formOf,
  isHopper,
  isTileBlock,
  runs,
  tilesPerBlock,
  usesTensorCores,
  type Kernel,
} from './catalogue';
import { readsPatches } from './patches';
import type { Target } from './target';

export interface Choice {
  kernel: Kernel;
  /** Compute (bᵀ·aᵀ)ᵀ. */
  swap: boolean;
  /** Blocks of a cluster that share operands by multicast. */
  clusterM: number;
  clusterN: number;
  /** Blocks of a cluster that split K and add up through shared memory. */
  clusterK: number;
  /** A further split of K, added up by a second kernel. */
  slices: number;
  /** Blocks that share a multiprocessor. */
  resident: number;
}

/** Below this, a second launch costs the host more than it saves the device. */
const LEAST_SLICED_K = 256;
const CLUSTER_SPLITS = [2, 3, 4, 6, 8];

export function choiceName({ kernel, swap, clusterM, clusterN, clusterK, slices, resident }: Choice): string {
  return `${kernel.name}${swap ? ' swapped' : ''} cluster=${clusterM}x${clusterN}x${clusterK} slices=${slices} resident=${resident}`;
}

export function suits(
  kernel: Kernel,
  { format, dtype, precision, gated, groups, patches }: Problem,
): boolean {
  const form = formOf(gated, !!groups, !!patches);
  return runs(kernel, { format, dtype, precision, form }) && (!patches || readsPatches(kernel, patches));
}

/** Kernels take a sparse operand or patches as `a`, and experts or a pair of halves as `b`. Each has its side for quantized weights. */
function requiredSwap(
  kernel: Kernel,
  { format, a, b, bAnnex, groups, patches }: Problem,
): boolean | undefined {
  if (format === 'sparse') return bAnnex !== undefined;
  if (BYTES[a.dtype] !== BYTES[b.dtype]) return (BYTES[a.dtype] === 1) !== (kernel.family === 'narrow');
  return groups || patches || kernel.paired ? false : undefined;
}

/** The sensible choices for one kernel. Some may still prove not to fit. */
export function choicesFor(kernel: Kernel, problem: Problem, target: Target): Choice[] {
  if (!suits(kernel, problem) || (problem.k === 0 && usesTensorCores(kernel) && kernel.family !== 'packed'))
    return [];
  const required = requiredSwap(kernel, problem);
  const plain = {
    kernel,
    swap: required ?? problem.out.transposed,
    clusterM: 1,
    clusterN: 1,
    clusterK: 1,
    slices: 1,
    resident: kernel.blocksPerSm,
  };
  if (target.kind === 'cpu' || problem.groups) return [plain];

  const choices: Choice[] = [];
  const kBlocks = ceilDiv(problem.k, kernel.tileK);
  // Slices are added up in floats.
  const maySlice = !problem.gated && problem.format !== 'int8';
  const splitsInCluster = isHopper(kernel)
    ? !kernel.pingPong && kernel.family !== 'dmma'
    : isTileBlock(kernel) && target.arch >= 90;
  for (const swap of tilesPerBlock(kernel) > 1 || required !== undefined ? [plain.swap] : [false, true]) {
    const tileRows = ceilDiv(swap ? problem.n : problem.m, kernel.tileM);
    const tileCols = ceilDiv(swap ? problem.m : problem.n, kernel.tileN);
    const tiles = tileRows * tileCols * problem.batches;
    for (
      let resident = isHopper(kernel) ? 1 : kernel.blocksPerSm;
      resident <= kernel.blocksPerSm;
      resident++
    ) {
      const base = { ...plain, swap, resident };
      const shared = [base];
      if (isHopper(kernel) && !kernel.realign) {
        if (tileRows > 1) shared.push({ ...base, clusterM: 2 });
        if (tileCols > 1) shared.push({ ...base, clusterN: 2 });
        if (tileRows > 2) shared.push({ ...base, clusterM: 4 });
      }
      choices.push(...shared);

      // Split K as far as fills the device, and half as far.
      const places = target.multiprocessors * resident * tilesPerBlock(kernel);
      const room = Math.min(Math.floor(places / Math.max(tiles, 1)), kBlocks >> 1);
      const inCluster = splitsInCluster ? Math.min(room, Math.max(...CLUSTER_SPLITS)) : 1;
      for (const clusterK of CLUSTER_SPLITS) {
        if (clusterK <= inCluster && clusterK * 3 > inCluster) choices.push({ ...base, clusterK });
      }
      for (const slices of [room, room >> 1]) {
        if (slices < 2 || !maySlice || problem.k < LEAST_SLICED_K) continue;
        const ways = kernel.tileM * kernel.tileN > 128 * 128 ? shared : [base];
        choices.push(...ways.map((choice) => ({ ...choice, slices })));
      }
      if (splitsInCluster && room >= 16 && maySlice)
        choices.push({ ...base, clusterK: 4, slices: Math.floor(room / 4.4) });
    }
  }
  return choices;
}
