"""Which column of a table is what."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from core.common.errors import InvalidError
from core.common.model import Folded, Model

Names = Annotated[str | None, Field(max_length=100_000)]

PREFIXES = {"observations": ("obs_", "observation"), "actions": ("action",)}
LOOKALIKES = ("action_mask", "action_prob")
"""Starts of names that are about an action, and are not one."""
SINGLES = ("reward", "episode", "terminated", "truncated", "cost")


def plain(name: str) -> str:
    """A name or a word as it is compared."""
    return " ".join(name.split()).casefold()


class Layout(Model):
    """Names may be in any letter case. Several are separated by commas."""

    episode: Names = None
    """The column that tells episodes apart. By default, `episode`."""
    observations: Names = None
    """The columns of what was known. By default, those that start with `obs_` or `observation`."""
    actions: Names = None
    """The columns of what was done. By default, those that start with `action`."""
    reward: Names = None
    """The column of what a step earned. By default, `reward`."""
    cost: Names = None
    """The column of what it cost. By default, any called `cost`. For Minari, a key of `infos`."""
    terminated: Names = None
    """The column that marks an episode's true end. By default, any called `terminated`."""
    truncated: Names = None
    """The column that marks where one was cut off. By default, any called `truncated`."""
    choices: Names = None
    """Columns whose values are separate options."""
    amounts: Names = None
    """Columns of whole numbers that measure something."""
    decimal: Annotated[Literal["point", "comma"], Folded] | None = None
    """The decimal mark, where the file leaves it open."""


@dataclass(frozen=True)
class Columns:
    """The places, in a table's header, of the columns that are read."""

    header: list[str]
    observations: list[int]
    actions: list[int]
    singles: dict[str, int]
    kinds: dict[int, str]
    """Those that the user set."""

    @classmethod
    def find(cls, header: Sequence[str], layout: Layout) -> Columns:
        header = [" ".join(name.split()) for name in header]
        singles = {}
        for role in SINGLES:
            given = getattr(layout, role)
            if given or role == "reward" or role in map(plain, header):
                singles[role] = _place(header, given or role, role)
        found = [_group(header, role, getattr(layout, role)) for role in PREFIXES]
        # One that goes by its usual name may be wanted for something else.
        named = {*found[0], *found[1], *(p for r, p in singles.items() if getattr(layout, r))}
        singles = {
            role: place
            for role, place in singles.items()
            if role == "reward" or getattr(layout, role) or place not in named
        }
        if not singles.keys() & {"episode", "terminated", "truncated"}:
            raise InvalidError(
                "episode: no column tells episodes apart or marks their ends; name one with"
                f" `episode` or `terminated`. {_listed(header)}"
            )
        known = found[0]
        for place in (*found[1], singles["reward"]):
            if place in known:
                raise InvalidError(f"the column '{header[place]}' is given for two things")
            known = [*known, place]
        kinds = dict.fromkeys(_places(header, layout.choices, "choices"), "choice")
        for place in _places(header, layout.amounts, "amounts"):
            if kinds.setdefault(place, "amount") != "amount":
                raise InvalidError(f"amounts: '{header[place]}' is also among `choices`")
        for place in kinds.keys() - {*found[0], *found[1]}:
            raise InvalidError(f"{kinds[place]}s: '{header[place]}' is no observation or action")
        return cls(header, found[0], found[1], singles, kinds)

    @property
    def used(self) -> list[int]:
        return sorted({*self.observations, *self.actions, *self.singles.values()})

    @property
    def unused(self) -> list[str]:
        used = set(self.used)
        return [name for place, name in enumerate(self.header) if name and place not in used]


def _listed(header: list[str]) -> str:
    names = [f"'{name[:40]}'" for name in header if name]
    return f"The columns are: {', '.join(names[:30])}{', …' * (len(names) > 30)}"


def _place(header: list[str], name: str, role: str) -> int:
    places = [place for place, each in enumerate(header) if plain(each) == plain(name)]
    if len(places) > 1:
        raise InvalidError(f"{role}: {len(places)} columns are called '{name}'; rename all but one")
    if not places:
        raise InvalidError(
            f"{role}: no column is called '{name.strip()}'; name the right one with `{role}`."
            f" {_listed(header)}"
        )
    return places[0]


def _places(header: list[str], names: str | None, role: str) -> list[int]:
    """A name may itself have commas in it, so the longest that is in the header is taken."""
    known, parts, places = set(map(plain, header)), (names or "").split(","), []
    while parts:
        fits = (n for n in range(min(len(parts), 8), 1, -1) if plain(",".join(parts[:n])) in known)
        count = next(fits, 1)
        name, parts = ",".join(parts[:count]), parts[count:]
        places += [_place(header, name, role)] if name.strip() else []
    return list(dict.fromkeys(places))


def _group(header: list[str], role: str, given: str | None) -> list[int]:
    usual = [
        name
        for name in header
        if plain(name).startswith(PREFIXES[role]) or (plain(name), role) == ("obs", "observations")
        if not plain(name).startswith(LOOKALIKES)
    ]
    if found := _places(header, given, role) or [_place(header, name, role) for name in usual]:
        return found
    raise InvalidError(
        f"{role}: no column's name starts with {' or '.join(PREFIXES[role])}; name the right ones"
        f" with `{role}`. {_listed(header)}"
    )
