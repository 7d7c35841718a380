// What warpgemm/distributed does before any rank connects: shards, settings and the rendezvous.
const { mkdtempSync, readdirSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const fc = require('fast-check');
const { matrix } = require('warpgemm');
const { loadShards, shard, shardRange } = require('warpgemm/distributed');
const { saveSafetensors } = require('warpgemm/io');
const { checkLaunch } = require('../dist/lib/distributed/launch');
const { meet } = require('../dist/lib/distributed/rendezvous');
const { Input } = require('../dist/lib/io/file');
const { coded } = require('./support/errors');
const { inChild } = require('./support/process');
const { reals } = require('./support/reference');
const { firstDifference, put } = require('./support/views');

let folder;
beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'warpgemm-launch-'))));
afterEach(() => rmSync(folder, { recursive: true }));

describe('shards', () => {
  test('cover an axis in order, start on multiples, and are as even as that allows', () => {
    const property = fc.property(
      fc.nat(5000),
      fc.integer({ min: 1, max: 70 }),
      fc.integer({ min: 1, max: 130 }),
      (extent, worldSize, multiple) => {
        const ranges = Array.from({ length: worldSize }, (_, rank) =>
          shardRange(extent, { rank, worldSize }, multiple),
        );
        expect([...ranges.map(([start]) => start), extent]).toEqual([0, ...ranges.map(([, end]) => end)]);
        expect(ranges.every(([start]) => start % multiple === 0 || start === extent)).toBe(true);
        const units = ranges.map(([start, end]) => Math.ceil((end - start) / multiple));
        expect(Math.max(...units) - Math.min(...units)).toBeLessThanOrEqual(1);
        expect(ranges[0][1]).toBe(Math.max(...ranges.map(([start, end]) => end - start)));
      },
    );
    fc.assert(property, { seed: 9 });
  });

  test('take a part of each section', async () => {
    const m = matrix([0, 1, 2, 10, 11, 12], { device: 'cpu' });
    const of = (rank, sections) => shard(m, { rank, worldSize: 2 }, { axis: 0, sections }).toArray();
    expect([await of(0, 2), await of(1, 2), await of(1)]).toEqual([
      [0, 1, 10, 11],
      [2, 12],
      [10, 11, 12],
    ]);
    expect(() => of(0, 4)).toThrow(coded('ERR_SHAPE', /4 sections/));
    expect(() => of(2)).toThrow(coded('ERR_OPTION', /rank/));
  });

  test.each([
    [[10, 7], { axis: 0 }],
    [[10, 7], { axis: -1 }],
    [[2, 5], { axis: 0 }],
    [[3, 44, 5], { axis: 1, sections: 2, multiple: 4 }],
    [[1000, 7001], { axis: 1, multiple: 8 }],
  ])('of %j by %j load from only their own bytes', async (shape, how) => {
    const [whole, path] = [put(reals(shape, 1, 'f32'), 'f32', 'cpu'), join(folder, 'm.safetensors')];
    await saveSafetensors(path, { whole, other: matrix([1, 2], { device: 'cpu' }) });
    for (const rank of [0, 1, 2]) {
      const [place, reads] = [{ rank, worldSize: 3, device: 'cpu' }, jest.spyOn(Input.prototype, 'fill')];
      const loaded = await loadShards(path, place, { split: (name) => (name === 'whole' ? how : undefined) });
      const bytes = reads.mock.calls.reduce((total, [part]) => total + part.length, 0);
      reads.mockRestore();
      const expected = shard(whole, place, how);
      expect([loaded.whole.shape, loaded.other.shape]).toEqual([expected.shape, [2]]);
      expect(firstDifference(loaded.whole.readSync(), expected.readSync())).toBeNull();
      expect(bytes - 4 * expected.size).toBeLessThan(200);
    }
  });
});

