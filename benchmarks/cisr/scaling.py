"""Time, memory, the longest step and checkpoints as students and maps grow."""

import time
from multiprocessing import get_context
from pathlib import Path

from benchmarks.cisr.running import LAKE, job, line, run
from core.cisr.spec import CisrJob
from core.cisr.trainer import CisrTrainer, warm_up


def big(size: int) -> dict:
    return {"random_map": {"size": size, "holes": 0.02}, "step_limit": 15 * size}


CASES = {
    "10 × 10, 10 students": job(LAKE),
    "10 × 10, 100 students": job(LAKE, students=100),
    "32 × 32, 10 students": job(LAKE, big(32)),
    "64 × 64, 10 students": job(LAKE, big(64)),
    "64 × 64, five times the steps": job(LAKE, big(64), steps_per_unit=48_000),
    "128 × 128, 10 students": job(LAKE, big(128)),
}


def peak_bytes() -> int:
    [line] = [each for each in Path("/proc/self/status").read_text().splitlines() if "HWM" in each]
    return 1024 * int(line.split()[1])


def footprint(body: dict) -> tuple[int, int, float]:
    """The bytes that a new process gains with a checkpoint a step; the largest; the slowest."""
    warm_up()
    before = peak_bytes()
    trainer, size, slowest = CisrTrainer(CisrJob(**body).prepare()[0]), 0, 0.0
    while not trainer.done:
        trainer.step()
        began = time.perf_counter()
        size = max(size, len(trainer.save().to_bytes()))
        slowest = max(slowest, time.perf_counter() - began)
    return peak_bytes() - before, size, slowest


if __name__ == "__main__":
    warm_up()
    line("Job", "Time", "Longest step", "Peak memory", "Estimate", "Checkpoint", "Success")
    for name, body in CASES.items():
        done, spec = run(body), CisrJob(**body).prepare()[0]
        with get_context("spawn").Pool(1) as pool:
            peak, size, slowest = pool.apply(footprint, [body])
        line(
            name,
            f"{done.seconds:.2f} s",
            f"{done.longest_step:.2f} s",
            f"{peak / 1e6:.0f} MB",
            f"{spec.memory_bytes() / 1e6:.0f} MB",
            f"{size / 1e6:.1f} MB in {slowest * 1e3:.0f} ms",
            f"{done.result['teachers'][0]['success_rate']['mean']:.3f}",
        )
