/** A grouped call as a problem: that of one expert on all the rows, with the experts as a batch axis. */
import { shapeOf, type PlacedFactor } from '../coded/coding';
import { BYTES } from '../dtype';
import { mismatch, show } from '../errors';
import { Layout } from '../layout';
import { Slot } from '../plan/step';
import { indexView, makeView, matrixView, type Placed, type View } from '../plan/view';
import { checkProblem, type Operands, type Problem } from '../problem';

function ofFirstExpert({ layout, offset, coding }: PlacedFactor): PlacedFactor {
  return {
    layout: new Layout(layout.dtype, layout.shape.slice(1), layout.strides.slice(1)),
    offset,
    coding: coding && { ...coding, annex: ofFirstExpert(coding.annex) },
  };
}

export function checkGroupedProblem(
  call: Operands,
  groups: NonNullable<Operands['groups']>,
): { problem: Problem; result: Layout } {
  const [tokens, k] = call.a.layout.shape;
  const [experts, , width] = shapeOf(call.b);
  const m = groups.rows?.layout.size ?? tokens;
  const ownBias = call.bias?.layout.shape.length === 2 ? call.bias : undefined;
  if (ownBias && (ownBias.layout.shape[0] !== experts || ownBias.layout.shape[1] !== width))
    throw mismatch(
      'ERR_SHAPE',
      'groupedGemm: bias',
      `shape ${show([experts, width])} or ${show([width])}`,
      ownBias.layout.shape,
    );

  const { dtype, strides } = call.a.layout;
  const { problem, result } = checkProblem({
    ...call,
    a: { ...call.a, layout: new Layout(dtype, [m, k], strides) },
    b: ofFirstExpert(call.b),
    bias: ownBias ? ofFirstExpert(ownBias) : call.bias,
    groups: undefined,
  });
  const perExpert = <V extends View>(view: V, whole?: Placed): V => ({
    ...view,
    ...makeView({
      ...view,
      batchStrides: [whole && whole.layout.shape[0] > 1 ? whole.layout.strides[0] : 0, ...view.batchStrides],
    }),
  });
  const a = perExpert({ ...problem.a, rows: tokens, rowStride: strides[0] });
  const scales = call.a.coding && matrixView(Slot.aAnnex, call.a.coding.annex);
  const out = perExpert(problem.out);
  return {
    result,
    problem: {
      ...problem,
      batchShape: [experts, ...problem.batchShape],
      batches: experts,
      // Kernels take `a` by rows, even where it is a single contiguous column.
      a: a.transposed ? { ...a, colStride: 1, transposed: false, alignment: BYTES[dtype] } : a,
      b: perExpert(problem.b, call.b),
      // Like `a`, its scales have the rows of the tokens, not those gathered from them.
      aAnnex:
        problem.aAnnex &&
        perExpert({ ...problem.aAnnex, ...scales, batchStrides: problem.aAnnex.batchStrides }),
      bAnnex: problem.bAnnex && perExpert(problem.bAnnex, call.b.coding?.annex),
      // An expert's rows start anywhere in a column.
      out: out.transposed ? { ...out, alignment: Math.min(out.alignment, BYTES[out.dtype]) } : out,
      c: problem.c && perExpert(problem.c),
      bias: problem.bias && perExpert(problem.bias, ownBias),
      groups: {
        offsets: indexView(Slot.offsets, 1, experts),
        rows: groups.rows && indexView(Slot.rows, m, 1),
        checks: groups.checks,
      },
    },
  };
}
