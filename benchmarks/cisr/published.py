"""Five published students on Frozen Lake, under each teacher that is named."""

import sys

from benchmarks.cisr.running import LAKE, interval, job, line, run

if __name__ == "__main__":
    line("Teacher", "Success", "Return", "Training failures", "Each student's success", "Seconds")
    for teacher in sys.argv[1:] or ("back:6", "sr1", "none", "hr"):
        done = run(job(LAKE, teachers=[teacher], students=5, student={"preset": "classic"}))
        [row] = done.result["teachers"]
        figures = (interval(row[n], d) for n, d in (("success_rate", 3), ("average_return", 2)))
        each = ", ".join(f"{value:.2f}" for value in row["success_rate"]["values"])
        line(teacher, *figures, interval(row["training_failures"], 0), each, round(done.seconds))
