"""Puts baselines beside a `warpgemm bench --between --json` report.

Usage: python3 bench/pytorch_between.py report.json
"""

import json
import statistics
import sys
import time
from functools import partial

import torch
import torch.nn.functional as F

from pytorch import DTYPES, Call, Case, measure

COPY_BYTES = 2**28


def copy() -> Call:
    """A plain copy on the device."""
    source = torch.randn(COPY_BYTES // 4, device="cuda")
    return partial(torch.empty_like(source).copy_, source)


def convolution(case: Case, fused: bool) -> Call:
    """With bias and ReLU, channels last: as one cuDNN call, or as a model's code has it."""
    draw = partial(torch.randn, dtype=DTYPES[case["dtype"]], device="cuda")
    x, w = (draw(shape).permute(0, 3, 1, 2) for shape in case["shapes"])
    arguments = (x, w, draw(w.shape[0]), [case["stride"]] * 2, [w.shape[2] // 2] * 2, [1, 1], 1)
    if fused:
        return partial(torch.cudnn_convolution_relu, *arguments)
    return lambda: F.conv2d(*arguments).relu_()


def search(case: Case) -> float:
    """Seconds from queries on the host to their best ten on the host."""
    corpus = torch.randn(case["shapes"][0], dtype=torch.float16, device="cuda")
    queries = torch.randn(case["shapes"][1])
    samples = []
    for _ in range(101):
        start = time.perf_counter()
        for part in torch.topk(queries.half().cuda() @ corpus.T, 10):
            part.cpu()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def main(path: str) -> None:
    """Prints a line of JSON for each case."""
    with open(path, encoding="utf-8") as file:
        cases = json.load(file)
    torch.backends.cudnn.benchmark = True
    copy_rate = 2 * COPY_BYTES / measure(copy, 1.5e-4, 2 * COPY_BYTES)
    for case in cases:
        ours = case["seconds"]
        if case["operation"] == "conv2d":
            plain, fused = (
                measure(partial(convolution, case, each), ours, case["bytes"]) for each in (False, True)
            )
            figures = {
                "overPlain": plain / ours,
                "overFused": fused / ours,
                "speedup": min(plain, fused) / ours,
            }
        elif case["operation"] == "search":
            figures = {"speedup": search(case) / ours}
        else:
            figures = {"copyRate": copy_rate, "shareOfCopy": case["bytes"] / ours / copy_rate}
        print(json.dumps({**case, **figures}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
