"""Which cluster and which user the kubeconfig names, by kubectl's rules.

The files are read once. So a command keeps its cluster even if someone switches context meanwhile.
"""

import os
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml
from msgspec import Struct, field

from policies.text import quote
from webhook.errors import ApiError, InputError
from webhook.files.documents import Document, parse
from webhook.files.objects import decode
from webhook.files.rewrite import to_yaml
from webhook.files.text import read_text

_MAX_MEBIBYTES = 16
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _Kebab(Struct, rename="kebab", omit_defaults=True):
    pass


class Variable(Struct):
    name: str
    value: str = ""


class Plugin(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    interactive_mode: str = "IfAvailable"
    provide_cluster_info: bool = False


class Provider(Struct):
    name: str = ""
    config: dict[str, str] = {}


class User(_Kebab):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Plugin | None = None
    auth_provider: Provider | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class Server(_Kebab):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    config: Any = None  # what the cluster's extensions hold for a credential plugin


class Context(Struct):
    server: Server
    user: User
    namespace: str


class _Names(Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(Struct):
    name: str = ""


class _Extended(Struct):
    extensions: list[_Named] = []


class _File(_Kebab):
    current_context: str = ""
    contexts: list[_Named] = []
    clusters: list[_Named] = []
    users: list[_Named] = []


def refuse(cause: str) -> NoReturn:
    raise ApiError(0, f"cannot use the kubeconfig: {cause}") from None


def read_context(kubeconfig: str | None, name: str | None) -> Context | None:
    """None in a pod that has no kubeconfig, where its service account is meant."""
    given = kubeconfig or os.environ.get("KUBECONFIG")
    wanted = given or "~/.kube/config"
    paths = [Path(each).expanduser().absolute() for each in wanted.split(os.pathsep) if each]
    try:
        files = [
            (document, decode(document, _File))
            for path in paths
            if path.exists()
            for document in parse(read_text(str(path), _MAX_MEBIBYTES), str(path))
        ]
        if files:
            return _context(files, name)
    except (InputError, OSError) as error:
        refuse(str(error))
    if given or name or "KUBERNETES_SERVICE_HOST" not in os.environ:
        refuse(f"{wanted} is missing or empty")
    return None


def _context(files: list[tuple[Document, _File]], name: str | None) -> Context:
    """Of several files, the first to define something wins."""

    def find(noun: str, name: str) -> Document:
        for document, file in files:
            for position, each in enumerate(getattr(file, f"{noun}s")):
                if each.name == name:
                    entry = document.child(f"{noun}s", position)
                    entry.data.setdefault(noun, {})
                    return entry.child(noun)
        refuse(f"it has no {noun} {quote(name)}")

    name = name or next((file.current_context for _, file in files if file.current_context), None)
    if not name:
        refuse("it has no current-context; give --context")
    names = decode(find("context", name), _Names)
    user = _user(find("user", names.user)) if names.user else User()
    return Context(_server(find("cluster", names.cluster)), user, names.namespace or "default")


def _server(entry: Document) -> Server:
    server = decode(entry, Server)
    server.server = server.server.strip()
    if "://" not in server.server:
        server.server = f"https://{server.server}"
    server.certificate_authority = _beside(entry, server.certificate_authority)
    for position, each in enumerate(decode(entry, _Extended).extensions):
        if each.name == _PLUGIN_EXTENSION:
            # podfit's own reader keeps each scalar as text, but a plugin expects real types.
            typed = yaml.safe_load(to_yaml([entry.child("extensions", position).node]))
            server.config = msgspec.to_builtins(typed.get("extension"))
    return server


def _user(entry: Document) -> User:
    user = decode(entry, User)
    user.token_file = _beside(entry, user.token_file)
    user.client_certificate = _beside(entry, user.client_certificate)
    user.client_key = _beside(entry, user.client_key)
    if user.exec and os.sep in user.exec.command:  # a bare name is looked up on PATH
        user.exec.command = _beside(entry, user.exec.command)
    return user


def _beside(entry: Document, path: str) -> str:
    """A relative path starts at the file that states it."""
    return path and str(Path(entry.source).parent / path)
