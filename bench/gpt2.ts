/** Our side of bench/gpt2.py: `node dist/bench/gpt2.js CHECKPOINT COUNT ID...` */
import { generate, loadModel } from '../examples/gpt2';
import { timeOnHost } from './host-clock';

async function main([path, ...numbers]: string[]): Promise<void> {
  const [count, ...prompt] = numbers.map(Number);
  const [exact, quick] = [await loadModel(path, 'f32'), await loadModel(path, 'bf16')];
  const [f32, bf16] = [await generate(exact, prompt, count), await generate(quick, prompt, count)];
  const [seconds] = await timeOnHost([(): unknown => generate(quick, prompt, count)], 3);
  console.log(JSON.stringify({ f32: [...f32], bf16: [...bf16], seconds }));
}

void main(process.argv.slice(2));
