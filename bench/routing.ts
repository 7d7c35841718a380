/** How a grouped case's rows fall to its experts. */
import type { Case } from './case';
import { uniform } from './uniform';

/** Each row picks an expert at random: all equally often or, if skewed, the nth as often as 1/n of the first. */
export function offsetsOf({ m, experts = 1, skewed }: Case): number[] {
  const next = uniform(m);
  let total = 0;
  const bounds = Array.from({ length: experts }, (_, expert) => (total += skewed ? 1 / (expert + 1) : 1));
  const picks = Float64Array.from({ length: m }, () => next() * total).sort();
  let end = 0;
  return bounds.map((bound) => {
    while (end < m && picks[end] < bound) end++;
    return end;
  });
}

/** Those that have rows. */
export function activeExperts(benchmark: Case): number {
  return new Set([0, ...offsetsOf(benchmark)]).size - 1;
}
