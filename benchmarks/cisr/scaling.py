"""Time, memory, the longest step and checkpoints as students and maps grow."""

import time
import tracemalloc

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


def footprint(spec: CisrJob) -> tuple[int, int, float]:
    """Peak bytes when every step is checkpointed; the largest checkpoint; the slowest."""
    tracemalloc.start()
    trainer, size, slowest = CisrTrainer(spec), 0, 0.0
    while not trainer.done:
        trainer.step()
        began = time.perf_counter()
        size = max(size, len(trainer.save().to_bytes()))
        slowest = max(slowest, time.perf_counter() - began)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, size, slowest


if __name__ == "__main__":
    warm_up()
    line("Job", "Time", "Longest step", "Peak memory", "Estimate", "Checkpoint", "Success")
    for name, body in CASES.items():
        done, spec = run(body), CisrJob(**body).prepare()[0]
        peak, size, slowest = footprint(spec)
        line(
            name,
            f"{done.seconds:.2f} s",
            f"{done.longest_step:.2f} s",
            f"{peak / 1e6:.0f} MB",
            f"{spec.memory_bytes() / 1e6:.0f} MB",
            f"{size / 1e6:.1f} MB in {slowest * 1e3:.0f} ms",
            f"{done.result['teachers'][0]['success_rate']['mean']:.3f}",
        )
