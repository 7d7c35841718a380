// An FP64 reference that shares no code with the library. Arrays are { shape, values }, dense and row-major.

// Significant bits, the exponent of the smallest normal value, the largest value, and what lies beyond it.
const FORMATS = {
  f16: [11, -14, 65504, Infinity],
  bf16: [8, -126, 2 ** 128 - 2 ** 120, Infinity],
  tf32: [11, -126, 2 ** 128 - 2 ** 117, Infinity],
  f8e4m3: [4, -6, 448, 448],
  f8e5m2: [3, -14, 57344, 57344],
};
const INTEGER_RANGES = {
  i8: [-128, 127],
  u8: [0, 255],
  i32: [-(2 ** 31), 2 ** 31 - 1],
  i64: [-(2 ** 63), 2 ** 63],
};

function nearestEven(x) {
  const nearest = Math.round(x);
  return nearest - x === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function roundTo(dtype, x) {
  if (dtype === 'f64') return x;
  if (dtype === 'f32') return Math.fround(x);
  if (dtype === 'bool') return Number(x !== 0);
  if (dtype in INTEGER_RANGES) {
    const [low, high] = INTEGER_RANGES[dtype];
    return Number.isNaN(x) ? 0 : Math.min(Math.max(nearestEven(x), low), high) + 0;
  }
  const [bits, minExponent, largest, beyond] = FORMATS[dtype];
  if (x === 0 || Number.isNaN(x)) return x;
  const magnitude = Math.abs(x);
  const step = 2 ** (Math.max(Math.floor(Math.log2(magnitude)), minExponent) - bits + 1);
  const rounded = nearestEven(magnitude / step) * step;
  return Math.sign(x) * (rounded <= largest ? rounded : beyond);
}

// A power series near zero; beyond that a continued fraction, which keeps the tail's digits.
function erfc(x) {
  if (x < 0) return 2 - erfc(-x);
  const density = Math.exp(-x * x) / Math.sqrt(Math.PI);
  if (x < 1) {
    let [term, sum] = [x, x];
    for (let n = 1; n < 25; n++) sum += term *= (2 * x * x) / (2 * n + 1);
    return 1 - 2 * density * sum;
  }
  let fraction = x;
  for (let n = 250; n > 0; n--) fraction = x + n / 2 / fraction;
  return density / fraction;
}

const ACTIVATIONS = {
  relu: (x) => Math.max(x, 0),
  gelu: (x) => 0.5 * x * erfc(-x / Math.SQRT2),
  geluTanh: (x) => 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
  silu: (x) => x / (1 + Math.exp(-x)),
};

const sizeOf = (shape) => shape.reduce((size, extent) => size * extent, 1);

// Where element `index` of `shape` is found in an array of shape `own` that broadcasts to it.
function broadcastIndex(index, shape, own) {
  let [place, stride] = [0, 1];
  for (let back = 1; back <= own.length; back++) {
    if (own.at(-back) > 1) place += (index % shape.at(-back)) * stride;
    stride *= own.at(-back);
    index = Math.floor(index / shape.at(-back));
  }
  return place;
}

function matmul(a, b) {
  const [m, k] = a.shape.length > 1 ? a.shape.slice(-2) : [1, a.shape[0]];
  const n = b.shape.length > 1 ? b.shape.at(-1) : 1;
  const [aBatch, bBatch] = [a.shape.slice(0, -2), b.shape.slice(0, -2)];
  const batch = Array.from({ length: Math.max(aBatch.length, bBatch.length) }, (_, i) =>
    (aBatch.at(-1 - i) ?? 1) === 1 ? (bBatch.at(-1 - i) ?? 1) : aBatch.at(-1 - i),
  ).reverse();
  const [x, y, values] = [a.values, b.values, new Float64Array(sizeOf(batch) * m * n)];
  for (let index = 0; index < sizeOf(batch); index++) {
    const [left, right] = [
      broadcastIndex(index, batch, aBatch) * m * k,
      broadcastIndex(index, batch, bBatch) * k * n,
    ];
    for (let row = 0; row < m; row++) {
      const first = (index * m + row) * n;
      for (let i = 0; i < k; i++) {
        const [factor, start] = [x[left + row * k + i], right + i * n];
        for (let col = 0; col < n; col++) values[first + col] += factor * y[start + col];
      }
    }
  }
  return {
    shape: [...batch, ...(a.shape.length > 1 ? [m] : []), ...(b.shape.length > 1 ? [n] : [])],
    values,
  };
}

function referenceGemm(a, b, { alpha = 1, c, beta = c ? 1 : 0, bias, activation, gated } = {}) {
  const { shape, values } = matmul(a, b);
  const activate = ACTIVATIONS[activation] ?? ((x) => x);
  const finish = (sum, index) => {
    const added = beta === 0 ? 0 : beta * c.values[broadcastIndex(index, shape, c.shape)];
    return alpha * sum + added + (bias ? bias.values[index % bias.values.length] : 0);
  };
  const sums = values.map(finish);
  if (!gated) return { shape, values: sums.map((sum) => activate(sum)) };

  // `gains`: by how much each result magnifies an error in its activation.
  const n = shape.at(-1) / 2;
  const half = (first) =>
    new Float64Array(sums.length / 2).map((_, i) => sums[i + Math.floor(i / n) * n + first]);
  const gains = half(n);
  return { shape: shape.with(-1, n), values: half(0).map((gate, i) => activate(gate) * gains[i]), gains };
}

// Of `count` rows from `first` on, along the first axis.
function rowsOf({ shape, values }, first, count) {
  const size = sizeOf(shape.slice(1));
  return { shape: [count, ...shape.slice(1)], values: values.subarray(first * size, (first + count) * size) };
}

function referenceGrouped(a, b, { offsets, rows, combine, bias, c, ...options }) {
  const count = rows?.length ?? a.shape[0];
  const n = b.shape[2] / (options.gated ? 2 : 1);
  const [values, gains] = [0, 1].map((fill) => new Float64Array(count * n).fill(fill));
  for (let row = 0; row < offsets.at(-1); row++) {
    const expert = offsets.findIndex((end) => row < end);
    const own = (array, index) => (array?.shape.length === 2 ? rowsOf(array, index, 1) : array);
    const weights = { shape: b.shape.slice(1), values: rowsOf(b, expert, 1).values };
    const result = referenceGemm(own(a, rows?.[row] ?? row), weights, {
      ...options,
      bias: own(bias, expert),
      c: own(c, row),
    });
    values.set(result.values, row * n);
    if (result.gains) gains.set(result.gains, row * n);
  }
  if (!combine) return { shape: [count, n], values, gains };
  const sum = (token, col) =>
    combine.rows[token].reduce(
      (total, row, j) => total + combine.weights[token][j] * values[row * n + col],
      0,
    );
  return {
    shape: [combine.rows.length, n],
    values: new Float64Array(combine.rows.length * n).map((_, i) => sum(Math.floor(i / n), i % n)),
  };
}

function generate(shape, seed, value) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return { shape, values: new Float64Array(sizeOf(shape)).map(() => value(next)) };
}

// Small integers, whose products and sums are exact in FP32.
const integers = (shape, seed) => generate(shape, seed, (next) => Math.floor(next() * 7) - 3);
const reals = (shape, seed, dtype) => generate(shape, seed, (next) => roundTo(dtype, 2 * next() - 1));
const filled = (shape, value) => ({ shape, values: new Float64Array(sizeOf(shape)).fill(value) });
const absolute = ({ shape, values }) => ({ shape, values: values.map(Math.abs) });

module.exports = {
  ACTIVATIONS,
  absolute,
  broadcastIndex,
  filled,
  generate,
  integers,
  reals,
  referenceGemm,
  referenceGrouped,
  roundTo,
  sizeOf,
};
