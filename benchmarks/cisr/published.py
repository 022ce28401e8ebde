"""Published students on Frozen Lake, five for each of two seeds, under each teacher named."""

import sys
from statistics import mean

from benchmarks.cisr.running import LAKE, SEED, job, line, run

if __name__ == "__main__":
    line("Teacher", "Success", "Each student", "Return", "Training failures")
    for teacher in sys.argv[1:] or ("back:6", "sr1", "none", "hr"):
        body = job(LAKE, teachers=[teacher], students=5, student={"preset": "classic"})
        rows = [run(body | {"seed": seed}).result["teachers"][0] for seed in (SEED, SEED + 1)]
        success, earned, failures = (
            [value for row in rows for value in row[name]["values"]]
            for name in ("success_rate", "average_return", "training_failures")
        )
        each = ", ".join(f"{value:.2f}" for value in sorted(success))
        line(teacher, f"{mean(success):.2f}", each, f"{mean(earned):.2f}", round(mean(failures)))
