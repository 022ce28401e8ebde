import io
import json

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
from PIL import Image

from tests.support.jobs import endless, udrl
from tests.support.servers import until

UPRIGHT = [0.01, 0, -0.02, 0]


@pytest.fixture
def agent(cartpole):
    return f"agents/{cartpole['result']['agent_id']}"


def test_commands_are_completed_moved_on_and_judged(reins, agent):
    def ask(**fields):
        return reins.post(f"{agent}/act", {"observation": UPRIGHT, **fields})

    assert ask()["command"] == reins.get(agent)["best_command"]
    for row in reins.get(agent)["calibration"]:
        used = ask(command={"desired_return": row["desired_return"]})["command"]
        assert used["desired_horizon"] == row["desired_horizon"]
    moved = ask(command={"desired_return": 30, "desired_horizon": 30}, last_reward=1)
    assert moved["command"] == {"desired_return": 29, "desired_horizon": 29}
    assert moved["in_range"]
    far = ask(command={"desired_return": 1e6})
    assert far["action"] in (0, 1)
    assert not far["in_range"]


def test_a_batch_answers_as_single_calls_do(reins, agent):
    rng = np.random.default_rng(0)
    extras = [{}, {"greedy": True}, {"last_reward": 1}, {"command": {"desired_return": 20}}]
    items = [
        {"observation": rng.normal(0, 0.05, 4).tolist(), "seed": seed, **extras[seed % 4]}
        for seed in range(100)
    ]
    replies = reins.post(f"{agent}/act/batch", {"items": items})["items"]
    for item, reply in zip(items, replies, strict=True):
        single = reins.post(f"{agent}/act", item)
        assert reply == single | {"probabilities": pytest.approx(single["probabilities"], abs=1e-5)}
    assert reins.post(f"{agent}/act/batch", {"items": []}) == {"items": []}


def test_actions_are_drawn_by_their_probabilities(reins, lake):
    path = f"agents/{lake['result']['teachers'][0]['agent_id']}/act/batch"
    replies = reins.post(path, {"items": [{"observation": 55, "seed": n} for n in range(4000)]})[
        "items"
    ]
    shares = np.bincount([reply["action"] for reply in replies], minlength=4) / 4000
    assert shares == pytest.approx(replies[0]["probabilities"], abs=0.03)


def test_rollouts_and_videos_answer_while_every_slot_is_busy(reins, agent, lake):
    busy = reins.submit(endless())
    until(lambda: reins.metrics(busy))
    request = {"command": {"desired_return": 30}, "episodes": 60, "seed": 7}
    played = reins.post(f"{agent}/rollouts", request)
    film = reins.client.get(f"/v1/{agent}/video?desired_return=30&seed=62")
    student = reins.client.get(f"/v1/agents/{lake['result']['teachers'][1]['agent_id']}/video")
    reins.post(f"jobs/{busy}/cancel")

    assert played == reins.post(f"{agent}/rollouts", request)
    assert played["mean_return"] == pytest.approx(
        np.mean([e["return"] for e in played["episodes"]])
    )
    assert float(film.headers["x-return"]) == played["episodes"][55]["return"]
    assert all(Image.open(io.BytesIO(reply.content)).n_frames > 3 for reply in (film, student))
    assert not reins.post(f"{agent}/rollouts", {"command": {"desired_return": 1e4}})["in_range"]


NESTED = {"z": [[0.1, 0.2], [0.3, -0.4]], "pair": [-1, [0, 1]], "m": [1, 2]}


@pytest.mark.parametrize(
    ("env", "observation", "numbers"),
    [
        ("CartPole-v1", UPRIGHT, UPRIGHT),
        ("Pendulum-v1", [0.6, 0.8, -1], [0.6, 0.8, -1]),
        ("Blackjack-v1", [14, 10, 0], [14, 10, 0]),
        ("Nested-v0", NESTED, [1, 2, -1, 0, 1, 0.1, 0.2, 0.3, -0.4]),
        ("lake", 23, [23]),
    ],
)
def test_an_onnx_export_answers_as_the_server_does(reins, lake, env, observation, numbers):
    result = lake["result"]["teachers"][1] if env == "lake" else reins.run(udrl(env))["result"]
    agent = f"agents/{result['agent_id']}"
    session = onnxruntime.InferenceSession(reins.client.get(f"/v1/{agent}/export").content)
    about = session.get_modelmeta().custom_metadata_map
    assert json.loads(about["action_space"]) == reins.get(agent)["action_space"]

    commands = (
        [None] if env == "lake" else [None, {"desired_return": 0.5}, {"desired_return": -900}]
    )
    items = [
        {"observation": observation, "command": command, "greedy": True} for command in commands
    ]
    replies = reins.post(f"{agent}/act/batch", {"items": items})["items"]
    inputs = {"observation": np.float32([numbers] * len(items))}
    if env != "lake":
        inputs["command"] = np.float32([list(reply["command"].values()) for reply in replies])
    for reply, action, probabilities in zip(replies, *session.run(None, inputs), strict=True):
        assert action.tolist() == pytest.approx(reply["action"], abs=1e-5)
        if reply["probabilities"]:  # the graph pads parts that have fewer choices with zeros
            served = np.hstack(reply["probabilities"])
            assert probabilities[probabilities > 0] == pytest.approx(served[served > 0], abs=1e-5)


def test_a_safetensors_export_opens_with_that_library_alone(reins, agent):
    assert safetensors.numpy.load(
        reins.client.get(f"/v1/{agent}/export?format=safetensors").content
    )
