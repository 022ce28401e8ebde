"""Five published students on Frozen Lake under each teacher named."""

import sys

from benchmarks.cisr.running import LAKE, job, line, run

SEED = 2030

if __name__ == "__main__":
    line("Teacher", "Success", "Each student", "Return", "Training failures")
    for teacher in sys.argv[1:] or ("back:6", "sr1", "none", "hr"):
        body = job(LAKE, teachers=[teacher], students=5, student={"preset": "classic"})
        [row] = run(body | {"seed": SEED}).result["teachers"]
        each = ", ".join(f"{value:.2f}" for value in sorted(row["success_rate"]["values"]))
        success, earned, failures = (
            row[name]["mean"] for name in ("success_rate", "average_return", "training_failures")
        )
        line(teacher, f"{success:.3f}", each, f"{earned:.2f}", round(failures))
