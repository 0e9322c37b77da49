"""`podfit serve`, or the controller, as a process of its own."""

import json
import sys

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import eventually, free_port, start, stop

PODFIT = (sys.executable, "-m", "webhook")


class Process:
    def __init__(self, folder, *command, host="127.0.0.1", **options):
        self.host, self.metrics_port = host, free_port()
        self._authority = f"[{host}]" if ":" in host else host
        self.log_path = folder / f"podfit-{self.metrics_port}.log"
        address = [f"--host={host}", f"--metrics-port={self.metrics_port}"]
        self.process = start([*command, *address], self.log_path, **options)
        self.session = requests.Session()
        self.session.trust_env = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        stop(self.process)
        self.session.close()

    def get(self, path):
        return self.session.get(f"http://{self._authority}:{self.metrics_port}{path}", timeout=10)

    def ready(self):
        eventually(lambda: self.process.poll() is not None or self.get("/readyz").ok, 60)
        assert self.process.poll() is None, self.log_path.read_text()
        return self

    def families(self):
        return list(text_string_to_metric_families(self.get("/metrics").text))

    def metric(self, name, /, **labels):
        """The sum of the matching samples."""
        return sum(
            sample.value
            for family in self.families()
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def logged(self, event=None):
        lines = [json.loads(line) for line in self.log_path.read_text().splitlines()]
        return [line for line in lines if event in (None, line["event"])]


class Replica(Process):
    def __init__(self, folder, *flags, port=None, host="127.0.0.1", command=PODFIT, **options):
        self.port = port or free_port()
        self.url = f"https://[{host}]:{self.port}" if ":" in host else f"https://{host}:{self.port}"
        flags = [str(flag).replace("{url}", self.url) for flag in flags]
        serve = [*command, "serve", *flags, f"--port={self.port}"]
        super().__init__(folder, *serve, host=host, **options)

    def ask(self, path, review, ca):
        response = self.session.post(self.url + path, json=review, verify=str(ca), timeout=30)
        assert response.status_code == 200, response.text
        return response.json()["response"]
