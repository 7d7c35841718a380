// The programs of examples/, run as a user runs them.
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { saveNpy, saveSafetensors } = require('warpgemm/io');
const { referenceNorm, referenceSoftmax, referenceTop } = require('./support/between');
const { onEachDevice } = require('./support/devices');
const { inChild, node } = require('./support/process');
const { integers, reals, referenceGemm } = require('./support/reference');
const { put } = require('./support/views');

const folder = mkdtempSync(join(tmpdir(), 'warpgemm-examples-'));
afterAll(() => rmSync(folder, { recursive: true }));

const arrayOf = (shape, at) => ({
  shape,
  values: Float64Array.from({ length: shape[0] * shape[1] }, (_, i) =>
    at(Math.floor(i / shape[1]), i % shape[1]),
  ),
});
const at = ({ shape, values }, row, col) => values[row * shape[1] + col];
const transposed = (m) => arrayOf(m.shape.toReversed(), (row, col) => at(m, col, row));

const [LAYERS, WIDTH, VOCABULARY] = [2, 128, 101];

function makeWeights() {
  const shapes = {
    'wte.weight': [VOCABULARY, WIDTH],
    'wpe.weight': [80, WIDTH],
    'ln_f.weight': [WIDTH],
    'ln_f.bias': [WIDTH],
  };
  const parts = {
    ln_1: [1],
    ln_2: [1],
    'attn.c_attn': [1, 3],
    'attn.c_proj': [1, 1],
    'mlp.c_fc': [1, 4],
    'mlp.c_proj': [4, 1],
  };
  for (let layer = 0; layer < LAYERS; layer++) {
    for (const [name, widths] of Object.entries(parts)) {
      shapes[`h.${layer}.${name}.weight`] = widths.map((each) => each * WIDTH);
      shapes[`h.${layer}.${name}.bias`] = [widths.at(-1) * WIDTH];
    }
  }
  return Object.fromEntries(
    Object.entries(shapes).map(([name, shape], seed) => {
      const { values } = reals(shape, seed + 1, 'bf16');
      return [
        name,
        { shape, values: values.map((value) => value / (/bias/.test(name) ? 64 : /c_/.test(name) ? 4 : 1)) },
      ];
    }),
  );
}

// For every place at once, without a cache.
function referenceLogits(weights, ids) {
  const of = (name) => ({ weight: weights[`${name}.weight`], bias: weights[`${name}.bias`] });
  const linear = (m, name, options) => referenceGemm(m, of(name).weight, { bias: of(name).bias, ...options });
  let x = arrayOf(
    [ids.length, WIDTH],
    (row, col) => at(of('wte').weight, ids[row], col) + at(of('wpe').weight, row, col),
  );
  for (let layer = 0; layer < LAYERS; layer++) {
    const all = linear(referenceNorm(x, true, of(`h.${layer}.ln_1`)), `h.${layer}.attn.c_attn`);
    const heads = [0, 64].map((first) => {
      const [q, k, v] = [0, 1, 2].map((part) =>
        arrayOf([ids.length, 64], (row, col) => at(all, row, part * WIDTH + first + col)),
      );
      return referenceGemm(
        referenceSoftmax(referenceGemm(q, transposed(k)), { scale: 1 / 8, causal: true }),
        v,
      );
    });
    x = linear(
      arrayOf(x.shape, (row, col) => at(heads[col >> 6], row, col % 64)),
      `h.${layer}.attn.c_proj`,
      { c: x },
    );
    const hidden = linear(referenceNorm(x, true, of(`h.${layer}.ln_2`)), `h.${layer}.mlp.c_fc`, {
      activation: 'geluTanh',
    });
    x = linear(hidden, `h.${layer}.mlp.c_proj`, { c: x });
  }
  return referenceGemm(referenceNorm(x, true, of('ln_f')), transposed(of('wte').weight));
}

onEachDevice('examples', (device) => {
  const env = { WARPGEMM_DEVICE: device };

  test('search finds the best ten rows for each query', async () => {
    const [corpus, queries] = [integers([20_000, 96], 1), integers([3, 96], 2)];
    const paths = ['corpus.npy', 'queries.npy'].map((name) => join(folder, name));
    await saveNpy(paths[0], put(corpus, 'f16', 'cpu'));
    await saveNpy(paths[1], put(queries, 'f32', 'cpu'));
    const { rows, scores } = JSON.parse(node(['dist/examples/search.js', ...paths], env).stdout);
    expect({ indices: rows.flat(), values: scores.flat() }).toEqual(
      referenceTop(referenceGemm(queries, transposed(corpus)), 10),
    );
  });

  describe('GPT-2', () => {
    const [weights, path, prompt] = [makeWeights(), join(folder, 'model.safetensors'), [5, 99, 0, 42, 17]];
    beforeAll(() =>
      saveSafetensors(
        path,
        Object.fromEntries(
          Object.entries(weights).map(([name, m]) => [`transformer.${name}`, put(m, 'f32', 'cpu')]),
        ),
      ),
    );
    // For each new token, its place among the reference's choices after the tokens before it.
    const ranksOf = (tokens) => {
      const { indices } = referenceTop(referenceLogits(weights, tokens.slice(0, -1)), VOCABULARY);
      return tokens
        .map((token, i) => indices.slice((i - 1) * VOCABULARY).indexOf(token))
        .slice(prompt.length);
    };

    test('in f32, every token is the choice of an FP64 model without a cache', () => {
      const tokens = inChild(
        async (_, [path, prompt]) => {
          const { generate, loadModel } = require('./dist/examples/gpt2');
          return [...(await generate(await loadModel(path, 'f32'), prompt, 70))];
        },
        [path, prompt],
        env,
      );
      expect(tokens.slice(0, prompt.length)).toEqual(prompt);
      expect(new Set(tokens).size).toBeGreaterThan(20);
      expect(ranksOf(tokens)).toEqual(Array(70).fill(0));
    });

    test('the command, in bf16, takes one of its first three', () => {
      const { stdout } = node(['dist/examples/gpt2.js', folder, '20', ...prompt.map(String)], env);
      expect(ranksOf(stdout.split(' ').map(Number)).map((rank) => rank < 3)).toEqual(Array(20).fill(true));
    });

    test('names a token that the model lacks', () => {
      expect(node(['dist/examples/gpt2.js', path, '3', '101'], env)).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/out of range/),
      });
    });
  });
});
