/** Runs suites and gathers the report. */
import { devices, type DeviceInfo } from '../lib';
import type { Device } from '../lib/device';
import { arithmeticOf, type Case } from './case';
import { measureCeilings, type Ceilings } from './ceilings';
import { measureHostTime, type HostTime } from './host-time';
import { measure } from './measure';
import { Rig } from './rig';
import { resultOf, summarise, type Result, type Summary } from './summary';

export interface Suite {
  name: string;
  cases: Case[];
  /** Of random shapes. */
  seed?: number;
}

export interface Report {
  device: DeviceInfo | undefined;
  /** Null if there is none to compare with. */
  cublasLt: string | null;
  /** By `arithmeticOf`. */
  ceilings: Record<string, Ceilings>;
  hostTime: HostTime;
  suites: { name: string; seed?: number; results: Result[]; summaries: Summary[] }[];
}

export async function runSuites(
  device: Device,
  suites: readonly Suite[],
  onCase: (benchmark: Case) => void,
): Promise<Report> {
  const rig = new Rig(device);
  const report: Report = {
    device: devices().find(({ id }) => id === device.id),
    cublasLt: rig.baselines?.cublasVersion ?? null,
    ceilings: {},
    hostTime: await measureHostTime(rig, {
      m: 64,
      n: 64,
      k: 64,
      batches: 1,
      layout: 'nt',
      dtype: suites[0].cases[0].dtype,
    }),
    suites: [],
  };
  for (const { name, cases, seed } of suites) {
    const results: Result[] = [];
    for (const benchmark of cases) {
      onCase(benchmark);
      const ceilings = (report.ceilings[arithmeticOf(benchmark)] ??= await measureCeilings(rig, benchmark));
      results.push(resultOf(await measure(rig, benchmark), ceilings));
    }
    report.suites.push({ name, seed, results, summaries: summarise(name, results) });
  }
  return report;
}
