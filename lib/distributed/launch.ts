/** The settings of connect(), from its options and from what torchrun or srun put in the environment. */
import type { DeviceName } from '../device';
import { failure, mismatch } from '../errors';
import { checkPath, type Path } from '../io/file';
import { checkOptions, checkWhole } from '../options';

export interface ConnectOptions {
  /** Default: `RANK`, or else `SLURM_PROCID`. */
  rank?: number;
  /** Default: `WORLD_SIZE`, or else `SLURM_STEP_NUM_TASKS` or `SLURM_NTASKS`. */
  worldSize?: number;
  /**
   * A path on a file system that all ranks share. Each writes one small file that starts with it. Default:
   * `WARPGEMM_RENDEZVOUS`, or else a name for the launcher's job in the working directory.
   */
  rendezvous?: Path;
  /** Default: the GPU numbered `LOCAL_RANK`, `SLURM_LOCALID` or else `rank`; or the only one that is visible. */
  device?: DeviceName;
  /** Milliseconds for which a rank waits for the others, in `connect` and in each collective. Default 60000. */
  timeout?: number;
}

export interface Launch {
  rank: number;
  worldSize: number;
  localRank: number;
  rendezvous: string;
  timeout: number;
}

type Environment = Readonly<Record<string, string | undefined>>;

function firstNumber(environment: Environment, ...names: string[]): number | undefined {
  const name = names.find((each) => environment[each]);
  if (name === undefined) return undefined;
  if (/^\s*\d+\s*$/.test(environment[name] ?? '')) return Number(environment[name]);
  throw mismatch('ERR_OPTION', `connect: ${name}`, 'a whole number', environment[name]);
}

/** Jobs that run at the same time differ in this. */
function jobOf({ MASTER_ADDR, MASTER_PORT, SLURM_JOB_ID, SLURM_STEP_ID }: Environment): string | undefined {
  const job =
    MASTER_PORT || SLURM_JOB_ID ? [MASTER_ADDR, MASTER_PORT, SLURM_JOB_ID, SLURM_STEP_ID] : undefined;
  return (
    job &&
    `.warpgemm-${job
      .filter(Boolean)
      .join('-')
      .replace(/[^\w-]/g, '_')}`
  );
}

export function checkLaunch(options: ConnectOptions, environment: Environment): Launch {
  checkOptions('connect', options, ['rank', 'worldSize', 'rendezvous', 'device', 'timeout']);
  const {
    rank = firstNumber(environment, 'RANK', 'SLURM_PROCID'),
    worldSize = firstNumber(environment, 'WORLD_SIZE', 'SLURM_STEP_NUM_TASKS', 'SLURM_NTASKS'),
    rendezvous = environment.WARPGEMM_RENDEZVOUS || jobOf(environment),
    timeout = 60_000,
  } = options;
  if (rank === undefined || worldSize === undefined || (rendezvous === undefined && worldSize > 1))
    throw failure(
      'ERR_OPTION',
      'connect: pass rank, worldSize and rendezvous, or start the program with torchrun --no-python or srun',
    );
  return {
    worldSize: checkWhole('connect: worldSize', worldSize, 1, 2 ** 16),
    rank: checkWhole('connect: rank', rank, 0, worldSize - 1),
    localRank: firstNumber(environment, 'LOCAL_RANK', 'SLURM_LOCALID') ?? rank,
    rendezvous: checkPath('connect: rendezvous', rendezvous ?? '.'),
    timeout: checkWhole('connect: timeout', timeout, 1),
  };
}
