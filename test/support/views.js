// Puts reference arrays on a device as views, surrounded by guard values.
const { matrix } = require('warpgemm');
const { roundTo, sizeOf } = require('./reference');

const OUTPUT_GUARD = -448;

// order: the axes from outermost to innermost in memory (or `transposed`, to swap the last two);
// pad: elements added to the innermost axis, or 'aligned' for enough to make every row start on 16 bytes;
// lead: elements before the first; step: elements from one to the next along the innermost axis.
function embed(
  { shape, values },
  { dtype, device, transposed, order, pad = 0, lead = 0, step = 1, guard = NaN },
) {
  order ??= shape.map((_, axis) =>
    transposed && shape.length > 1 && axis >= shape.length - 2 ? 2 * shape.length - 3 - axis : axis,
  );
  const stored = order.map((axis) => shape[axis]);
  const extra = (extent) => (pad === 'aligned' ? 16 - (extent % 16) : pad);
  const padded = stored.map((extent, axis) => extent + (axis === stored.length - 1 ? extra(extent) : 0));
  const strides = shape.map((_, axis) => step * sizeOf(padded.slice(order.indexOf(axis) + 1)));
  const length = sizeOf(padded) * step;

  const places = new Uint32Array(values.length).map((_, index) => {
    let place = lead;
    for (let axis = shape.length - 1; axis >= 0; index = Math.floor(index / shape[axis--]))
      place += (index % shape[axis]) * strides[axis];
    return place;
  });
  const image = (inside) => {
    const all = new Float64Array(lead + length + 16).fill(guard);
    for (let index = 0; index < places.length; index++) all[places[index]] = inside[index];
    return all;
  };

  const storage = matrix(image(values), { dtype, device });
  let view = storage.slice(0, lead, lead + length);
  view = (step > 1 ? view.reshape([sizeOf(padded), step]).slice(1, 0, 1) : view).reshape(padded);
  if (shape.length > 0)
    view = view.slice(-1, 0, stored.at(-1)).permute(...shape.map((_, axis) => order.indexOf(axis)));
  return { view, storage, image };
}

// A poisoned output. check() compares every element of its storage, guards included, and poisons it again.
function outputFor(expected, { tolerance, ...placement }) {
  const poison = { shape: expected.shape, values: expected.values.map(() => NaN) };
  const { view, storage, image } = embed(poison, { ...placement, guard: OUTPUT_GUARD });
  const pristine = storage.contiguous();
  const wanted = image(
    tolerance ? expected.values : expected.values.map((value) => roundTo(placement.dtype, value)),
  );
  const gains = expected.gains && image(expected.gains);
  const allowed = tolerance && ((value, i) => tolerance(value, i, gains?.[i]));
  const check = () => {
    const difference = firstDifference(storage.readSync(), wanted, allowed);
    storage.write(pristine);
    return difference;
  };
  return { view, check };
}

// Null, or a description of the first element that differs by more than tolerance(expected, index).
function firstDifference(actual, expected, tolerance) {
  if (actual.length !== expected.length) return `${actual.length} elements, not ${expected.length}`;
  for (let i = 0, { length } = actual; i < length; i++) {
    const value = actual[i];
    const wanted = expected[i];
    if (value === wanted || (value !== value && wanted !== wanted)) continue;
    if (!tolerance || !(Math.abs(value - wanted) <= tolerance(wanted, i)))
      return `element ${i} is ${value}, not ${wanted}`;
  }
  return null;
}

const ROUNDOFF = {
  f64: 2 ** -53,
  f32: 2 ** -24,
  f16: 2 ** -11,
  bf16: 2 ** -8,
  f8e4m3: 2 ** -4,
  f8e5m2: 2 ** -3,
};
const SUBNORMAL_ROUNDOFF = { f16: 2 ** -25, f8e4m3: 2 ** -10, f8e5m2: 2 ** -17 };

// For activations: one rounding to the output, after a function evaluated to within 16 roundings of the sums' type.
function activationTolerance(dtype, outDtype) {
  const evaluation = 16 * ROUNDOFF[dtype === 'f64' ? 'f64' : 'f32'];
  return (wanted, _, gain = 1) =>
    (ROUNDOFF[outDtype] + evaluation) * Math.abs(wanted) +
    evaluation * Math.max(Math.abs(gain), 1) +
    (SUBNORMAL_ROUNDOFF[outDtype] ?? 0);
}

const put = ({ shape, values }, dtype, device) => matrix(values, { shape, dtype, device });

// The distinct values of a matrix.
const distinct = (m) => [...new Set(m.readSync())];

module.exports = { ROUNDOFF, activationTolerance, distinct, embed, firstDifference, outputFor, put };
