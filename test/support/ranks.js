// Runs a scenario of scenarios.js on several ranks. On a GPU these are processes that share it through NCCL over
// loopback. On the CPU they are threads, with shared memory in NCCL's place.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { text } = require('node:stream/consumers');
const { parentPort, Worker, workerData } = require('node:worker_threads');
const { ROOT } = require('./process');

const SLOT_BYTES = 2 ** 25;

function linkOverMemory({ rank, worldSize, memory, arrivals }) {
  const { native } = require('../../dist/lib/native');
  const { bitsDestination, downloadSync } = require('../../dist/lib/transfer');
  let meetings = 0;
  const meet = () => {
    Atomics.add(arrivals, 0, 1);
    Atomics.notify(arrivals, 0);
    meetings += worldSize;
    for (let seen; (seen = Atomics.load(arrivals, 0)) < meetings;) Atomics.wait(arrivals, 0, seen);
  };
  const start = (_, { kind, data, root }) => {
    const { dtype } = data.layout;
    const bytes = downloadSync(data, bitsDestination(data.layout));
    const slots = Array.from(
      { length: worldSize },
      (_, each) => new Uint8Array(memory, each * SLOT_BYTES, bytes.length),
    );
    const part = bytes.length / worldSize;
    const typed = ({ buffer, byteOffset, length }) =>
      dtype === 'f64'
        ? new Float64Array(buffer, byteOffset, length / 8)
        : new Float32Array(buffer, byteOffset, length / 4);
    slots[rank].set(bytes);
    meet();
    if (kind === 'broadcast') bytes.set(slots[root]);
    else if (kind === 'allGather')
      slots.forEach((slot, each) => bytes.set(slot.subarray(each * part, (each + 1) * part), each * part));
    else {
      const sums = typed(bytes).fill(0);
      for (const terms of slots.map(typed)) for (let i = 0; i < sums.length; i++) sums[i] += terms[i];
      if (kind === 'reduceScatter') bytes.fill(255, 0, rank * part).fill(255, (rank + 1) * part);
    }
    meet();
    if (bytes.length > 0) native().upload(data.storage.handle, 0, dtype, bytes, dtype);
  };
  return { start, finish() {}, failure: () => '', close: async () => {} };
}

async function asThread({ scenario, rank, worldSize }) {
  const { Group } = require('../../dist/lib/distributed/group');
  const { Member } = require('../../dist/lib/distributed/member');
  const group = new Group(
    new Member(rank, worldSize, 'cpu', worldSize > 1 ? linkOverMemory(workerData) : undefined),
  );
  parentPort.postMessage(await require('./scenarios')[scenario](group));
}

async function asProcess(scenario, timeout) {
  const group = await require('warpgemm/distributed').connect({ timeout });
  console.log(JSON.stringify(await require('./scenarios')[scenario](group)));
}

function inThreads(scenario, worldSize) {
  const shared = {
    memory: new SharedArrayBuffer(worldSize * SLOT_BYTES),
    arrivals: new Int32Array(new SharedArrayBuffer(4)),
  };
  const workers = Array.from(
    { length: worldSize },
    (_, rank) => new Worker(__filename, { workerData: { scenario, rank, worldSize, ...shared } }),
  );
  return Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0])).finally(() =>
    workers.forEach((worker) => worker.terminate()),
  );
}

// Runs Node with `args` on each rank. Gives the JSON that each printed last, once it has exited by itself; or else how it ended.
async function inProcesses(args, worldSize, timeout = 60_000) {
  const folder = mkdtempSync(join(tmpdir(), 'warpgemm-ranks-'));
  const run = async (_, rank) => {
    const env = {
      ...process.env,
      RANK: rank,
      WORLD_SIZE: worldSize,
      LOCAL_RANK: 0,
      WARPGEMM_RENDEZVOUS: join(folder, 'job'),
      NCCL_HOSTID: `host${rank}`,
      NCCL_SOCKET_IFNAME: 'lo',
      NCCL_IB_DISABLE: 1,
      NCCL_RAS_ENABLE: 0,
      NCCL_DEBUG_FILE: '/dev/stderr',
    };
    const child = spawn(process.execPath, args, {
      cwd: ROOT,
      env,
      timeout: timeout + 30_000,
      killSignal: 'SIGKILL',
    });
    const [[status, signal], stdout, stderr] = await Promise.all([
      once(child, 'close'),
      text(child.stdout),
      text(child.stderr),
    ]);
    return status === 0
      ? JSON.parse(stdout.trim().split('\n').at(-1) || 'null')
      : `${signal ?? status} ${stdout}${stderr}`.trim();
  };
  return Promise.all(Array.from({ length: worldSize }, run)).finally(() =>
    rmSync(folder, { recursive: true }),
  );
}

const onRanks = (device, scenario, worldSize, timeout = 60_000) =>
  device === 'cpu'
    ? inThreads(scenario, worldSize)
    : inProcesses([__filename, scenario, timeout], worldSize, timeout);

module.exports = { inProcesses, onRanks };
if (require.main === module)
  void (workerData ? asThread(workerData) : asProcess(process.argv[2], Number(process.argv[3])));
