/** Which part of a matrix belongs to a rank. None of this needs a GPU or a connection. */
import type { DeviceName } from '../device';
import { BYTES, type DType } from '../dtype';
import { failure, mismatch, show } from '../errors';
import type { Path } from '../io/file';
import { loadNarrowed, type SafetensorsOptions } from '../io/safetensors';
import type { Stored } from '../io/stream';
import { Layout } from '../layout';
import { ceilDiv, product } from '../math';
import { Matrix } from '../matrix';
import { checkOptions, checkWhole } from '../options';
import { scope } from '../scope';

/** A group is one. */
export interface Place {
  readonly rank: number;
  readonly worldSize: number;
  readonly device?: DeviceName;
}

export interface Split {
  axis: number;
  /** Shards start on multiples of this, such as a head's width, or 8 to keep 16-bit rows aligned. Default 1. */
  multiple?: number;
  /** The axis holds this many equal sections, such as gate and up, and a rank takes its part of each. Default 1. */
  sections?: number;
}

/** The start and the end of a rank's part of `extent`. Earlier ranks take any remainder; late ones may get nothing. */
export function shardRange(extent: number, { rank, worldSize }: Place, multiple = 1): [number, number] {
  checkWhole('rank', rank, 0, checkWhole('worldSize', worldSize, 1) - 1);
  const units = ceilDiv(checkWhole('extent', extent, 0), checkWhole('multiple', multiple, 1));
  const startOf = (each: number): number =>
    Math.min((each * Math.floor(units / worldSize) + Math.min(each, units % worldSize)) * multiple, extent);
  return [startOf(rank), startOf(rank + 1)];
}

/** A rank's part: `start` to `end` of each `section` along `axis`. */
function partOf(
  subject: string,
  whole: Layout,
  place: Place,
  split: Split,
): { axis: number; section: number; start: number; end: number; shape: number[] } {
  checkOptions(subject, split, ['axis', 'multiple', 'sections']);
  const axis = whole.axis(subject, split.axis);
  const sections = checkWhole(`${subject}: sections`, split.sections ?? 1, 1);
  const section = whole.shape[axis] / sections;
  if (!Number.isInteger(section))
    throw failure(
      'ERR_SHAPE',
      `${subject}: axis ${axis} of ${show(whole.shape)} does not divide into ${sections} sections`,
    );
  const [start, end] = shardRange(section, place, split.multiple);
  return { axis, section, start, end, shape: whole.shape.with(axis, sections * (end - start)) };
}

/** A rank's part of `m`: a view or, with `sections`, a copy. */
export function shard<D extends DType>(m: Matrix<D>, place: Place, split: Split): Matrix<D> {
  const { axis, section, start, end, shape } = partOf(
    'shard',
    Matrix.tensorOf('shard: m', m).layout,
    place,
    split,
  );
  const { sections = 1 } = split;
  if (sections === 1) return m.slice(axis, start, end);
  return scope(() =>
    m
      .reshape(m.shape.toSpliced(axis, 1, sections, section))
      .slice(axis + 1, start, end)
      .contiguous()
      .reshape(shape),
  );
}

export interface ShardOptions extends SafetensorsOptions {
  /** How to split the tensor of this name and shape. Undefined loads all of it. */
  split: (name: string, shape: readonly number[]) => Split | undefined;
}

function narrow(name: string, whole: Stored, place: Place, split: Split): Stored {
  const { dtype } = whole.layout;
  const { axis, section, start, end, shape } = partOf(`loadShards: ${name}`, whole.layout, place, split);
  const inner = product(shape.slice(axis + 1)) * BYTES[dtype];
  const runs = { bytes: (end - start) * inner, pitch: section * inner };
  return {
    layout: new Layout(dtype, shape),
    position: whole.position + start * inner,
    runs: runs.bytes < runs.pitch ? runs : undefined,
  };
}

/** Like `loadSafetensors`, but reads only a rank's part of each tensor. The default device is the group's. */
export function loadShards(path: Path, place: Place, options: ShardOptions): Promise<Record<string, Matrix>> {
  checkOptions('loadShards', options, ['split', 'names', 'dtype', 'device']);
  const { split, device = place.device, ...rest } = options;
  if (typeof split !== 'function') throw mismatch('ERR_OPTION', 'loadShards: split', 'a function', split);
  shardRange(0, place);
  return loadNarrowed('loadShards', path, { ...rest, device }, (name, whole) => {
    const how = split(name, whole.layout.shape);
    return how === undefined ? whole : narrow(name, whole, place, how);
  });
}
