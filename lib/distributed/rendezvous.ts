/**
 * How ranks find each other. Each keeps a file with a new random token and the tokens that it has read in the
 * others' files. A file that holds this rank's token was written in this job, so older ones mislead nobody.
 */
import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { failure, show } from '../errors';
import { replaceFile } from '../io/file';
import type { Launch } from './launch';

interface Card {
  token: string;
  worldSize: number;
  /** By rank. */
  seen: (string | null)[];
  /** What rank 0 has for the others. */
  message?: string;
}

/** Undefined if it is absent, or is not a card. */
async function readCard(path: string): Promise<Card | undefined> {
  try {
    const card = JSON.parse(await readFile(path, 'utf8')) as Card;
    return typeof card.token === 'string' && Array.isArray(card.seen) ? card : undefined;
  } catch {
    return undefined;
  }
}

/** Waits for all ranks, then runs `join` with the message of rank 0. The file stays until that settles. */
export async function meet<T>(
  { rank, worldSize, rendezvous, timeout }: Launch,
  message: string | undefined,
  join: (message: string) => Promise<T>,
): Promise<T> {
  const pathOf = (each: number): string => `${rendezvous}.${each}`;
  const own: Card = { token: randomUUID(), worldSize, seen: Array<null>(worldSize).fill(null), message };
  const missing = new Set(own.seen.keys());
  missing.delete(rank);
  const deadline = performance.now() + timeout;
  try {
    for (let written = '', pause = 5; ; pause = Math.min(2 * pause, 200)) {
      let otherSize: string | undefined;
      for (const other of missing) {
        const card = await readCard(pathOf(other));
        own.seen[other] = card?.token ?? null;
        if (card?.seen[rank] !== own.token) continue;
        if (card.worldSize !== worldSize) otherSize = `rank ${other} has ${card.worldSize}`;
        if (other === 0) message = card.message;
        missing.delete(other);
      }
      if (written !== (written = JSON.stringify(own)))
        await replaceFile(pathOf(rank), [Buffer.from(written)]);
      if (otherSize)
        throw failure(
          'ERR_DISTRIBUTED',
          `connect: rank ${rank} has a worldSize of ${worldSize}, but ${otherSize}`,
        );
      if (missing.size === 0) return await join(message ?? '');
      if (performance.now() > deadline)
        throw failure(
          'ERR_DISTRIBUTED',
          `connect: ranks ${show([...missing])} of ${worldSize} did not arrive at ${rendezvous} within ${timeout} ms`,
        );
      await sleep(pause);
    }
  } finally {
    await rm(pathOf(rank), { force: true }).catch(() => undefined);
  }
}
