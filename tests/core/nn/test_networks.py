import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import distributions

from core.envs.observations import Observations
from core.envs.spaces import describe
from core.nn.advantages import advantages
from core.nn.layers import Normaliser, tanh
from core.nn.network import Network, tensors
from core.nn.policy import Categorical, Distribution, Gaussian

LENGTHS = st.lists(st.integers(1, 9), min_size=1, max_size=5)
IMAGES = [(7, 7, 3), (96, 96, 3), (4, 84, 84), (2, 30, 20, 3), (2, 100)]


def random_network(space, cohort=()):
    rng, observations = np.random.default_rng(0), Observations(describe(space))
    network = Network(observations, [5, 3], tanh, rng, cohort=cohort)
    torch.nn.init.normal_(network.layers[0].weight, generator=torch.Generator().manual_seed(0))
    space.seed(0)
    return network, tensors(
        observations.stack([observations.read(space.sample()) for _ in range(8)])
    )


@pytest.mark.parametrize("shape", IMAGES, ids=str)
def test_each_member_of_a_cohort_is_a_network_of_its_own(shape):
    image, choice = spaces.Box(0, 255, shape, np.uint8), spaces.MultiDiscrete([3, 4], start=[2, 0])
    space = spaces.Tuple([image, choice, spaces.Box(0, 9, (2,))])
    (cohort, batch), (alone, _) = random_network(space, (2,)), random_network(space)
    halves = {name: rows.unflatten(0, (2, 4)) for name, rows in batch.items()}
    cohort.encoder.observe(halves)
    for member, outputs in enumerate(cohort(halves)):
        alone.load_state_dict({name: w[member] for name, w in cohort.state_dict().items()})
        own = alone({name: rows[member] for name, rows in halves.items()})
        torch.testing.assert_close(own, outputs, atol=1e-4, rtol=0)
        assert outputs.std(0).min() > 0


def test_a_lookup_is_a_product_with_the_one_hot_code():
    space = spaces.MultiDiscrete([50, 7], start=[-3, 1])
    network, batch = random_network(space)
    codes = [spaces.flatten(space, row) for row in batch["observation"].long().numpy()]
    product = torch.tensor(np.float32(codes)) @ network.encoder.lookup.weight
    torch.testing.assert_close(network.encoder(batch), product)


def test_a_mixed_distribution_agrees_with_torchs_own():
    generator = torch.Generator().manual_seed(0)
    logits, mean = (torch.randn(*shape, generator=generator) for shape in ((9, 2, 3), (9, 2)))
    log_std = torch.tensor([[-1, 0.5]])
    ours = Distribution(Categorical(logits, None), Gaussian(mean, log_std))
    choices, amounts = (
        distributions.Categorical(logits=logits),
        distributions.Normal(mean, log_std.exp()),
    )
    rows = ours.sample(torch.rand(9, 4, generator=generator))
    expected = choices.log_prob(rows[:, :2]).sum(1) + amounts.log_prob(rows[:, 2:]).sum(1)
    torch.testing.assert_close(ours.log_probability(rows) - np.log(2 * np.pi), expected)
    expected = choices.entropy().sum(1) + amounts.entropy().sum(1)
    torch.testing.assert_close(ours.entropy() + np.log(2 * np.pi * np.e), expected)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.floats(-60, 60), min_size=6, max_size=6), st.sets(st.integers(0, 5), min_size=1))
def test_no_draw_gives_a_masked_choice(logits, allowed):
    mask = torch.tensor([option in allowed for option in range(6)])
    head = Categorical(torch.tensor(logits).expand(3, 1, 6), mask)
    drawn = head.sample(torch.tensor([[0], [0.5], [1 - 2**-24]]))
    assert {*drawn.ravel().tolist(), *head.mode().ravel().tolist()} <= allowed


@settings(max_examples=30, deadline=None, derandomize=True)
@given(LENGTHS, st.floats(0, 1))
def test_full_traces_give_the_discounted_return_less_the_value(lengths, discount):
    rewards, values = np.random.default_rng(0).normal(size=(2, 1, sum(lengths)))
    ends = np.cumsum(lengths)
    ended = np.isin(np.arange(ends[-1]), ends[:-1] - 1)[None]
    terminated = ended & (np.arange(ends[-1]) % 2 == 0)
    found = advantages(rewards, values, np.array([7.0]), terminated, ended, discount, 1.0)[0]
    for t, end in enumerate(np.repeat(ends, lengths)):
        beyond = 7 if end == ends[-1] else 0 if terminated[0, end - 1] else values[0, end - 1]
        earned = np.polyval([beyond, *rewards[0, t:end][::-1]], discount)
        assert found[t] == pytest.approx(earned - values[0, t], abs=1e-4)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(LENGTHS)
def test_a_normaliser_does_not_depend_on_how_rows_arrive(lengths):
    rows, normaliser = np.random.default_rng(0).normal(5, 2, (sum(lengths), 3)), Normaliser(3)
    for part in torch.tensor(rows).float().split(lengths):
        normaliser.observe(part)
    found = [normaliser.mean[0], normaliser.variance[0]]
    np.testing.assert_allclose(found, [rows.mean(0), rows.var(0)], atol=1e-4)
