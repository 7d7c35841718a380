/** The plans of kernels/quantize.h, sparsify.h and coded.h's decoding. */
import type { Coding } from '../coded/coding';
import { collapseAxes, Layout } from '../layout';
import { ceilDiv, product, roundUp } from '../math';
import { axesOf, extentsOf, viewsIn, type Bound } from './axes';
import { HELPERS } from './catalogue';
import { planFill } from './fill';
import { makeSchedule, NO_STEPS, Slot, threadPerTile, type Step, type Steps } from './step';
import type { Placed, View } from './view';

/** Views of the last two axes. The others broadcast to those of the first tensor. */
function batchOf(tensors: readonly Bound[]): { batchShape: number[]; views: View[] } {
  const batch = collapseAxes(axesOf(tensors[0].layout.shape, tensors).slice(0, -2).reverse());
  const views = tensors.map((tensor, index) => {
    const [rows, cols] = axesOf(tensor.layout.shape, [tensor]).slice(-2);
    const own = batch.map(({ extent, strides }) => ({ extent, strides: [strides[index]] }));
    return viewsIn({ rows, cols, batch: own }, [tensor])[0];
  });
  return { batchShape: extentsOf(batch), views };
}

/** Takes the output, the values and the annex. */
export function planDecode(to: Placed, { coding, ...from }: Placed & { coding: Coding<Placed> }): Steps {
  if (to.layout.size === 0) return NO_STEPS;
  const { batchShape, views } = batchOf(
    [to, from, coding.annex].map((placed, slot) => ({ ...placed, slot })),
  );
  const [out, a, annex] = views;
  const aAnnex = { ...annex, free: coding.block[0], depth: coding.block[1] };
  const step = { ...threadPerTile(HELPERS.decode, out, batchShape), out, a, aAnnex };
  return { steps: [step], scratchBytes: 0, outBytes: to.layout.spanBytes };
}

/** The values start the output, and their annex ends it. */
function codedOutput(values: Layout, annex: Placed): [Bound, Bound] {
  return [
    { layout: values, offset: 0, slot: Slot.out },
    { ...annex, slot: Slot.out, within: true },
  ];
}

/** Takes the output, the source and, if it `reports`, a word that it sets if it drops a value. */
export function planSparsify(source: Placed, values: Layout, pattern: Placed, reports: boolean): Steps {
  if (values.size === 0) return NO_STEPS;
  const lost = { layout: new Layout('i32', [1, 1]), offset: 0, slot: Slot.b };
  const { batchShape, views } = batchOf([{ ...source, slot: Slot.a }, ...codedOutput(values, pattern), lost]);
  const [a, out, c, bias] = views;
  const step = {
    ...threadPerTile(HELPERS.sparsify, c, batchShape),
    a,
    out,
    c,
    bias: reports ? bias : undefined,
  };
  return { steps: [step], scratchBytes: 0, outBytes: pattern.offset + pattern.layout.spanBytes };
}

/** Elements of a block up to which one team measures it and then finds it again in the cache. */
const LARGEST_BLOCK = 2 ** 16;
const RUN = 8;

function quantizeStep(
  [from, to, scales, largest]: Bound[],
  [tileM, tileN]: readonly number[],
  block?: readonly number[],
): Step {
  const { batchShape, views } = batchOf([from, to, scales, largest].filter(Boolean));
  const [a, out, c, annex] = views;
  const { name, threads } = HELPERS.quantize;
  const runs = Math.min(tileM, a.rows) * ceilDiv(Math.min(tileN, a.cols), RUN);
  const team = runs > 1024 ? threads : Math.min(2 ** Math.floor(Math.log2(Math.max(runs / 4, 1))), 32);
  const schedule = makeSchedule(a.rows, a.cols, product(batchShape), { tileM, tileN });
  const aAnnex = block && { ...annex, free: block[0], depth: block[1] };
  const blocks = ceilDiv(schedule.tiles * team, threads);
  return { kernel: name, blocks, threads, sharedBytes: 0, schedule, batchShape, team, a, out, c, aAnnex };
}

/** Takes the output and the source. */
export function planQuantize(
  source: Placed,
  values: Layout,
  scales: Placed,
  block: readonly number[],
): Steps {
  const [to, scalesTo] = codedOutput(values, scales);
  const outBytes = scales.offset + scales.layout.spanBytes;
  if (values.size === 0) return { ...planFill('zeros', new Layout('u8', [outBytes]), 0), outBytes };
  const from = { ...source, slot: Slot.a };
  const { shape } = source.layout;
  const [rows, cols] = block;
  const counts = scales.layout.shape;
  const spansBatch = product(counts.slice(0, -2)) < product(shape.slice(0, -2));
  const splitsBytes = values.dtype === 'u8' && cols % 2 !== 0;
  if (!spansBatch && !splitsBytes && rows * cols <= (rows === 1 ? Infinity : LARGEST_BLOCK))
    return { steps: [quantizeStep([from, to, scalesTo], block)], scratchBytes: 0, outBytes };

  // The largest of each row's part of a block, then of each block, and then the values.
  const scratch = (layout: Layout, offset: number): Bound => ({
    layout,
    offset,
    slot: Slot.scratch,
    within: true,
  });
  const ofRows = scratch(new Layout('f32', shape.with(-1, counts[counts.length - 1])), 0);
  const ofBlocks = scratch(new Layout('f32', counts), roundUp(ofRows.layout.spanBytes, 256));
  const flat = (bound: Bound): Bound => ({ ...bound, layout: bound.layout.reshape([1, -1]) });
  const steps = [
    quantizeStep([from, ofRows], [1, cols]),
    ofBlocks.layout.size === 1
      ? quantizeStep([flat(ofRows), flat(ofBlocks)], [1, ofRows.layout.size])
      : quantizeStep([ofRows, ofBlocks], [rows, 1]),
    quantizeStep([from, to, scalesTo, ofBlocks], [1, HELPERS.quantize.tileN], block),
  ];
  return { steps, scratchBytes: ofBlocks.offset + ofBlocks.layout.spanBytes, outBytes };
}
