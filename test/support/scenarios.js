// What each rank does in distributed.test.js.
const { setTimeout: sleep } = require('node:timers/promises');
const { add, capture, gemm, matrix, multiply, quantize, synchronize, take, zeros } = require('warpgemm');
const { shard } = require('warpgemm/distributed');
const { integers } = require('./reference');
const { firstDifference, put } = require('./views');

// Pairs of [actual, expected] by name. Gives those that differ.
function differences(pairs) {
  const of = ([actual, expected]) =>
    `${actual.shape} ${actual.dtype}` === `${expected.shape} ${expected.dtype}`
      ? firstDifference(actual.readSync(), expected.readSync())
      : `${actual.shape} ${actual.dtype}, not ${expected.shape} ${expected.dtype}`;
  return Object.entries(pairs).flatMap(([name, pair]) => (of(pair) ? [`${name}: ${of(pair)}`] : []));
}

const outcome = (work) =>
  (async () => work())().then(
    () => 'resolved',
    ({ code, message }) => `${code} ${message}`,
  );

async function collectives(group) {
  const { rank, worldSize, device } = group;
  const whole = put(integers([7, 3, 21], 1), 'bf16', device);
  const [own, total] = [multiply(whole, rank + 1), multiply(whole, (worldSize * (worldSize + 1)) / 2)];
  const [inPlace, small] = [own.contiguous(), matrix([rank ? 1 : 256], { dtype: 'bf16', device })];
  const large = (value) => matrix([value], { dtype: 'i32', device });
  const pairs = {
    allReduce: [group.allReduce(own.T), total.T],
    'allReduce in place': [group.allReduce(inPlace, { out: inPlace }), total],
    'allReduce rounds once': [
      group.allReduce(small, { outDtype: 'f32' }),
      matrix([255 + worldSize], { device }),
    ],
    'allReduce of integers': [group.allReduce(large(2 ** 28 + 1)), large((2 ** 28 + 1) * worldSize)],
    'allReduce of nothing': [group.allReduce(own.slice(0, 0, 0)), total.slice(0, 0, 0)],
    broadcast: [group.broadcast(own, { root: worldSize - 1 }), multiply(whole, worldSize)],
    'allGather of equal parts': [
      group.allGather(matrix([rank], { device })),
      matrix([...Array(worldSize).keys()], { device }),
    ],
    'in queue order': [
      group.allReduce(add(group.broadcast(own), own)),
      add(multiply(whole, worldSize), total),
    ],
  };
  for (const split of [{ axis: 0 }, { axis: 1 }, { axis: -1, multiple: 8 }]) {
    const extent = whole.shape.at(split.axis);
    pairs[`allGather ${split.axis}`] = [
      group.allGather(shard(whole, group, split), { ...split, extent }),
      whole,
    ];
    pairs[`reduceScatter ${split.axis}`] = [group.reduceScatter(own, split), shard(total, group, split)];
  }
  const wrong = differences(pairs);
  await group.close();
  return wrong;
}

// Small integers keep every sum exact, so the ranks must give the very bits of one device.
function feedForward(group) {
  const make = (shape, seed, dtype = 'f16') => put(integers(shape, seed), dtype, group.device);
  const part = (m, axis, sections) => shard(m, group, { axis, multiple: 8, sections });
  const pairs = {};
  for (const [rows, width, hidden] of [
    [[5], 40, 100],
    [[2, 3], 33, 13],
    [[1100], 2056, 24],
  ]) {
    const [x, up, down] = [make([...rows, width], 1), make([hidden, width], 2), make([width, hidden], 3)];
    const [upBias, bias] = [make([hidden], 4), make([width], 5)];
    const inner = group.columnParallel(x, part(up, 0).T, { bias: part(upBias, 0), activation: 'relu' });
    const whole = gemm(x, up.T, { bias: upBias, activation: 'relu' });
    const last = { bias, c: x, beta: 2, alpha: 0.5, activation: 'relu' };
    pairs[`layer ${rows}`] = [group.rowParallel(inner, part(down, 1).T, last), gemm(whole, down.T, last)];
    const gather = { extent: width, multiple: 8 };
    pairs[`gathered ${rows}`] = [
      group.columnParallel(whole, part(down, 0).T, { gather, c: part(x, -1), outDtype: 'f32' }),
      gemm(whole, down.T, { c: x, outDtype: 'f32' }),
    ];
  }
  const [x, both, gate] = [
    make([6, 44], 6),
    make([52, 44], 7),
    { gated: true, activation: 'relu', outDtype: 'f32' },
  ];
  pairs['gated columns'] = [
    group.columnParallel(x, part(both, 0, 2).T, { ...gate, gather: { extent: 26, multiple: 8 } }),
    gemm(x, both.T, gate),
  ];
  pairs['gated rows'] = [group.rowParallel(part(x, 1), part(both, 1).T, gate), gemm(x, both.T, gate)];
  // With 7 in each row, the scales are 1.
  const weights = make([16, 64], 8);
  weights.reshape([128, 8]).slice(1, 0, 1).write(Array(128).fill(7));
  const packed = quantize(part(weights, 1), { dtype: 'i4', block: 'row' });
  pairs.quantized = [group.rowParallel(part(weights, 1), packed.T), gemm(weights, weights.T)];
  return differences(pairs);
}

async function misuse(group) {
  const m = zeros([4], { device: group.device });
  const calls = [
    () => group.allGather(m, { extent: 99 }),
    () => group.broadcast(m, { root: 9 }),
    () => capture(() => group.allReduce(m)),
    () => group.barrier(),
    () => group.close(),
    () => group.allReduce(m),
  ];
  const codes = [];
  for (const call of calls) codes.push((await outcome(call)).split(' ')[0]);
  return codes;
}

async function badIndex(group) {
  const { rank, device } = group;
  const m = matrix([1, 2], { device });
  const taken = take(m, matrix([rank ? 5 : 0], { dtype: 'i32', device }));
  return [await outcome(() => group.allReduce(taken).read()), await outcome(() => group.allReduce(m).read())];
}

// What a failed collective does to a later result, to synchronize(), to the next call and to other matrices.
async function aftermath(group, m) {
  const start = performance.now();
  const read = await outcome(() => add(group.allReduce(m), 1).read());
  const seconds = (performance.now() - start) / 1e3;
  const later = [await outcome(synchronize), await outcome(() => group.allReduce(m))];
  return { read, seconds, later, others: await outcome(() => add(m, 1).read()) };
}

const differing = (make) => (group) => aftermath(group, make(group.rank === 1, group.device));
const leaving = (leave, beforeCall) => async (group) => {
  await group.barrier();
  if (group.rank === 1) return leave();
  await beforeCall?.();
  return aftermath(group, zeros([1e5], { device: group.device }));
};
const die = () => sleep(200).then(() => process.kill(process.pid, 'SIGKILL'));

module.exports = {
  collectives,
  feedForward,
  misuse,
  badIndex,
  otherShape: differing((odd, device) => zeros(odd ? [2, 3] : [3, 2], { device })),
  otherSize: differing((odd, device) => zeros([odd ? 10 : 1e6], { device })),
  otherDType: differing((odd, device) => zeros([6], { dtype: odd ? 'f16' : 'bf16', device })),
  killedDuring: leaving(die),
  killedBefore: leaving(die, () => sleep(1500)),
  idle: leaving(() => sleep(15_000, 'slept')),
  exiting: async (group) => {
    await group.barrier();
    if (group.rank === 1) return sleep(4000, 'slept');
    group.allReduce(zeros([9], { device: group.device })).read();
    console.log('"exited"');
    return process.exit();
  },
};
