"""`podfit serve` as a process of its own."""

import json
import sys

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import eventually, free_port, start, stop

PODFIT = (sys.executable, "-m", "webhook")


class Replica:
    def __init__(self, folder, *flags, port=None, host="127.0.0.1", command=PODFIT, **options):
        self.host, self.port, self.metrics_port = host, port or free_port(), free_port()
        self._authority = f"[{host}]" if ":" in host else host
        self.url = f"https://{self._authority}:{self.port}"
        self.log_path = folder / f"podfit-{self.metrics_port}.log"
        flags = [str(flag).replace("{url}", self.url) for flag in flags]
        address = [f"--host={host}", f"--port={self.port}", f"--metrics-port={self.metrics_port}"]
        self.process = start([*command, "serve", *flags, *address], self.log_path, **options)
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

    def ask(self, path, review, ca):
        response = self.session.post(self.url + path, json=review, verify=str(ca), timeout=30)
        assert response.status_code == 200, response.text
        return response.json()["response"]

    def metric(self, name, /, **labels):
        """The sum of the matching samples."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def logged(self, event=None):
        lines = [json.loads(line) for line in self.log_path.read_text().splitlines()]
        return [line for line in lines if event in (None, line["event"])]
