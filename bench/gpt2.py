"""Compares examples/gpt2.ts with Hugging Face Transformers, on GPT-2 small with random weights.

Usage: python3 bench/gpt2.py
"""

import copy
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel

PROMPT, COUNT = 16, 128


def generate(model: GPT2LMHeadModel, prompt: list[int]) -> tuple[list[int], float]:
    """The tokens, and the seconds that they took."""
    start = time.perf_counter()
    ids = torch.tensor([prompt], device="cuda")
    options = {"max_new_tokens": COUNT, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    tokens = model.generate(ids, attention_mask=torch.ones_like(ids), **options)[0].tolist()
    return tokens, time.perf_counter() - start


@torch.no_grad()
def main() -> None:
    """Prints one line of JSON."""
    torch.manual_seed(1)
    # With the usual, smaller weights and zero biases, the model would only repeat its last token.
    model = GPT2LMHeadModel(GPT2Config(initializer_range=0.08)).eval()
    for parameter in model.parameters():
        if parameter.dim() == 1:
            parameter += 0.05 * torch.randn_like(parameter)
    prompt = torch.randint(50257, (PROMPT,)).tolist()
    script = Path(__file__).parent.parent / "dist/bench/gpt2.js"
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        ours = json.loads(subprocess.check_output(["node", script, folder, *map(str, [COUNT, *prompt])]))

    def agreement(tokens: list[int]) -> int:
        """How many of the new tokens are the f32 model's choice after those before them."""
        ids = torch.tensor([tokens], device="cuda")
        return int((model(ids).logits[0, PROMPT - 1 : -1].argmax(-1) == ids[0, PROMPT:]).sum())

    expected, _ = generate(model.cuda(), prompt)
    quick = copy.deepcopy(model).bfloat16()
    runs = [generate(quick, prompt) for _ in range(4)][1:]
    seconds = statistics.median(seconds for _, seconds in runs)
    report = {
        "sameInF32": ours["f32"] == expected,
        "distinctTokens": len(set(expected[PROMPT:])),
        "bf16Agreement": {
            "warpgemm": agreement(ours["bf16"]),
            "transformers": agreement(runs[0][0]),
            "of": COUNT,
        },
        "tokensPerSecond": {"warpgemm": COUNT / ours["seconds"], "transformers": COUNT / seconds},
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
