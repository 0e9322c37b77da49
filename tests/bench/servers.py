"""podfit and its peers, each pinned to the server's core."""

import base64
import json
import sys
from collections import Counter
from dataclasses import dataclass

import jsonpatch
import requests

from tests.bench.inputs import realistic_node
from tests.bench.measuring import HERE, LOAD_CORE, PINNED
from tests.support.programs import eventually, find, free_port, start, stop
from tests.support.replica import PODFIT, Replica


@dataclass
class Server:
    process: object
    url: str
    session: requests.Session

    def ask(self, path, review):
        return self.session.post(self.url + path, json=review, timeout=10).json()["response"]

    def patched(self, review):
        patch = json.loads(base64.b64decode(self.ask("/mutate", review).get("patch", "W10=")))
        pod = jsonpatch.apply_patch(review["request"]["object"], patch)
        return {**review, "request": {**review["request"], "object": pod}}


class Replay(Server):
    def order(self, what):
        return self.session.post(f"{self.url}/orders/{what}").json()

    def calls(self):
        return Counter(self.order("calls"))


class Servers:
    def __init__(self, stack, folder, tls):
        self._stack, self._folder = stack, folder
        self._certificate, self._key, self.ca = tls
        self._session = requests.Session()
        self._session.trust_env, self._session.verify = False, str(self.ca)

    def replica(self, *flags, **options):
        tls = (f"--tls-cert={self._certificate}", f"--tls-key={self._key}", f"--tls-ca={self.ca}")
        replica = Replica(self._folder, *tls, *flags, command=(*PINNED, *PODFIT), **options)
        return self._stack.enter_context(replica).ready()

    def podfit(self, nodes, more=()):
        snapshot = self._folder / f"{free_port()}.json"
        snapshot.write_text(json.dumps({"items": [*map(realistic_node, range(nodes)), *more]}))
        return self.wrap(self.replica(f"--snapshot={snapshot}"))

    def wrap(self, replica):
        return Server(replica.process, replica.url, self._session)

    def opa(self, policy):
        port = free_port()
        flags = [
            "--server",
            f"--addr=127.0.0.1:{port}",
            "--skip-version-check",
            "--log-level=error",
        ]
        tls = [f"--tls-cert-file={self._certificate}", f"--tls-private-key-file={self._key}"]
        return self._start(
            [find("opa"), "run", *flags, *tls, HERE / f"{policy}.rego"], port, "/v0/data/peer"
        )

    def floor(self):
        port = free_port()
        return self._start(
            [sys.executable, HERE / "floor.py", port, self._certificate, self._key], port
        )

    def replay(self, pods=0, **options):
        """On the load's core. Also returns a kubeconfig for it."""
        port = free_port()
        url, kubeconfig = f"https://127.0.0.1:{port}", self._folder / f"{port}.kubeconfig"
        cluster = {"server": url, "certificate-authority": str(self.ca)}
        clusters = [{"name": "replay", "cluster": cluster}]
        contexts = [{"name": "replay", "context": {"cluster": "replay"}}]
        kubeconfig.write_text(
            json.dumps({"clusters": clusters, "contexts": contexts, "current-context": "replay"})
        )
        command = ["taskset", "-c", LOAD_CORE, sys.executable, "-m", "tests.bench.replay"]
        arguments = [port, self._certificate, self._key, json.dumps({"pods": pods, **options})]
        process = start([*command, *arguments], self._folder / f"{port}.log")
        self._stack.callback(stop, process)
        eventually(lambda: self._session.get(f"{url}/version").ok, 120)
        return Replay(process, url, self._session), kubeconfig

    def controller(self, *arguments):
        port = free_port()
        command = [*PINNED, *PODFIT, *arguments, f"--metrics-port={port}"]
        process = start(command, self._folder / f"{port}.log")
        self._stack.callback(stop, process)
        return Server(process, f"http://127.0.0.1:{port}", self._session)

    def _start(self, command, port, prefix=""):
        process = start([*PINNED, *command], self._folder / f"{port}.log")
        self._stack.callback(stop, process)
        url = f"https://127.0.0.1:{port}{prefix}"
        eventually(lambda: self._session.post(f"{url}/mutate", json={}).status_code)
        return Server(process, url, self._session)
