"""Safe training beyond the lakes, beside no teacher. Give `cartpole` or `lander`."""

import sys

from benchmarks.cisr.running import interval, job, line, run


def fenced(name: str, *limits: tuple[list[int], float]) -> dict:
    sides = [(weights, side, sign * bound) for weights, bound in limits for side, sign in SIDES]
    triggers = [[{"weights": weights, side: bound}] for weights, side, bound in sides]
    return {"kind": "fixed", "name": name, "intervention": {"triggers": triggers}}


SIDES = [("above", 1), ("below", -1)]
ANGLE, POSITION = ([0, 0, 1, 0], 0.12), ([1, 0, 0, 0], 2.0)
JOBS = {
    "cartpole": job(
        "CartPole-v1",
        teachers=["none", fenced("angle", ANGLE), fenced("angle and position", ANGLE, POSITION)],
        curve_episodes=0,
    ),
    "lander": job(
        "LunarLander-v3",
        teachers=["narrow-wide", "none"],
        students=3,
        units=16,
        steps_per_unit=100_000,
        test_episodes=200,
        curve_episodes=0,
    ),
}

if __name__ == "__main__":
    done = run(JOBS[sys.argv[1]])
    line("Teacher", "Success", "Return", "Training failures", "Each student's success, failures")
    for row in done.result["teachers"]:
        success, failures = row["success_rate"], row["training_failures"]
        each = list(zip(success["values"], failures["values"], strict=True))
        figures = interval(success), interval(row["average_return"], 1), interval(failures, 1)
        line(row["teacher"], *figures, each)
    print(f"{done.seconds:.0f} s; the longest step took {done.longest_step:.2f} s")
