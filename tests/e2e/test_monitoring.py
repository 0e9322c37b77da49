"""A real Prometheus scrapes podfit, the API server and the scheduler."""

import json

import pytest
import requests

from tests.support.builders import container, node, pod, workload
from tests.support.programs import CHART, eventually, find, free_port, run, start, stop
from webhook.objects.kinds import DECISIVE


@pytest.fixture
def query(site):
    """Starts Prometheus for a replica and the controller, and returns a function that queries it."""

    def scraping(replica):
        secure = {"scheme": "https", "tls_config": {"ca_file": str(site.plane.ca)}}
        jobs = {
            "podfit": (replica.metrics_port, {}),
            "podfit-controller": (site.run_controller().metrics_port, {}),
            "apiserver": (site.plane.port, {**secure, "bearer_token": site.plane.token}),
            "scheduler": (site.plane.scheduler_port, secure),
        }
        configuration = {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}], **more}
                for job, (port, more) in jobs.items()
            ],
        }
        (site.folder / "prometheus.yml").write_text(json.dumps(configuration))
        address = f"127.0.0.1:{free_port()}"
        command = [find("prometheus"), f"--web.listen-address={address}"]
        site.callback(stop, start(command, site.folder / "prometheus.log", cwd=site.folder))
        session = site.enter_context(requests.Session())
        session.trust_env = False

        def ask(expression):
            response = session.get(f"http://{address}/api/v1/query", params={"query": expression})
            return [each for each in response.json()["data"]["result"] if each["value"][1] != "NaN"]

        return ask

    return scraping


def test_every_dashboard_query_returns_data(site, query):
    site.add(node("16Gi"))
    replica = site.serve()
    site.add(pod())
    ask = query(replica)
    panels = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
    expressions = [
        t["expr"].replace("$__rate_interval", "1m") for p in panels for t in p["targets"]
    ]

    with site.steady_load(callers=1):
        site.dry_run(pod(container(request="40Gi")))
        for expression in expressions:
            eventually(lambda expression=expression: ask(expression))

    assert len(expressions) > 15
    # The other three are the Secret and the two webhook configurations.
    assert (
        len(ask('time() - podfit_watch_last_confirmed_timestamp_seconds{job="podfit"} < 60'))
        == len(DECISIVE) + 3
    )
    linted = run("promtool", "check", "metrics", input=replica.get("/metrics").text)
    assert linted.stdout + linted.stderr == ""


def test_the_api_server_has_the_series_that_the_alerts_on_failed_calls_use(site):
    stop(site.serve().process)

    site.dry_run(pod())
    site.dry_run(workload("Deployment", pod()))

    exposed = site.plane.session.get(f"{site.plane.url}/metrics").text
    assert 'fail_open_count{name="workloads.podfit.io"' in exposed
    assert 'rejection_count{error_type="calling_webhook_error",name="mutate.podfit.io"' in exposed
