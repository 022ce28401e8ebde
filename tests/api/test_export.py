import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy

from tests.support.jobs import udrl

NESTED = {"z": [[0.1, 0.2], [0.3, -0.4]], "pair": [-1, [0, 1]], "m": [1, 2]}
CAMERA = np.random.default_rng(0).integers(256, size=(12, 12, 3))
SEEN = {
    "CartPole-v1": ([0.01, 0, -0.02, 0], None),
    "Pendulum-v1": ([0.6, 0.8, -1], None),
    "Blackjack-v1": ([14, 10, 0], None),
    "Nested-v0": (NESTED, [1, 2, -1, 0, 1, 0.1, 0.2, 0.3, -0.4]),
    "Panel-v0": ([0.3], None),
    "Shelf-v0": ([1, 1, 1, 0, 1], None),
    "Picture-v0": ({"camera": CAMERA.tolist(), "floor": 2}, [2]),
    "reins/FrozenLake-v0": (23, [23]),
}
STUDENT = {"students": 2, "units": 1, "steps_per_unit": 1000, "test_episodes": 1}
JOBS = {
    **{env: udrl(env, 1500) for env in list(SEEN)[:-1]},
    "bins": udrl("Pendulum-v1") | {"params": {"total_steps": 1500, "action_bins": 4}},
    **{
        f"student of {env}": {"algorithm": "cisr", "env": env, "params": STUDENT}
        for env in list(SEEN)[-4:]
    },
}


def numbers(value):
    """A JSON value's numbers in a row."""
    parts = list(value.values()) if isinstance(value, dict) else value
    return [x for part in parts for x in numbers(part)] if isinstance(parts, list) else [value]


def exported(reins, job):
    [agent] = reins.get("agents", job_id=reins.run(job)["id"])["items"]
    path = f"agents/{agent['id']}"
    return path, agent, reins.client.get(f"/v1/{path}/export").content


@pytest.mark.parametrize("name", JOBS)
def test_an_onnx_export_answers_as_the_server_does(reins, name):
    path, agent, graph = exported(reins, JOBS[name])
    session, (observation, vector) = onnxruntime.InferenceSession(graph), SEEN[agent["env"]]
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert (about["action_space"], about["greedy"]) == (agent["action_space"], agent["greedy"])

    items = [{"observation": observation, "greedy": True} for _ in range(3)]
    inputs = {"observation": np.float32([vector or observation] * 3)}
    if agent["env"] == "Picture-v0":
        inputs["observation.camera"] = np.uint8([CAMERA] * 3)
    if agent["env"] == "Shelf-v0":
        masks = [[1, 1, 1, 0, 1], [1, 0, 0, 1, 0], [0, 1, 0, 0, 0]]
        items = [item | {"action_mask": mask} for item, mask in zip(items, masks, strict=True)]
        inputs["action_mask"] = np.float32(masks)
    if agent["algorithm"] == "udrl":
        items[1]["command"], items[2]["command"] = {"desired_return": 0.5}, {"desired_return": -900}
    replies = reins.post(f"{path}/act/batch", {"items": items})["items"]
    if agent["algorithm"] == "udrl":
        inputs["command"] = np.float32([numbers(reply["command"]) for reply in replies])
    for reply, action, probabilities in zip(replies, *session.run(None, inputs), strict=True):
        assert action.ravel().tolist() == pytest.approx(numbers(reply["action"]), abs=1e-5)
        if reply["probabilities"]:  # the graph pads parts that have fewer choices with zeros
            served = np.hstack(reply["probabilities"])
            assert probabilities[probabilities > 0] == pytest.approx(served[served > 0], abs=1e-5)


def test_an_export_draws_as_the_server_does_with_neither_torch_nor_reins(reins, tmp_path):
    path, _, graph = exported(reins, JOBS["Panel-v0"])
    (tmp_path / "agent.onnx").write_bytes(graph)
    command = {"desired_return": 9, "desired_horizon": 20}
    query = {"observation": [0.3], "greedy": False, "command": command}
    items = [query | {"seed": seed} for seed in range(4000)]
    replies = reins.post(f"{path}/act/batch", {"items": items})["items"]
    served = np.array([numbers(reply["action"]) for reply in replies])
    program = """
import sys
sys.modules.update(torch=None, core=None)
import numpy as np, onnxruntime
inputs = {"observation": np.float32([[0.3]] * 4000), "command": np.float32([[9, 20]] * 4000)}
inputs["noise"] = np.random.default_rng(0).standard_normal((4000, 4), np.float32)
print(onnxruntime.InferenceSession("agent.onnx").run(["action"], inputs)[0].tolist())
"""
    drawn = np.array(
        json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    )
    assert (abs(drawn.mean(0) - served.mean(0)) < 0.1 * served.std(0)).all()
    assert drawn.std(0) == pytest.approx(served.std(0), rel=0.1)


def test_a_safetensors_export_opens_with_that_library_alone(reins, cartpole):
    path = f"/v1/agents/{cartpole['result']['agent_id']}/export?format=safetensors"
    assert safetensors.numpy.load(reins.client.get(path).content)
