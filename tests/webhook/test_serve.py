"""`podfit serve --snapshot` as a process: TLS, signals, descriptors, flags and logs."""

import json
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
import requests

from tests.support import pki
from tests.support.builders import POLICY, container, node, pod, review
from tests.support.programs import eventually
from tests.support.replica import PODFIT, Replica

MEBIBYTE = 2**20


class Files:
    def __init__(self, folder):
        self.folder = folder
        self.cert, self.key, self.ca = pki.write_serving(folder / "tls", names=["127.0.0.1", "::1"])
        self.snapshot = folder / "cluster.json"
        self.snapshot.write_text(json.dumps(node("16Gi")))
        self.flags = [
            f"--snapshot={self.snapshot}",
            f"--tls-cert={self.cert}",
            f"--tls-key={self.key}",
        ]

    def serve(self, *flags, **options):
        return Replica(self.folder, *self.flags, *flags, **options)

    def connect(self, replica, head):
        plain = socket.create_connection((replica.host, replica.port), timeout=20)
        secure = ssl.create_default_context(cafile=self.ca).wrap_socket(
            plain, server_hostname=replica.host
        )
        secure.sendall(f"POST /mutate HTTP/1.1\r\nHost: podfit\r\n{head}\r\n\r\n".encode())
        return secure


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture
def replica(files):
    with files.serve() as replica:
        yield replica.ready()


def status_of(connection):
    with connection:
        return int(connection.recv(1024).split()[1])


def test_it_takes_reviews_up_to_32_mebibytes_and_pods_of_2000_containers(files, replica):
    asked = review(pod(*(container(f"app-{number}") for number in range(2000))), padding="")
    asked["request"]["padding"] = "x" * (32 * MEBIBYTE - len(json.dumps(asked)))

    assert "patch" in replica.ask("/mutate", asked, files.ca)


