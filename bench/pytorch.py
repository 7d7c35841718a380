"""Times PyTorch on the cases of a `warpgemm bench --json` report that cuBLASLt cannot do in one call.

Usage: python3 bench/pytorch.py report.json
"""

import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

Case = dict[str, Any]
Call = Callable[[], torch.Tensor]

DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64}
ACTIVATIONS = {
    "relu": F.relu,
    "gelu": F.gelu,
    "geluTanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}
COLD_BYTES = 256_000_000
RUN_SECONDS = 1.5e-3
ROUNDS = 9


def make_call(case: Case) -> Call:
    """One call on operands of its own, with weights stored [N, K]."""
    draw = partial(torch.randn, dtype=DTYPES[case["dtype"]], device="cuda")
    width = case["n"] * (2 if case.get("gated") else 1)
    a = draw(case["m"], case["k"])
    if "offsets" in case:
        weights = draw(case["experts"], width, case["k"]).transpose(1, 2)
        offsets = torch.tensor(case["offsets"], dtype=torch.int32, device="cuda")
        return partial(torch._grouped_mm, a, weights, offs=offsets)

    linear = partial(F.linear, a, draw(width, case["k"]), draw(width) if case.get("bias") else None)
    activate = ACTIVATIONS[case["activation"]]

    def gated() -> torch.Tensor:
        gate, up = linear().chunk(2, dim=-1)
        return activate(gate) * up

    return gated if case.get("gated") else lambda: activate(linear())


def measure(make: Callable[[], Call], seconds: float, call_bytes: float) -> float:
    """Seconds for one call that takes about `seconds`, by the method of docs/benchmarking.md."""
    filler = torch.zeros(COLD_BYTES // 4, device="cuda")
    count = min(max(round(RUN_SECONDS / seconds), 1), 128)
    calls = [make() for _ in range(min(count, max(int(COLD_BYTES / call_bytes) + 1, 2)))]
    calls[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for index in range(count):
            calls[index % len(calls)]()
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(ROUNDS)]
    for start, end in events:
        filler.sum()
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return statistics.median(start.elapsed_time(end) for start, end in events) / 1e3 / count


def main(path: str) -> None:
    """Prints a line of JSON for each case."""
    with open(path, encoding="utf-8") as file:
        report = json.load(file)
    for suite in report["suites"]:
        for case in suite["results"]:
            if not case["verified"] or "cublas" in case or not ("offsets" in case or "activation" in case):
                continue
            ours = case["warpgemm"]["seconds"]
            seconds = measure(partial(make_call, case), ours, case["gigabytesPerSecond"] * 1e9 * ours)
            named = {
                key: case.get(key) for key in ("m", "n", "k", "activation", "gated", "experts", "skewed")
            }
            print(json.dumps({**named, "seconds": seconds, "speedup": seconds / ours}))


if __name__ == "__main__":
    main(sys.argv[1])
