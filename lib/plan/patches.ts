/** A convolution's windows as the rows of `a`: `Patches` of kernels/params.h. */
import { BYTES, type DType } from '../dtype';
import { roundUp } from '../math';
import { isHopper, type Kernel } from './catalogue';
import type { Target } from './target';

export interface Window {
  places: number;
  taps: number;
  extent: number;
  stride: number;
  padding: number;
  dilation: number;
}

export interface Patches {
  down: Window;
  across: Window;
  tapDepth: number;
  images: number;
  depth: number;
}

/** The limits of cuTensorMapEncodeIm2col for four axes. */
function suitsTma({ taps, stride, padding, dilation }: Window): boolean {
  const reach = (taps - 1) * dilation;
  return stride <= 8 && padding <= 127 && reach <= 255 && reach - padding <= 128;
}

/** A stage of a Hopper kernel holds channels of one tap. */
export function readsPatches(kernel: Kernel, { down, across, tapDepth }: Patches): boolean {
  return !isHopper(kernel) || (tapDepth % kernel.tileK === 0 && suitsTma(down) && suitsTma(across));
}

/**
 * The channels to which the images and the filters are padded. GPUs load 16 bytes at a time. Hopper kernels take
 * 128 bytes of a filter, and are fast enough to spend half of their work on zeros.
 */
export function paddedDepths(
  channels: number,
  dtype: DType,
  windows: readonly Window[],
  target: Target,
  forced?: string,
): Pick<Patches, 'depth' | 'tapDepth'> {
  if (target.kind === 'cpu') return { depth: channels, tapDepth: channels };
  const [depth, whole] = [16, 128].map((bytes) => roundUp(channels, bytes / BYTES[dtype]));
  const byTma =
    windows.every(suitsTma) &&
    target.kernels.some(
      (kernel) => isHopper(kernel) && (forced ? kernel.name === forced : whole <= 2 * depth),
    );
  return { depth, tapDepth: byTma ? whole : depth };
}
