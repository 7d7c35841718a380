/**
 * A host product on a device, block by block: while one block is multiplied, the next is uploaded and the one before
 * is downloaded. The device holds only those, so the operands may be larger than its memory.
 */
import type { Device } from '../device';
import { BYTES } from '../dtype';
import { failure } from '../errors';
import { multiply } from '../gemm';
import { Layout } from '../layout';
import { ceilDiv, clamp, roundUp } from '../math';
import { native, type HostMatrix } from '../native';
import { Storage, type Tensor } from '../tensor';
import { boundsOf, transposed, type HostProduct } from './product';

/** In bytes. They do not depend on free memory, so neither does the result. */
export interface Limits {
  /** Of the block of `b` that stays while panels of `a` and `c` pass. */
  resident: number;
  panel: number;
  /** That are moved between two pauses. */
  turn: number;
}

/** What the caller must let pass: nothing in particular, or all the work in the device's queue. */
export type Pause = 'turn' | 'queue';

interface Block {
  /** With its shorter stride along the rows. */
  host: HostMatrix;
  tensor: Tensor;
}

type Span = [start: number, length: number];

/** Equal parts of at most `most`, in whole tiles where that is a small change. */
function spans(extent: number, most: number): Span[] {
  const even = ceilDiv(extent, ceilDiv(extent, Math.max(Math.floor(most), 1)));
  const step = extent === 0 ? 1 : even > 512 ? roundUp(even, 128) : even;
  return Array.from({ length: Math.max(ceilDiv(extent, step), 1) }, (_, i) => [
    i * step,
    Math.min(step, extent - i * step),
  ]);
}

function cut({ dtype, a, b }: HostProduct, limits: Limits): Record<'rows' | 'cols' | 'depths', Span[]> {
  const [m, n, k] = [a.rows, b.cols, a.cols];
  const [resident, panel] = [limits.resident / BYTES[dtype], limits.panel / BYTES[dtype]];
  const width = Math.min(n, Math.max(resident / Math.max(k, 1), Math.sqrt(resident) / 2));
  const depth = Math.min(k, resident / width);
  // Where K is cut, `b` is sent again for each panel of `a`, so those are as large.
  const height = depth < k ? width : clamp(panel / Math.max(depth, width), 1, m);
  return { rows: spans(m, height), cols: spans(n, width), depths: spans(k, depth) };
}

export function* multiplyStreamed(given: HostProduct, device: Device, limits: Limits): Generator<Pause> {
  const product =
    given.b.cols <= given.a.rows
      ? given
      : { ...given, a: transposed(given.b), b: transposed(given.a), c: transposed(given.c) };
  const { dtype, alpha, beta } = product;
  const held = new Set<Block>();

  const take = (whole: HostMatrix, [row, rows]: Span, [col, cols]: Span): Block => {
    const part = {
      ...whole,
      rows,
      cols,
      offset: whole.offset + row * whole.rowStride + col * whole.colStride,
    };
    const turned = rows > 1 && (cols === 1 || Math.abs(whole.rowStride) < Math.abs(whole.colStride));
    const layout = new Layout(dtype, [rows, cols], turned ? [1, rows] : [cols, 1]);
    const block = {
      host: turned ? transposed(part) : part,
      tensor: { storage: new Storage(device, layout.spanBytes, true), layout, offset: 0 },
    };
    held.add(block);
    return block;
  };
  const drop = (block: Block | undefined): void => {
    if (block && held.delete(block)) block.tensor.storage.release();
  };
  function* exchange(up: readonly Block[], down?: Block): Generator<Pause> {
    const blocks = down ? [...up, down] : up;
    const step = Math.min(Math.ceil(limits.turn / BYTES[dtype] / blocks.length), Number.MAX_SAFE_INTEGER);
    for (let first = 0; ; first += step) {
      const left = blocks.filter(({ tensor }) => tensor.layout.size > first);
      if (left.length === 0) return drop(down);
      yield 'turn';
      if (left.some(({ host }) => boundsOf(host).end > host.array.length))
        throw failure('ERR_ARGUMENT', 'an array was transferred or shrunk before the product finished');
      native().exchange(
        ...left.map((block) => {
          const { storage, layout } = block.tensor;
          return {
            ...block.host,
            handle: storage.handle,
            dtype,
            toHost: block === down,
            first,
            count: Math.min(step, layout.size - first),
          };
        }),
      );
    }
  }

  const { rows, cols, depths } = cut(product, limits);
  let [b, queued, finished]: (Block | undefined)[] = [];
  try {
    for (const across of cols) {
      for (const down of rows) {
        const c = take(product.c, down, across);
        for (const depth of depths) {
          const a = take(product.a, down, depth);
          const up = depth === depths[0] && beta !== 0 ? [a, c] : [a];
          if (!b || down === rows[0] || depths.length > 1) {
            drop(b);
            up.push((b = take(product.b, depth, across)));
          }
          yield* exchange(up, finished);
          yield 'queue';
          multiply({
            a: a.tensor,
            b: b.tensor,
            c: c.tensor,
            out: c.tensor,
            alpha,
            beta: depth === depths[0] ? beta : 1,
          });
          drop(a);
          [finished, queued] = [queued, depth === depths.at(-1) ? c : undefined];
        }
      }
    }
    yield* exchange([], finished);
    yield 'queue';
    yield* exchange([], queued);
  } finally {
    held.forEach(drop);
  }
}
