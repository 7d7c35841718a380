/**
 * Finds the rows of a corpus that are most like each query. Only the best leave the device.
 *
 *   node dist/examples/search.js CORPUS.npy QUERIES.npy
 */
import { gemm, scope, topK, type Matrix, type OperandDType, type Top } from 'warpgemm';
import { loadNpy } from 'warpgemm/io';

/** By dot product, which for rows of length 1 is their cosine. Scores in f16 would tie where these do not. */
export function search<D extends OperandDType>(
  corpus: Matrix<D>,
  queries: Matrix<D>,
  count: number,
): Top<'f32'> {
  return scope(() => topK(gemm(queries, corpus.T, { outDtype: 'f32' }), count));
}

async function main(paths: string[]): Promise<void> {
  const [corpus, queries] = [
    await loadNpy(paths[0], { dtype: 'f16' }),
    await loadNpy(paths[1], { dtype: 'f16' }),
  ] as Matrix<'f16'>[];
  const { values, indices } = search(corpus, queries, Math.min(corpus.shape[0], 10));
  console.log(JSON.stringify({ rows: await indices.toArray(), scores: await values.toArray() }));
}

if (require.main === module) {
  main(process.argv.slice(2)).catch((error: Error) => {
    console.error(`${error.message}\nUsage: node dist/examples/search.js CORPUS.npy QUERIES.npy`);
    process.exitCode = 1;
  });
}
