"""The Python client of Reins: train agents on a server, and play them there or here."""

from reins.agents import Agent
from reins.client import Client
from reins.datasets import Dataset
from reins.errors import Error, NotSucceededError, UnavailableError
from reins.offline import LocalAgent, load
from reins.playing import Episode, Pilot
from reins.runs import Job, Study
from reins.tables import Listing, Table

__all__ = [
    "Agent",
    "Client",
    "Dataset",
    "Episode",
    "Error",
    "Job",
    "Listing",
    "LocalAgent",
    "NotSucceededError",
    "Pilot",
    "Study",
    "Table",
    "UnavailableError",
    "load",
]
