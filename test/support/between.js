// FP64 references for the operations between products, on the arrays of reference.js.
const { broadcastIndex, sizeOf } = require('./reference');

const spread = (own, shape) =>
  Float64Array.from({ length: sizeOf(shape) }, (_, i) => own.values[broadcastIndex(i, shape, own.shape)]);

// `f(row, first, number)` gives the new row, where `first` is the index of its first element.
function mapRows({ shape, values }, f) {
  const width = shape.at(-1);
  const result = new Float64Array(values.length);
  for (let first = 0; first < values.length; first += width)
    result.set(f(values.subarray(first, first + width), first, first / width), first);
  return { shape, values: result };
}

const total = (values) => values.reduce((sum, value) => sum + value, 0);

function referenceSum({ shape, values }, axis) {
  const inner = sizeOf(shape.slice(axis + 1));
  const sums = new Float64Array(sizeOf(shape.toSpliced(axis, 1)));
  values.forEach((value, i) => (sums[Math.floor(i / inner / shape[axis]) * inner + (i % inner)] += value));
  return { shape: shape.toSpliced(axis, 1), values: sums };
}

// `mask` is added, so -Infinity hides.
function referenceSoftmax(m, { scale = 1, causal, mask } = {}) {
  const [rows = 1, terms] = [m.shape.at(-2), mask && spread(mask, m.shape)];
  return mapRows(m, (row, first, number) => {
    const seen = causal ? row.length - rows + 1 + (number % rows) : row.length;
    const logits = row.map((x, i) =>
      i >= seen || terms?.[first + i] === -Infinity ? -Infinity : x * scale + (terms?.[first + i] ?? 0),
    );
    const peak = logits.reduce((x, y) => Math.max(x, y));
    if (peak === -Infinity) return logits.fill(0);
    const powers = logits.map((x) => Math.exp(x - peak));
    const sum = total(powers);
    return powers.map((x) => x / sum);
  });
}

function referenceNorm(m, centres, { weight, bias, eps = 1e-5 } = {}) {
  const [factors, terms] = [weight, bias].map((each) => each && spread(each, m.shape));
  return mapRows(m, (row, first) => {
    const mean = centres ? total(row) / row.length : 0;
    const deviation = Math.sqrt(total(row.map((x) => (x - mean) ** 2)) / row.length + eps);
    return row.map(
      (x, i) => ((x - mean) / deviation) * (factors?.[first + i] ?? 1) + (terms?.[first + i] ?? 0),
    );
  });
}

function referenceTop({ shape, values }, k) {
  const top = { values: [], indices: [] };
  for (let first = 0; first < values.length; first += shape.at(-1)) {
    const row = values.subarray(first, first + shape.at(-1));
    const order = [...row.keys()].sort(
      (i, j) => Number.isNaN(row[j]) - Number.isNaN(row[i]) || row[j] - row[i] || i - j,
    );
    for (const index of order.slice(0, k)) {
      top.indices.push(index);
      top.values.push(row[index]);
    }
  }
  return top;
}

function referenceConv(x, w, { stride = 1, padding = 0, dilation = 1, bias, c, activation } = {}) {
  const [[images, height, width, channels], [filters, tapsDown, tapsAcross]] = [x.shape, w.shape];
  const [steps, pads, gaps] = [stride, padding, dilation].map((each) =>
    Array.isArray(each) ? each : [each, each],
  );
  const [down, across] = [0, 1].map(
    (axis) =>
      Math.floor(
        (x.shape[axis + 1] + 2 * pads[axis] - (w.shape[axis + 1] - 1) * gaps[axis] - 1) / steps[axis],
      ) + 1,
  );
  const values = new Float64Array(images * down * across * filters).map((_, index) => {
    const [filter, pixel] = [index % filters, Math.floor(index / filters)];
    let sum = (bias?.values[filter] ?? 0) + (c?.values[index] ?? 0);
    for (let tap = 0; tap < tapsDown * tapsAcross; tap++) {
      const row =
        (Math.floor(pixel / across) % down) * steps[0] - pads[0] + Math.floor(tap / tapsAcross) * gaps[0];
      const col = (pixel % across) * steps[1] - pads[1] + (tap % tapsAcross) * gaps[1];
      if (row < 0 || row >= height || col < 0 || col >= width) continue;
      const inX = ((Math.floor(pixel / across / down) * height + row) * width + col) * channels;
      const inW = (filter * tapsDown * tapsAcross + tap) * channels;
      for (let i = 0; i < channels; i++) sum += x.values[inX + i] * w.values[inW + i];
    }
    return activation === 'relu' ? Math.max(sum, 0) : sum;
  });
  return { shape: [images, down, across, filters], values };
}

module.exports = { referenceConv, referenceNorm, referenceSoftmax, referenceSum, referenceTop, spread };
