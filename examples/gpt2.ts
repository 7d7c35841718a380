/**
 * Extends a list of token ids greedily with GPT-2, from a safetensors checkpoint as Hugging Face stores it.
 *
 *   node dist/examples/gpt2.js CHECKPOINT COUNT ID...
 */
import { add, capture, gemm, layerNorm, matrix, scope, softmax, take, topK, zeros } from 'warpgemm';
import type { Matrix, OperandDType, SoftmaxOptions } from 'warpgemm';
import { loadSafetensors } from 'warpgemm/io';

type Floats = Matrix<OperandDType>;
export type Model = Record<string, Floats>;

/** In every size of GPT-2. */
const HEAD = 64;

export async function loadModel(path: string, dtype: OperandDType = 'bf16'): Promise<Model> {
  const tensors = Object.entries(await loadSafetensors(path, { dtype }));
  return Object.fromEntries(tensors.map(([name, m]) => [name.replace(/^transformer\./, ''), m as Floats]));
}

/**
 * The token after `ids`. `cache` is [layers, rows, 3 × width], for queries, keys and values. Those of `ids` go to its
 * last rows, and attend to the rows that `visible` leaves them.
 */
function nextToken(
  model: Model,
  ids: Matrix<'i32'>,
  places: Floats,
  cache: Floats,
  visible: SoftmaxOptions<OperandDType>,
): Matrix<'i32'> {
  const x = add(take(model['wte.weight'], ids), places);
  const [count, width] = x.shape;
  const norm = (m: Floats, name: string): Floats =>
    layerNorm(m, { weight: model[`${name}.weight`], bias: model[`${name}.bias`] });
  const linear = (m: Floats, name: string, options: object): Floats =>
    gemm(m, model[`${name}.weight`], { bias: model[`${name}.bias`], ...options });
  const byHead = (m: Floats): Floats => m.reshape([m.shape[0], -1, HEAD]).permute(1, 0, 2);

  for (let layer = 0; layer < cache.shape[0]; layer++) {
    const rows = cache.slice(0, layer, layer + 1).reshape([-1, 3 * width]);
    linear(norm(x, `h.${layer}.ln_1`), `h.${layer}.attn.c_attn`, { out: rows.slice(0, -count) });
    const [q, k, v] = [0, 1, 2].map((part) => byHead(rows.slice(1, part * width, (part + 1) * width)));
    const scores = gemm(q.slice(1, -count), k.T, { outDtype: 'f32' });
    const mixed = zeros([count, width], { dtype: x.dtype });
    gemm(softmax(scores, { ...visible, scale: HEAD ** -0.5, outDtype: x.dtype }), v, { out: byHead(mixed) });
    linear(mixed, `h.${layer}.attn.c_proj`, { c: x, out: x });
    const hidden = linear(norm(x, `h.${layer}.ln_2`), `h.${layer}.mlp.c_fc`, { activation: 'geluTanh' });
    linear(hidden, `h.${layer}.mlp.c_proj`, { c: x, out: x });
  }
  const logits = gemm(norm(x.slice(0, -1), 'ln_f'), model['wte.weight'].T, { outDtype: 'f32' });
  return topK(logits, 1).indices.reshape([1]);
}

/** `prompt` and `count` more tokens. Nothing waits for the device until all are known. */
export function generate(model: Model, prompt: readonly number[], count: number): Promise<Int32Array> {
  const { 'wpe.weight': places } = model;
  const { dtype, shape } = places;
  const layers = Object.keys(model).filter((name) => name.endsWith('.ln_1.weight')).length;
  const [known, total] = [prompt.length, prompt.length + count];
  if (known === 0 || count < 1 || total > shape[0] + 1)
    throw new RangeError(`expected at least one token, one more to make, and at most ${shape[0] + 1} in all`);
  const at = <M extends Matrix>(m: M, axis: number, index: number): M => m.slice(axis, index, index + 1) as M;

  using tokens = scope(() => {
    // A graph's shapes are frozen. So each step works in the cache's last row, which is then copied to its place.
    const rows = Math.ceil(total / 64) * 64;
    const cache = zeros([layers, rows, 3 * shape[1]], { dtype });
    const mask = matrix(
      Array.from({ length: rows }, (_, row) => Number(row < known || row === rows - 1)),
      { dtype: 'bool' },
    );
    const all = matrix([...prompt, ...Array<number>(count).fill(0)], { dtype: 'i32' });
    const token = nextToken(
      model,
      all.slice(0, 0, known),
      places.slice(0, 0, known),
      cache.slice(1, 0, known),
      { causal: true },
    );
    const place = zeros([1, shape[1]], { dtype });
    const step = capture(() => token.write(nextToken(model, token, place, cache, { mask })));
    for (let index = known; index < total - 1; index++) {
      at(all, 0, index).write(token);
      place.write(at(places, 0, index));
      step.replay();
      at(cache, 1, index).write(at(cache, 1, rows - 1));
      at(mask, 0, index).write(at(mask, 0, 0));
    }
    at(all, 0, total - 1).write(token);
    return all;
  });
  return tokens.read();
}

if (require.main === module) {
  const [path, count, ...prompt] = process.argv.slice(2);
  loadModel(path)
    .then((model) => generate(model, prompt.map(Number), Number(count)))
    .then(
      (tokens) => console.log(tokens.join(' ')),
      (error: Error) => {
        console.error(`${error.message}\nUsage: node dist/examples/gpt2.js CHECKPOINT COUNT ID...`);
        process.exitCode = 1;
      },
    );
}
