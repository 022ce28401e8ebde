import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core.episodes import Episodes
from core.learning.moments import Moments
from core.learning.network import Network, cross_entropy, mlp
from core.learning.returns import advantages
from core.udrl import calibration
from core.udrl.trainer import UdrlTrainer

LENGTHS = st.lists(st.integers(1, 9), min_size=1, max_size=5)


def as_leaves(weights):
    return {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}


def test_gradients_and_adam_agree_with_torch(prepare):
    rng, actions = np.random.default_rng(0), UdrlTrainer(prepare("Acrobot-v1")).recipe.agent.actions
    network = Network(rng, net=[4, 8, 8, 3])
    network.weights["net.1.bias"][:] = 0.1  # at exactly 0, ReLU's slope is a matter of convention
    x, choices = rng.normal(size=(16, 4)).astype(np.float32), rng.integers(3, size=(16, 1))
    leaves = as_leaves(network.weights)
    adam = torch.optim.Adam(leaves.values(), 0.01)
    for _ in range(5):
        logits = mlp(np, network.weights, "net", x, tape := [])
        network.backward("net", tape, cross_entropy(actions, logits, choices, np.full(16, 0.1))[1])
        network.descend(0.01)
        adam.zero_grad()
        logits, labels = mlp(torch, leaves, "net", torch.tensor(x)), torch.tensor(choices[:, 0])
        torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.1).backward()
        adam.step()
    for name, leaf in leaves.items():
        np.testing.assert_allclose(network.gradients[name], leaf.grad, atol=1e-4)
        np.testing.assert_allclose(network.weights[name], leaf.detach(), atol=1e-3)


def test_the_gates_gradients_agree_with_torch(prepare):
    recipe, rng = UdrlTrainer(prepare(preset="classic")).recipe, np.random.default_rng(0)
    recipe.network.weights["policy.3.weight"][:] = rng.normal(size=(128, 2))
    numbers, leaves = np.float32([[0.1, -1, 0.3, 2]]), as_leaves(recipe.agent.weights)
    steps = {"reward": np.array([30.0]), "numbers": numbers, "choice": np.array([[1]])}
    recipe.remember(Episodes({"length": np.array([1])}, steps))
    recipe.learn(rng, 1, 0)
    logits = recipe.agent.forward(torch, leaves, torch.tensor(numbers), torch.tensor([[30.0, 1]]))
    torch.nn.functional.cross_entropy(logits, torch.tensor([1])).backward()
    for name, gradient in recipe.network.gradients.items():
        np.testing.assert_allclose(gradient, leaves[name].grad, atol=1e-4)


@settings(max_examples=30, deadline=None)
@given(LENGTHS, st.floats(0, 1), st.floats(0, 1))
def test_advantages_follow_their_recursion(lengths, discount, decay):
    rng = np.random.default_rng(0)
    (rewards, values), finals = rng.normal(size=(2, sum(lengths))), rng.normal(size=len(lengths))
    expected = np.zeros(len(rewards))
    for end, length, following in zip(np.cumsum(lengths), lengths, finals, strict=True):
        carried = 0
        for t in reversed(range(end - length, end)):
            carried = rewards[t] + discount * (following + decay * carried) - values[t]
            expected[t], following = carried, values[t]
    found = advantages(rewards, values, np.array(lengths), finals, discount, decay)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@settings(max_examples=20, deadline=None)
@given(LENGTHS)
def test_moments_do_not_depend_on_how_rows_arrive(lengths):
    rows, moments = np.random.default_rng(0).normal(5, 2, (sum(lengths), 3)), Moments(3)
    for part in np.split(rows, np.cumsum(lengths)[:-1]):
        moments.add(part)
    np.testing.assert_allclose([moments.mean, moments.variance], [rows.mean(0), rows.var(0)])


@pytest.mark.parametrize(("lower_mean", "best"), [(91, 100), (120, 50)])
def test_a_lower_command_is_best_only_if_it_clearly_earns_more(lower_mean, best):
    rungs, noise = [(50, lower_mean), (100, 90)], [-10, 10] * 5
    trials = [[desired, 9, mean + luck, 9] for desired, mean in rungs for luck in noise]
    assert calibration.summarise(trials)["best_command"]["desired_return"] == best


@pytest.mark.parametrize(("excesses", "bias"), [([5, 5], 5), ([-5, 5], 0), ([80, 80], 0)])
def test_only_a_small_steady_bias_is_corrected(excesses, bias):
    trials = [[desired, 9, desired + excess, 9] for desired in (50, 400) for excess in excesses]
    assert calibration.steady_bias(trials) == pytest.approx(bias)
