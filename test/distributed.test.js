// warpgemm/distributed: groups at work, and groups that fail.
const { onEachDevice, onGpu } = require('./support/devices');
const { onRanks } = require('./support/ranks');

onEachDevice('a group', (device) => {
  describe.each([1, 2, 4])('of %d', (ranks) => {
    test.each(['collectives', 'feedForward'])('matches one device in %s', async (scenario) => {
      expect(await onRanks(device, scenario, ranks)).toEqual(Array(ranks).fill([]));
    });
  });

  test('refuses misuse at the call, and works on until it is closed', async () => {
    const codes = ['ERR_SHAPE', 'ERR_OPTION', 'ERR_CAPTURE', 'resolved', 'resolved', 'ERR_DISTRIBUTED'];
    expect(await onRanks(device, 'misuse', 2)).toEqual([codes, codes]);
  });
});

onGpu('a group', (device) => {
  const TIMEOUT = 12_000;
  const failed = (cause) => ({
    read: expect.stringMatching(new RegExp(`^ERR_DISTRIBUTED .*(${cause})`)),
    seconds: expect.any(Number),
    later: Array(2).fill(expect.stringMatching(/^ERR_DISTRIBUTED .* is down/)),
    others: 'resolved',
  });

  test('passes a bad index on one rank to the results of all', async () => {
    const outcomes = [expect.stringMatching(/^ERR_INDEX/), 'resolved'];
    expect(await onRanks(device, 'badIndex', 2)).toEqual([outcomes, outcomes]);
  });

  test.concurrent.each(['otherShape', 'otherSize', 'otherDType'])(
    'rejects on every rank with %s',
    async (scenario) => {
      expect(await onRanks(device, scenario, 2)).toEqual([failed('disagreed'), failed('disagreed')]);
    },
  );

  test.concurrent.each([
    [2, 'During'],
    [4, 'During'],
    [4, 'Before'],
  ])('of %d rejects when a rank is killed: %s the call', async (ranks, when) => {
    const expected = Array(ranks)
      .fill(failed('died|NCCL failed'))
      .with(1, expect.stringMatching(/^SIGKILL/));
    expect(await onRanks(device, `killed${when}`, ranks, TIMEOUT)).toEqual(expected);
  });

  test.concurrent('rejects at the timeout when a rank never makes the call', async () => {
    const [waiter, sleeper] = await onRanks(device, 'idle', 2, TIMEOUT);
    expect([waiter, sleeper]).toEqual([failed('timeout'), 'slept']);
    expect(waiter.seconds).toBeGreaterThanOrEqual(TIMEOUT / 1e3);
  });

  test.concurrent('lets a rank exit while it waits for another', async () => {
    expect(await onRanks(device, 'exiting', 2)).toEqual(['exited', 'slept']);
  });
});