describe('settings', () => {
  const torchrun = {
    RANK: '5',
    WORLD_SIZE: '8',
    LOCAL_RANK: '1',
    MASTER_ADDR: '10.0.0.1',
    MASTER_PORT: '29500',
  };
  const srun = {
    SLURM_PROCID: '2',
    SLURM_NTASKS: '4',
    SLURM_LOCALID: '0',
    SLURM_JOB_ID: '77',
    SLURM_STEP_ID: '3',
  };

  test.each([
    [{}, torchrun, { rank: 5, worldSize: 8, localRank: 1, rendezvous: '.warpgemm-10_0_0_1-29500' }],
    [{}, srun, { rank: 2, worldSize: 4, localRank: 0, rendezvous: '.warpgemm-77-3' }],
    [{}, { ...srun, ...torchrun }, { rank: 5, worldSize: 8, localRank: 1 }],
    [{ rank: 0, rendezvous: '/x' }, torchrun, { rank: 0, worldSize: 8, rendezvous: '/x' }],
  ])('come from %j and %j', (options, environment, expected) => {
    expect(checkLaunch(options, environment)).toMatchObject(expected);
  });

  test.each([
    [{}, {}, /torchrun/],
    [{ rank: 0, worldSize: 2 }, {}, /rendezvous/],
    [{ rank: 8 }, torchrun, /rank: expected a whole number from 0 to 7/],
    [{}, { ...torchrun, RANK: 'one' }, /RANK/],
  ])('are refused with %j and %j', (options, environment, message) => {
    expect(() => checkLaunch(options, environment)).toThrow(coded('ERR_OPTION', message));
  });

  test('without NCCL, connect says what to install', () => {
    const connect = () =>
      require('warpgemm/distributed')
        .connect({ rank: 0, worldSize: 1 })
        .catch(({ code, message }) => ({ code, message }));
    expect(inChild(connect, null, { WARPGEMM_NCCL: join(folder, 'absent.so') })).toEqual(
      coded('ERR_DISTRIBUTED', /nstall libnccl2/),
    );
  });
});

describe('the rendezvous', () => {
  const arrive = (rank, worldSize, message, join_, timeout = 20_000) =>
    meet(
      { rank, worldSize, rendezvous: join(folder, 'job'), timeout },
      rank === 0 ? message : undefined,
      join_,
    );
  // NCCL, too, lets no rank go on before all have come.
  const gate = (count) => {
    const { promise: opened, resolve: open } = Promise.withResolvers();
    return (message) => (--count === 0 && open(), opened.then(() => message));
  };

  test.each([0, 2])('ignores the files of an earlier job, when rank %d is late', async (late) => {
    await new Promise((resolve) => {
      const reached = gate(3);
      for (const rank of [0, 1, 2])
        arrive(rank, 3, 'old', () => reached().then(() => new Promise(() => resolve())));
    });
    writeFileSync(join(folder, 'job.1'), '{"tok');
    const together = gate(3);
    const ranks = [0, 1, 2].map((rank) =>
      sleep(rank === late ? 300 : 0).then(() => arrive(rank, 3, 'new', together)),
    );
    expect(await Promise.all(ranks)).toEqual(['new', 'new', 'new']);
    expect(readdirSync(folder)).toEqual([]);
  });

  test('names the ranks that never arrive', async () => {
    await expect(arrive(1, 3, '', gate(3), 200)).rejects.toEqual(
      coded('ERR_DISTRIBUTED', /ranks \[0, 2\] of 3 did not arrive/),
    );
  });

  test('rejects on all ranks if they disagree on their number', async () => {
    const outcomes = await Promise.allSettled([
      arrive(0, 2, '', gate(2), 1500),
      arrive(1, 3, '', gate(2), 1500),
    ]);
    expect(outcomes.map(({ reason }) => reason.code)).toEqual(['ERR_DISTRIBUTED', 'ERR_DISTRIBUTED']);
    expect(outcomes.map(({ reason }) => reason.message).join()).toMatch(/has a worldSize of/);
  });
});
