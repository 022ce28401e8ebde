"""The client as users have it: apart from the server, and in a notebook."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys
sys.modules.update(dict.fromkeys("numpy gymnasium platformdirs pydantic rich torch".split()))
sys.path.insert(0, sys.argv[1])
import reins
agent = reins.Client().job(sys.argv[2]).wait().agent
print(reins.__file__, agent.act([0, 0, 0, 0], desired_return=30, last_reward=1)["command"])
"""


def test_the_clients_own_wheel_needs_nothing_of_the_server(reins, cartpole, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT / "client", check=True)
    [wheel] = tmp_path.glob("*.whl")
    # The server's folder has a `core`, a `cli` and so on that raise when they are imported.
    command = [sys.executable, "-c", PROGRAM, wheel, cartpole["id"]]
    printed = subprocess.check_output(command, env=reins.env, cwd=reins.folder, text=True)
    assert printed.startswith(f"{wheel}/reins/__init__.py {{'desired_return': 29.0,")


def test_the_example_notebook_runs(reins):
    # With a small budget: how well the agent learns is for other tests.
    source = (ROOT / "examples/tour.ipynb").read_text().replace("100_000", "2_000")
    notebook = nbformat.reads(source, as_version=4)
    nbclient.NotebookClient(notebook).execute(env=reins.env, cwd=reins.folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    job, agent, served, local, study, *_ = (each.data for each in outputs if "data" in each)
    assert "<td>succeeded</td>" in job["text/html"]
    assert "<th>desired_return</th>" in agent["text/html"]
    assert served == local and served["text/plain"].startswith("Episode(total_reward=")
    assert "<td>back:6</td>" in study["text/html"]
