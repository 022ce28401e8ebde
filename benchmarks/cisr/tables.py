"""The published tables under both presets. With a file name, also draws the learning curves."""

import sys

import matplotlib.pyplot as plt

from benchmarks.cisr.running import LAKE, SMILEY, Run, interval, job, line, run

OTHERS = ["optimized", "none", "hr", "sr1", "bandit"]
TEACHERS = {
    LAKE: ["back:6", "incremental:2", *OTHERS],
    SMILEY: ["back:8", "incremental:4", *OTHERS],
}


def draw(runs: dict[tuple[str, str], Run], path: str) -> None:
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, sharey=True, layout="tight")
    for axis, ((env, preset), done) in zip(axes.flat, runs.items(), strict=True):
        for teacher in TEACHERS[env]:
            rows = [r for r in done.rows if r["teacher"] == teacher and r["kind"] == "unit"]
            units, mean, low, high = (
                [row[key] for row in rows]
                for key in ("unit", "success_rate", "success_rate_low", "success_rate_high")
            )
            axis.plot(units, mean, label=teacher)
            axis.fill_between(units, low, high, alpha=0.12)
        axis.set(title=f"{env}, {preset}", ylim=(0, 1.02), xlabel="unit", ylabel="success rate")
        axis.label_outer()
        if preset == "fast":
            axis.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    runs = {}
    for env, teachers in TEACHERS.items():
        for preset in ("fast", "classic"):
            # A search with classic students would take longer than all the rest together.
            asked = [each for each in teachers if (each, preset) != ("optimized", "classic")]
            student = {"preset": preset, "picture": False}  # published.py has the picture
            done = runs[env, preset] = run(job(env, teachers=asked, student=student))
            print(f"\n{env}, {preset}: {done.seconds:.0f} s")
            line("Teacher", "Success", "Worst student", "Training failures", "Return", "Rule")
            for row in done.result["teachers"]:
                success = row["success_rate"]
                line(
                    row["teacher"],
                    interval(success),
                    f"{min(success['values']):.3f}",
                    interval(row["training_failures"], 0),
                    interval(row["average_return"], 2),
                    row.get("rule_text", ""),
                )
    if sys.argv[1:]:
        draw(runs, sys.argv[1])
