"""An exported agent, which answers as the server would. It needs the `offline` extra."""

import hashlib
import json
import math
import secrets
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from reins.errors import Error
from reins.playing import Command, Player, Reply
from reins.values import Space, array, leaves, parts


def load(file: str | Path) -> "LocalAgent":
    """Open a file from `Agent.download` or `reins export`."""
    return LocalAgent(Path(file).expanduser().read_bytes())


class LocalAgent(Player):
    def __init__(self, model: bytes) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError:
            raise Error("bad_setup", "to play with no server, install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # one step is too small to share out
        try:
            self._session = onnxruntime.InferenceSession(model, options)
        except Exception as error:  # its errors have no base class of their own
            raise Error("invalid_request", f"the file is not an ONNX export: {error}") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        if ("return_cap" if "best_command" in metadata else "noise_size") not in metadata:
            raise Error("invalid_request", "the file lacks metadata; export the agent again")
        self.fields: dict[str, Any] = {name: json.loads(text) for name, text in metadata.items()}
        """The export's metadata."""
        self.greedy: bool = self.fields["greedy"]
        self.observation_space = self.fields["observation_space"]
        self.action_space = self.fields["action_space"]
        binned = len(self.fields["action_levels"]) > len(_choice_counts(self.action_space, False))
        self._counts = _choice_counts(self.action_space, binned)

    def __repr__(self) -> str:
        return f"LocalAgent(algorithm={self.fields['algorithm']!r}, env={self.fields['env']!r})"

    def _answer(self, queries: list[dict[str, Any]]) -> list[Reply]:
        return [self._answer_one(query) for query in queries]

    def _answer_one(self, query: dict[str, Any]) -> Reply:
        import numpy as np

        inputs = _observation_inputs(self.observation_space, query["observation"])
        if command := self._command(query.get("command") or {}, query.get("last_reward")):
            inputs["command"] = np.array([[*command.values()]], np.float32)
        if not (self.greedy if query.get("greedy") is None else query["greedy"]):
            noise = _normals(query.get("seed"), self.fields["noise_size"])
            inputs["noise"] = np.array([noise], np.float32)
        if (mask := query.get("action_mask")) is not None:
            inputs["action_mask"] = np.array([_checked(mask, self._counts)], np.float32)
        [action], [chances] = self._session.run(None, inputs)
        if self.action_space["type"] != "Discrete":
            chances = [part[:n] for part, n in zip(chances, self._counts, strict=False) if n]
        return {
            "action": _nested(self.action_space, iter(np.ravel(action))),
            "probabilities": [part.tolist() for part in chances] or None,
            "command": command,
            "in_range": not command or self._trained_on(command),
        }

    def _command(self, given: dict[str, Any], reward: float | None) -> Command | None:
        """With its gaps filled, and moved on by the last step."""
        import numpy as np

        about, known = self.fields, Command.__annotations__ if "best_command" in self.fields else ()
        for name, value in given.items():
            if value is not None and (name not in known or not math.isfinite(value)):
                raise Error("invalid_request", f"command: this agent takes no {name} of {value}")
        if not known:
            return None
        owed, horizon = given.get("desired_return"), given.get("desired_horizon")
        owed = about["best_command"]["desired_return"] if owed is None else owed
        if horizon is None:
            returns = [row["desired_return"] for row in about["calibration"]]
            horizons = [row["desired_horizon"] for row in about["calibration"]]
            horizon = np.interp(owed, returns, horizons).round()
        if reward is not None:
            owed -= 0 if about["delayed_reward"] else reward
            owed = owed if about["return_cap"] is None else min(owed, about["return_cap"])
            horizon = max(horizon - 1, 1)
        steps = float(horizon) if horizon % 1 else int(horizon)
        return {"desired_return": float(owed), "desired_horizon": steps}

    def _trained_on(self, command: Command) -> bool:
        ranges = zip(*self.fields["trained_range"], command.values(), strict=True)
        return all(least <= value <= most for least, most, value in ranges)


def _observation_inputs(space: Space, observation: Any) -> dict[str, Any]:
    import numpy as np

    inputs, numbers = {}, []
    try:
        for name, leaf, value in leaves(space, observation, "observation"):
            value, shape = np.asarray(value), tuple(leaf.get("shape", ()))
            if value.shape != shape or not np.isfinite(value).all():
                raise Error("invalid_request", f"{name}: expected finite numbers of shape {shape}")
            if "start" in leaf and np.any((value - leaf["start"]) // _sizes(leaf)):
                raise Error("invalid_request", f"{name}: {value} is outside its space")
            if "image" in leaf:
                inputs[name] = value.astype(np.uint8)[None]
            else:
                numbers.append(value.ravel())
    except (LookupError, TypeError, ValueError):
        raise Error("invalid_request", "observation: it does not fit `observation_space`") from None
    vector = {"observation": np.concatenate(numbers, dtype=np.float32)[None]} if numbers else {}
    return inputs | vector


def _sizes(leaf: Space) -> Any:
    return leaf["n"] if leaf["type"] == "Discrete" else leaf["nvec"]


def _normals(seed: int | None, count: int) -> list[float]:
    """The server's own draws for this seed, as the graph takes them."""
    from statistics import NormalDist  # slow to import

    drawn = hashlib.shake_128(b"%d" % (secrets.randbits(63) if seed is None else seed))
    numbers = struct.unpack(f"<{count}I", drawn.digest(4 * count))
    return [NormalDist().inv_cdf((number + 0.5) / 2**32) for number in numbers]


def _choice_counts(space: Space, binned: bool) -> list[int]:
    """For each discrete part of the graph. A Box that was cut into bins offers none to mask."""
    import numpy as np

    if "spaces" in space:
        return [count for part in parts(space).values() for count in _choice_counts(part, binned)]
    if "start" in space:
        return np.ravel(_sizes(space)).tolist()
    return ([2] if space["type"] == "MultiBinary" else [0] * binned) * math.prod(space["shape"])


def _checked(mask: list[Any], counts: list[int]) -> list[Any]:
    if not 0 < len(mask) == sum(counts) or not {*mask} <= {0, 1}:
        raise Error("invalid_request", f"action_mask: expected {sum(counts)} flags, each 0 or 1")
    rest = iter(mask)
    if not all(sum(islice(rest, count)) for count in counts if count):
        raise Error("invalid_request", "action_mask: it allows no action")
    return mask


def _nested(space: Space, numbers: Iterator[Any]) -> Any:
    """An action as in JSON, from the graph's row of numbers."""
    if "spaces" not in space:
        return array(space, [*islice(numbers, math.prod(space.get("shape", ())))]).tolist()
    found = {str(key): _nested(part, numbers) for key, part in parts(space).items()}
    return found if space["type"] == "Dict" else list(found.values())
