"""Measures whatever results.json lacks, then rewrites docs/udrl-results.md."""

import argparse
import json
from pathlib import Path

from benchmarks.service import serve
from benchmarks.udrl import report
from benchmarks.udrl.runs import FIRST_SEED_ONLY, RUNS

RESULTS = Path(__file__).with_name("results.json")
SEEDS = [901, 902, 903]

parser = argparse.ArgumentParser("python -m benchmarks.udrl", description=__doc__)
parser.add_argument("names", nargs="*", help=f"beginnings of: {', '.join(RUNS)} (default: all)")
parser.add_argument("--seeds", nargs="*", type=int, default=SEEDS)
parser.add_argument("--again", action="store_true", help="measure even what is already there")
options = parser.parse_args()

results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
wanted = [
    (name, seed)
    for start in options.names or [""]
    for name in RUNS
    if name.startswith(start)
    for seed in options.seeds[: 1 if name in FIRST_SEED_ONLY else None]
    if options.again or str(seed) not in results.get(name, {})
]
if wanted:
    with serve(workers=1) as client:
        for name, seed in wanted:
            found = RUNS[name](client, seed)
            found.pop("agent_id", None)
            print(name, seed, json.dumps(found), flush=True)
            results.setdefault(name, {})[str(seed)] = found
            RESULTS.write_text(json.dumps(results) + "\n")
report.write(results)
