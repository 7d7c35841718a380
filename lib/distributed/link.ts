/** One rank's connection to the others: native/link.h. */
import type { Device } from '../device';
import { failure, hasCode } from '../errors';
import { native } from '../native';
import type { Tensor } from '../tensor';
import type { Launch } from './launch';
import { meet } from './rendezvous';

const KINDS = ['allReduce', 'reduceScatter', 'allGather', 'broadcast'] as const;

/** In place, on a tensor that is all of its storage. */
export interface Transfer {
  kind: (typeof KINDS)[number];
  data: Tensor;
  root?: number;
}

export interface Link {
  start(description: string, transfer: Transfer): void;
  finish(): void;
  failure(): string;
  close(): Promise<void>;
}

export function loadNccl(): string {
  const library = process.env.WARPGEMM_NCCL || 'libnccl.so.2';
  try {
    native().loadNccl(library);
    return library;
  } catch (error) {
    const { message } = error as Error;
    const build = hasCode(error, 'ERR_DEVICE')
      ? 'Build warpgemm with the CUDA toolkit, and install'
      : 'Install';
    throw failure(
      'ERR_DISTRIBUTED',
      `connect: needs NCCL 2.18 or later (${message}). ${build} libnccl2 from NVIDIA's repository, nccl from ` +
        'conda-forge or nvidia-nccl-cu12 from PyPI. If libnccl.so.2 is not on the library path, set WARPGEMM_NCCL to it',
      error,
    );
  }
}

export function openLink(library: string, launch: Launch, device: Device): Promise<Link> {
  const { rank, worldSize, timeout } = launch;
  return meet(launch, rank === 0 ? native().newLinkId(library).toString('base64') : undefined, async (id) => {
    const link = native().openLink(
      device.ordinal,
      library,
      Buffer.from(id, 'base64'),
      rank,
      worldSize,
      timeout / 1e3,
    );
    await native().awaitPeers(link);
    return {
      start: (description, { kind, data: { storage, layout }, root = 0 }): void => {
        const count = layout.size / (kind === 'allGather' || kind === 'reduceScatter' ? worldSize : 1);
        native().startCollective(
          link,
          description,
          KINDS.indexOf(kind),
          storage.handle,
          layout.dtype,
          count,
          root,
        );
      },
      finish: (): void => native().finishCollective(link),
      failure: (): string => native().linkFailure(link),
      close: (): Promise<void> => native().closeLink(link),
    };
  });
}
