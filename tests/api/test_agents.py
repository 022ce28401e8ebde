import io

import numpy as np
import pytest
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


def test_a_mask_is_honoured_and_a_bad_one_is_named(reins):
    agent = f"agents/{reins.run(udrl('Shelf-v0', 1000))['result']['agent_id']}"
    query = {"observation": [1, 1, 1, 0, 1], "greedy": False}
    items = [query | {"action_mask": [1, 0, True, False, 0], "seed": n} for n in range(200)]
    replies = reins.post(f"{agent}/act/batch", {"items": [*items, query]})["items"]
    assert {reply["action"] for reply in replies[:-1]} == {0, 2}
    assert min(replies[-1]["probabilities"]) > 0
    assert reins.post(f"{agent}/rollouts", {"greedy": False})["mean_length"] == 2
    for mask, cause in (([0] * 5, "allows no action"), ([1], "5 flags"), ([2] * 5, "action_mask")):
        refusal = reins.client.post(f"/v1/{agent}/act", json=query | {"action_mask": mask})
        assert refusal.status_code == 422 and cause in refusal.json()["detail"]


def test_an_agent_acts_as_it_was_measured_unless_told_otherwise(reins):
    agent = f"agents/{reins.run(udrl('Panel-v0', 20_000))['result']['agent_id']}"
    assert reins.get(agent)["greedy"]

    def answers(**way):
        items = [{"observation": [0.5], "seed": seed, **way} for seed in range(5)]
        played = reins.post(f"{agent}/rollouts", {"seed": 0, **way})
        return reins.post(f"{agent}/act/batch", {"items": items}), played

    assert answers() == answers(greedy=True) != answers(greedy=False)
    action = answers()[0]["items"][0]["action"]
    assert action == {"rest": [[pytest.approx(25, abs=25)], [1, 1]], "side": 6}
