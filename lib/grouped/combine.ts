/** Queued gathers and weighted sums of rows. */
import { planCombine, type Combination } from '../plan/combine';
import { Program, programCache } from '../program';
import { signature, type Tensor } from '../tensor';

const programs = programCache();

/** `checks`: whether the host has not seen the indices. */
export function combineInto(combination: Combination<Tensor>, checks: boolean): void {
  const { out, source, weights, offsets, rows } = combination;
  const { device } = out.storage;
  const tensors = [out, source, weights, undefined, undefined, offsets, rows];
  const key = `${device.ordinal} ${checks} ${tensors.map((tensor) => tensor && signature(tensor)).join()}`;
  let entry = programs.get(key);
  if (!entry) programs.set(key, (entry = { program: new Program(device, planCombine(combination, checks)) }));
  entry.program.run(1, 0, tensors);
}
