import json
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from core.common.errors import InvalidError, LimitError
from core.data.logs import limits
from core.envs.actions import Actions
from tests.support.logs import read
from tests.support.tasks import Panel

pytestmark = pytest.mark.filterwarnings("ignore")  # Minari asks for an author and more


def collect(folder, monkeypatch, env, data_format):
    """Minari's own folder of random episodes, and the same steps as rows."""
    import minari  # slow to import

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder))
    collector, rows = minari.DataCollector(env, data_format=data_format), []
    collector.action_space.seed(0)
    for episode in range(3):
        seen, ends = collector.reset(seed=episode)[0], [False]
        while not any(ends):
            action = collector.action_space.sample()
            following, reward, *ends, _ = collector.step(action)
            rows.append((episode, seen, action, reward, *ends))
            seen = following
    collector.create_dataset("walks-v0")
    return folder / "walks-v0", rows


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder.parent, folder.name)).read_bytes()


@pytest.mark.parametrize("data_format", ["hdf5", "arrow", "parquet"])
def test_it_gives_the_same_steps_as_the_table(tmp_path, monkeypatch, data_format):
    folder, rows = collect(tmp_path, monkeypatch, gym.make("CartPole-v1"), data_format)
    lines = [",".join(map(str, [e, *seen, *rest])) for e, seen, *rest in rows]
    header = "episode,obs_0,obs_1,obs_2,obs_3,action,reward,terminated,truncated"
    ours, theirs = read(tmp_path, "\n".join([header, *lines])), read(tmp_path, zipped(folder))
    np.testing.assert_equal(ours.load(), theirs.load())
    assert ours.summary["returns"] == theirs.summary["returns"]


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_nested_spaces_keep_their_values(tmp_path, monkeypatch, data_format):
    folder, rows = collect(tmp_path, monkeypatch, TimeLimit(Panel(), 9), data_format)
    log = read(tmp_path, zipped(folder))
    taken = Actions(log.summary["action_space"]).values(log.load()[0]["action"])
    for ours, (_, _, theirs, *_) in zip(taken, rows, strict=True):
        assert ours["side"] == theirs["side"]
        assert np.hstack(ours["rest"]) == pytest.approx(np.hstack(theirs["rest"]), abs=1e-4)


def test_nothing_in_it_is_imported_or_followed(tmp_path, monkeypatch):
    folder, rows = collect(tmp_path, monkeypatch, gym.make("CartPole-v1"), "hdf5")
    about, data = folder / "data/metadata.json", folder / "data/main_data.hdf5"
    spec = json.dumps({"id": "X-v0", "entry_point": "no_such_module:Env"})
    about.write_text(json.dumps(json.loads(about.read_text()) | {"env_spec": spec}))
    zipped(folder)
    with zipfile.ZipFile(f"{folder}.zip", "a") as archive:
        archive.writestr("../escaped", "text")
    (inner := tmp_path / "inner").mkdir()
    assert read(inner, Path(f"{folder}.zip").read_bytes()).summary["steps"] == len(rows)
    assert not list(tmp_path.rglob("escaped"))

    shutil.copy(data, other := tmp_path / "other.hdf5")
    with h5py.File(data, "a") as file:
        del file["episode_1/rewards"]
        file["episode_1/rewards"] = h5py.ExternalLink(str(other), "episode_1/rewards")
    with pytest.raises(InvalidError, match="'rewards' is a link"):
        read(tmp_path, zipped(folder))
    with h5py.File(data, "a") as file:
        del file["episode_1/rewards"]
        file.create_dataset("episode_1/rewards", (9,), float, external=[(str(about), 0, 72)])
    with pytest.raises(InvalidError, match="in the HDF5 file itself"):
        read(tmp_path, zipped(folder))

    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    with pytest.raises(LimitError, match="unpacked"):
        read(tmp_path, zipped(folder))
