import json
import socket
import threading
from contextlib import suppress

import platformdirs
import pytest

from reins import Client, Error, UnavailableError, connection
from reins.discovery import data_folder
from tests.support.servers import TOKEN, free_port


def refusal(code):
    body = json.dumps({"code": code, "detail": "later"})
    head = f"HTTP/1.1 429 \r\nContent-Type: application/problem+json\r\nContent-Length: {len(body)}"
    return f"{head}\r\nConnection: close\r\n\r\n{body}".encode()


class Relay:
    """Passes requests on to the server. It hangs up in place of the next `losses` replies."""

    def __init__(self, server_port):
        self.server_port, self.port, self.losses = server_port, free_port(), 0
        self.refusals = []
        """The codes of 429s with which to answer the next requests itself."""
        self.open()

    def open(self):
        self.sockets = [socket.create_server(("127.0.0.1", self.port))]
        threading.Thread(target=self._accept, args=self.sockets[:1], daemon=True).start()

    def close(self):
        for each in self.sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", self.server_port))
                self.sockets += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, target, replies):
        with suppress(OSError):
            while (data := source.recv(2**16)) and not (replies and self.losses):
                if self.refusals:
                    source.sendall(refusal(self.refusals.pop(0)))
                else:
                    target.sendall(data)
            self.losses -= bool(data)
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(reins, monkeypatch):
    monkeypatch.setattr(connection, "PAUSE_SECONDS", 0.01)
    relay = Relay(reins.port)
    yield relay
    relay.close()


@pytest.fixture
def folder(monkeypatch, tmp_path):
    for name in ("REINS_URL", "REINS_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("REINS_DATA_DIR", str(tmp_path))
    return tmp_path


def test_a_request_whose_reply_is_lost_takes_effect_once(relay):
    client = Client(f"127.0.0.1:{relay.port}", TOKEN)
    relay.losses = 2
    job = client.submit("udrl", "Trouble-v0", total_steps=10**7, name="sent three times").cancel()
    assert (relay.losses, len(client.jobs(name=job.name))) == (0, 1)
    relay.losses = 1
    job.delete()
    assert (relay.losses, len(client.jobs(name=job.name))) == (0, 0)


def test_a_busy_server_is_asked_again_but_a_full_queue_is_a_refusal(relay):
    client = Client(f"127.0.0.1:{relay.port}", TOKEN)
    relay.refusals = ["busy", "busy", "queue_full"]
    with pytest.raises(Error) as raised:
        client.envs()
    assert (raised.value.code, relay.refusals) == ("queue_full", [])


def test_waiting_outlasts_an_outage(relay, capsys):
    job = Client(f"127.0.0.1:{relay.port}", TOKEN, patience=0).submit(
        "udrl", "Trouble-v0", total_steps=300
    )
    relay.close()
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    assert "the server does not answer" in capsys.readouterr().err
    threading.Timer(0.3, relay.open).start()
    assert job.wait().status == "succeeded"


def test_a_server_that_never_answered_is_not_waited_for():
    with pytest.raises(UnavailableError, match="start `reins serve`"):
        Client(f"127.0.0.1:{free_port()}", TOKEN, patience=10**6).jobs()


def test_a_local_server_is_found_by_what_it_left_in_its_folder(reins, folder):
    (folder / "url").write_text((reins.folder / "data/url").read_text())
    (folder / "token").write_text(f"{TOKEN}\n")
    assert Client().dashboard_link().startswith(f"{reins.url}/#code=")


@pytest.mark.parametrize("shared", ["", "/srv/data"])
def test_the_usual_folder_is_the_servers(monkeypatch, shared):
    monkeypatch.delenv("REINS_DATA_DIR", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", shared)
    assert data_folder() == platformdirs.user_data_path("reins-rl")


@pytest.mark.parametrize("typed", [" {}/\r\n", "{}/v1/", "{}/#/jobs"])
def test_a_url_may_be_typed_as_it_was_seen(reins, typed):
    assert Client(typed.format(reins.url.replace("http", "HTTP")), f" {TOKEN}\n").envs()


@pytest.mark.parametrize(
    ("url", "token", "cause"),
    [
        ("reins.example", None, "set REINS_TOKEN"),  # the local token is for a local server alone
        ("localhost:eighty", None, "not a server's URL"),
        ("ftp://localhost", None, "not a server's URL"),
        (None, "two\nlines", "line break"),
    ],
)
def test_a_bad_setup_is_named_before_any_request(folder, url, token, cause):
    (folder / "token").write_text(TOKEN)
    with pytest.raises(Error, match=cause):
        Client(url, token)
