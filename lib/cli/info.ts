/** `warpgemm info` */
import { Command } from 'commander';
import { cudaFacts, defaultDevice, devices, gpuAbsence, type DeviceInfo } from '../device';
import { cudaVersion } from '../machine';
import { formatBytes } from '../memory';

export interface Info {
  devices: DeviceInfo[];
  defaultDevice: string | null;
  /** The newest CUDA that the driver supports. */
  driver: string | null;
  builtWith: string | null;
  builtFor: string[];
  whyNoGpu: string | null;
}

export function gatherInfo(): Info {
  const { driverVersion, runtimeVersion, archs } = cudaFacts();
  const info: Info = {
    devices: devices(),
    defaultDevice: null,
    driver: driverVersion ? cudaVersion(driverVersion) : null,
    builtWith: runtimeVersion ? cudaVersion(runtimeVersion) : null,
    builtFor: archs.split(',').filter(Boolean),
    whyNoGpu: null,
  };
  try {
    info.defaultDevice = defaultDevice();
    if (info.defaultDevice === 'cpu')
      info.whyNoGpu = gpuAbsence()?.reason ?? 'WARPGEMM_DEVICE selects the CPU';
  } catch (error) {
    info.whyNoGpu = (error as Error).message;
  }
  return info;
}

export function formatInfo(info: Info): string {
  const describe = ({ id, name, memoryBytes, processors, architecture, problem }: DeviceInfo): string => {
    const units = architecture ? `${architecture}, ${processors} multiprocessors` : `${processors} threads`;
    return `${id.padEnd(9)}${name} (${units}, ${formatBytes(memoryBytes)})${problem ? `: unusable, ${problem}` : ''}`;
  };
  return [
    ...info.devices.map(describe),
    `Default: ${info.defaultDevice ?? 'none'}`,
    `Driver:  ${info.driver ? `supports CUDA ${info.driver}` : info.builtWith ? 'none found' : 'not looked for'}`,
    `Build:   ${info.builtWith ? `CUDA ${info.builtWith} for ${info.builtFor.join(', ')}` : 'CPU only'}`,
    ...(info.whyNoGpu ? [`No GPU is in use: ${info.whyNoGpu}.`] : []),
  ].join('\n');
}

export function infoCommand(): Command {
  return new Command('info')
    .description('show the devices, the driver, and why a GPU is not in use')
    .option('--json', 'print JSON')
    .action(({ json }: { json?: boolean }) =>
      console.log(json ? JSON.stringify(gatherInfo(), null, 2) : formatInfo(gatherInfo())),
    );
}
