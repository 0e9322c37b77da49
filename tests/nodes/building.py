"""What the guests boot and run: a kernel, a disk, and podfit's image.

Each is kept in .nodes under a digest of its inputs, and built again only when those change.
"""

import hashlib
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import ROOT, find

CACHE = ROOT / ".nodes"
KERNEL, DISK = CACHE / "guest/vmlinuz", CACHE / "guest/disk.img"
IMAGE_FILE = CACHE / "image/podfit.tar"
IMAGE, BUSYBOX = "localhost/podfit:test", "localhost/busybox:1"

_GUEST_FILES = Path(__file__).parent / "guest"
_DEBIAN = "trixie"
_GUEST_PACKAGES = (
    "base-files,linux-image-cloud-amd64,kmod,liblzma5,mount,busybox-static,iptables,socat,"
    "containerd,runc,containernetworking-plugins"
)
# Debian's own Python stands in for the Dockerfile's base image, so no registry is needed.
_BASE, _BASE_FILE = "python:3.13-slim", CACHE / "base/python.tar"
_BASE_PACKAGES = "python3-venv,python-is-python3,ca-certificates"
# With these, pip finds in the build what it finds on this machine.
_PIP_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pip.conf")


def build_all():
    programs = [Path(find(name)) for name in ("kubelet", "kube-proxy")]
    with ThreadPoolExecutor(1) as pool:
        inputs = (_GUEST_PACKAGES, *programs, *sorted(_GUEST_FILES.iterdir()))
        guest = pool.submit(_cached, "guest", _build_guest, *inputs)
        _cached("base", _build_base, _DEBIAN, _BASE_PACKAGES)
        _cached("image", _build_image, CACHE / "base/digest", *_image_sources())
        guest.result()


def _cached(name, build, *inputs):
    digest = hashlib.sha256()
    for each in inputs:
        digest.update(each.read_bytes() if isinstance(each, Path) else each.encode())
    folder = CACHE / name
    stamp = folder / "digest"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        print(f"building {folder.relative_to(ROOT)}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build()
        stamp.write_text(digest.hexdigest())


def _image_sources():
    yield ROOT / "deploy/Dockerfile"
    for line in (ROOT / ".dockerignore").read_text().split():
        if line.startswith("!"):
            top = ROOT / line[1:]
            for path in sorted([top, *top.rglob("*")]):
                if path.is_file() and "__pycache__" not in path.parts:
                    yield path


def _build_base():
    _run(
        "mmdebstrap",
        "--variant=essential",
        f"--include={_BASE_PACKAGES}",
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        _DEBIAN,
        _BASE_FILE,
    )


def _build_image():
    with _buildah() as buildah:
        _commit(buildah, _BASE, _BASE_FILE, "--env=PATH=/usr/local/bin:/usr/bin")
        buildah(
            "build",
            "--isolation=chroot",
            "--pull-never",
            *(f"--volume={file}:{file}:ro" for file in _PIP_FILES if Path(file).exists()),
            f"--file={ROOT}/deploy/Dockerfile",
            f"--tag={IMAGE}",
            ROOT,
        )
        buildah("push", IMAGE, f"docker-archive:{IMAGE_FILE}:{IMAGE}")


def _build_guest():
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, _buildah() as buildah:
        root, box = Path(scratch, "root"), Path(scratch, "box")
        _run("mmdebstrap", "--variant=extract", f"--include={_GUEST_PACKAGES}", _DEBIAN, root)
        (kernel,) = root.glob("boot/vmlinuz-*")
        kernel.rename(KERNEL)
        _run("chroot", root, "/usr/sbin/depmod", kernel.name.removeprefix("vmlinuz-"))
        for name in ("kubelet", "kube-proxy"):
            shutil.copy(find(name), root / "usr/bin")
        for tables in ("iptables", "ip6tables"):
            for suffix in ("", "-save", "-restore"):
                (root / f"usr/sbin/{tables}{suffix}").symlink_to("xtables-nft-multi")
        shutil.copy(_GUEST_FILES / "init", root)
        shutil.copy(_GUEST_FILES / "containerd.toml", root / "etc/containerd/config.toml")

        (box / "bin").mkdir(parents=True)
        shutil.copy(root / "usr/bin/busybox", box / "bin")
        for tree in (root, box):
            _run("chroot", tree, "/bin/busybox", "--install", "-s", "/bin")
        _commit(buildah, BUSYBOX, box, "--env=PATH=/bin", "--cmd=sleep inf")
        buildah("push", BUSYBOX, f"docker-archive:{root}/busybox.tar:{BUSYBOX}")
        _run("mke2fs", "-q", "-t", "ext4", "-d", root, DISK, "8G")


@contextmanager
def _buildah():
    """With a store of its own. It needs no daemon, and runs a build's steps in a plain chroot."""
    with tempfile.TemporaryDirectory(dir=CACHE) as store:
        flags = ["--storage-driver=vfs", f"--root={store}/images", f"--runroot={store}/run"]
        yield lambda *arguments: _run("buildah", *flags, *arguments)


def _commit(buildah, name, files, *settings):
    draft = buildah("from", "scratch").strip()
    buildah("add", draft, files, "/")
    buildah("config", *settings, draft)
    buildah("commit", "--rm", draft, name)


def _run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{done.stdout}{done.stderr}\ntest-nodes: {command[0]} failed; see above")
    return done.stdout
