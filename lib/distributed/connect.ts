import { cudaFacts, resolveDevice } from '../device';
import { mismatch } from '../errors';
import { refuseInCapture } from '../recording';
import { Group } from './group';
import { checkLaunch, type ConnectOptions } from './launch';
import { loadNccl, openLink } from './link';
import { Member } from './member';

/** Joins this process, with its one GPU, to the other ranks. Rejects if they have not all come within the timeout. */
export async function connect(options: ConnectOptions = {}): Promise<Group> {
  refuseInCapture('connect');
  const launch = checkLaunch(options, process.env);
  const library = loadNccl();
  const usual = `cuda:${cudaFacts().gpus.length === 1 ? 0 : launch.localRank}`;
  const device = resolveDevice(options.device ?? usual, 'connect: device');
  if (device.id === 'cpu') throw mismatch('ERR_DEVICE', 'connect: device', 'a GPU', device.id);
  const link = launch.worldSize > 1 ? await openLink(library, launch, device) : undefined;
  return new Group(new Member(launch.rank, launch.worldSize, device.id, link));
}