def test_idle_connections_cannot_use_up_the_descriptors(files):
    few = ("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *PODFIT)
    with files.serve(command=few) as replica, ExitStack() as idle:
        replica.ready()
        for port in (replica.port, replica.metrics_port) * 300:
            idle.enter_context(socket.create_connection((replica.host, port)))
        replica.session.close()

        assert replica.get("/healthz").ok
        assert "patch" in replica.ask("/mutate", review(pod()), files.ca)
        assert replica.metric("podfit_connections_dropped_total") > 200


def test_when_nobody_reads_the_log_it_keeps_answering_counts_the_loss_and_still_exits(files):
    pipe = files.folder / "pipe"
    os.mkfifo(pipe)
    unread = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    piped = ("sh", "-c", f'exec "$@" 2>{pipe}', "sh", *PODFIT)
    too_large = review(pod(container(request="99Gi"), name="x" * 20_000))

    with files.serve("--shutdown-delay=0", command=piped) as replica:
        replica.ready()
        for _ in range(100):
            assert not replica.ask("/validate", too_large, files.ca)["allowed"]
        assert 0 < replica.metric("podfit_log_lines_dropped_total") < 100

        replica.process.terminate()
        assert replica.process.wait(30) == 0
    os.close(unread)


def test_on_sigterm_a_request_that_is_half_sent_is_still_answered(files):
    body = json.dumps(review(pod())).encode()
    with files.serve("--shutdown-delay=0") as replica:
        connection = files.connect(replica.ready(), f"Content-Length: {len(body)}")
        eventually(lambda: replica.metric("podfit_requests_in_flight") == 1)

        replica.process.terminate()
        eventually(lambda: replica.logged("shutting down"))
        connection.sendall(body)

        assert status_of(connection) == 200
        assert replica.process.wait(30) == 0


def test_a_swapped_mount_is_taken_up_and_a_half_written_pair_is_not(files):
    # As the kubelet lays a Secret out: the files are links through a link that it swaps.
    mount = files.folder / "mount"
    mount.mkdir()
    (mount / "..data").symlink_to(files.cert.parent)
    for name in ("tls.crt", "tls.key"):
        (mount / name).symlink_to(f"..data/{name}")
    new_cert, _, new_ca = pki.write_serving(files.folder / "next")

    def handshake(ca):
        return ssl.get_server_certificate((replica.host, replica.port), ca_certs=str(ca))

    with files.serve(f"--tls-cert={mount}/tls.crt", f"--tls-key={mount}/tls.key") as replica:
        replica.ready()
        shutil.copy(new_cert, files.cert)
        (warning,) = eventually(lambda: replica.logged("certificate or registration not updated"))
        assert warning["cause"] == "the TLS key does not belong to the certificate"
        assert handshake(files.ca)

        (mount / "..next").symlink_to(new_cert.parent)
        (mount / "..next").replace(mount / "..data")
        assert eventually(lambda: handshake(new_ca)) == new_cert.read_text()


def test_a_mounted_certificate_that_is_not_valid_now_is_never_served(files):
    def write(days):
        pki.write_serving(files.cert.parent, now=datetime.now(UTC) + timedelta(days))

    def causes():
        return [line["cause"] for line in replica.logged("certificate or registration not updated")]

    write(-30)
    with files.serve() as replica:
        assert "is valid only from" in eventually(causes)[0]
        assert replica.get("/readyz").text == "waiting for a certificate\n"

        write(0)
        good = files.cert.read_text()
        replica.ready()
        write(30)
        eventually(lambda: sum("is valid only from" in cause for cause in causes()) == 2)
        assert ssl.get_server_certificate((replica.host, replica.port)) == good


def test_with_a_client_ca_only_its_certificates_get_in(files):
    cert, key, ca = pki.write_client(files.folder / "client")
    stranger = pki.write_client(files.folder / "stranger")[:2]

    def post(identity):
        with requests.Session() as session:
            session.trust_env, session.cert = False, identity and tuple(map(str, identity))
            return session.post(f"{replica.url}/mutate", json=review(pod()), verify=str(files.ca))

    with files.serve(f"--client-ca={ca}") as replica:
        replica.ready()
        assert post((cert, key)).ok
        for identity in (None, stranger):
            with pytest.raises(requests.ConnectionError):
                post(identity)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_it_speaks_nothing_older_than_tls_1_2(files, replica):
    def handshake(version):
        context = ssl.create_default_context(cafile=files.ca)
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        with (
            socket.create_connection((replica.host, replica.port)) as plain,
            context.wrap_socket(plain, server_hostname=replica.host) as secure,
        ):
            return secure.version()

    assert handshake(ssl.TLSVersion.TLSv1_2) == "TLSv1.2"
    with pytest.raises(OSError, match=r"PROTOCOL_VERSION|EOF|reset"):
        handshake(ssl.TLSVersion.TLSv1_1)


def test_it_serves_over_ipv6(files):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("they need an IPv6 loopback address")

    with files.serve(host="::1") as replica:
        assert "patch" in replica.ready().ask("/mutate", review(pod()), files.ca)


def test_flags_come_from_the_environment_but_a_service_link_is_no_flag(files):
    (files.folder / "policy.yaml").write_text(f"{POLICY}: NODE")
    (files.folder / "tmp").mkdir()
    environment = os.environ | {
        "PODFIT_SNAPSHOT": str(files.snapshot),
        "PODFIT_POLICY": str(files.folder / "policy.yaml"),
        "PODFIT_CERT_LIFETIME": "tcp://10.96.0.1:443",
        "TMPDIR": str(files.folder / "tmp"),
    }

    with Replica(files.folder, env=environment) as replica:
        assert replica.ready().metric("podfit_policy", policy="NODE") == 1
        assert "BEGIN CERTIFICATE" in ssl.get_server_certificate((replica.host, replica.port))
        assert list((files.folder / "tmp").iterdir()) == []


def test_the_log_has_a_line_for_a_rejection_but_not_for_each_request_nor_any_secret(files, replica):
    secret = container("app", "99Gi", env=[{"name": "TOKEN", "value": "hunter2"}])

    replica.ask("/validate", review(pod()), files.ca)
    replica.ask("/validate", review(pod(secret, name="a\nb")), files.ca)
    assert status_of(files.connect(replica, "Bad Header hunter2")) == 400

    eventually(lambda: len(replica.logged()) > 2)
    assert [(line["event"], line.get("name")) for line in replica.logged()][:2] == [
        ("serving", None),
        ("pod rejected", "a\nb"),
    ]
    assert "hunter2" not in replica.log_path.read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tls-key=missing.key"], "missing.key: No such file"),
        (["--tls-key={ca}"], "is not whole, unencrypted PEM"),
        (["--client-ca={snapshot}"], "is not whole, unencrypted PEM"),
        (["--snapshot={ca}"], "holds no Kubernetes objects"),
        (["--cert-lifetime=90"], "give a duration with a unit"),
        (["--url=http://podfit"], "give a URL like https://"),
        (["--metrics-port={busy}"], "cannot listen on 127.0.0.1 port"),
    ],
)
def test_a_bad_flag_stops_it_with_the_cause(files, flags, message):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        flags = [flag.format(busy=busy.getsockname()[1], **vars(files)) for flag in flags]
        command = [*PODFIT, "serve", "--port=0", "--metrics-port=0", *files.flags, *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)

    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
