"""Runs the service under Uvicorn, for `denograph serve`."""

import gc
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import uvicorn
from fastapi import FastAPI

from denograph.api.service.app import create_app
from denograph.api.service.connections import TimeoutProtocol
from denograph.api.service.settings import ENV_PREFIX, ServiceSettings, read_settings
from denograph.errors import InputError
from denograph.generators import SituationRecognizer
from denograph.generators.captioning.config import read_captioner_config
from denograph.graph.factory import open_graph
from denograph.retrieval.image_photos import match_image_photos

_GRAPH_VARIABLE = f"{ENV_PREFIX}GRAPH"
# Requests whose clients still wait get this long to finish, and are then cancelled.
_SHUTDOWN_GRACE_SECONDS = 3


def create_standalone_app() -> FastAPI:
    """Create the application in a Uvicorn worker, and tune that worker's interpreter.

    The tuning is process-wide, so `create_app`, which may run in a user's process, does not do it.
    """
    app = create_app(os.environ[_GRAPH_VARIABLE])
    # While a thread parses, the event loop waits this long for the GIL each time that it needs it.
    sys.setswitchinterval(0.001)
    # A full collection would otherwise traverse spaCy's and torch's objects, and stall all threads.
    app.state.service.warmup.add_done_callback(lambda _: gc.freeze())
    gc.set_threshold(20_000)
    return app


def _resolve_listen_address(settings: ServiceSettings) -> tuple[str, int]:
    """Bind once, to choose a port for port 0 and to raise where Uvicorn would log and exit."""
    try:
        address_infos = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        if not settings.token and not all(
            ip_address(address[0]).is_loopback for *_, address in address_infos
        ):
            raise InputError(
                f"to listen on the non-loopback host {settings.host}, set {ENV_PREFIX}TOKEN"
            )
        family, *_, address = min(address_infos, key=lambda info: info[0] != socket.AF_INET)
        with socket.create_server(address, family=family) as listener:
            return str(address[0]), listener.getsockname()[1]
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {settings.host}, port {settings.port}: {cause}. "
            "Choose another with --host or --port"
        ) from error


def _print_urls_when_listening(host: str, port: int, root_path: str) -> None:
    client_host = "localhost" if ip_address(host).is_unspecified else host
    while True:
        with suppress(OSError), socket.create_connection((client_host, port)):
            break
        time.sleep(0.05)
    url_host = f"[{client_host}]" if ":" in client_host else client_host
    url = f"http://{url_host}:{port}{root_path}/"
    print(f"The explorer is at {url}\nThe API's docs are at {url}docs", flush=True)


def _validate_inputs(graph_address: str, settings: ServiceSettings) -> None:
    """Fail before Uvicorn starts, which would restart a failing worker indefinitely."""
    if settings.captioner:
        read_captioner_config(settings.captioner)
    with open_graph(graph_address) as graph:
        if settings.recognizer or settings.space:
            SituationRecognizer(graph, settings.recognizer, space=settings.space)
        if settings.photos:
            photo_count = len(match_image_photos(graph, settings.photos).paths)
            image_count = graph.manifest.images
            print(f"{settings.photos} has photos of {photo_count:,} of the {image_count:,} images.")


def run_server(graph: str, **options: Any) -> None:
    """Serve a graph until the process receives SIGINT or SIGTERM.

    Args:
        graph: The graph's directory or Neo4j address.
        **options: Fields of `ServiceSettings`. They reach the Uvicorn workers as environment
            variables. An option that is None keeps the value of its variable.

    Raises:
        InputError: A setting is invalid, the address cannot be bound, or the host is not a
            loopback address and no token is set.
        DenographError: The graph, the captioner or the recognizer cannot be opened.
    """
    settings = read_settings(**options)
    host, port = _resolve_listen_address(settings)
    _validate_inputs(graph, settings)
    for name, value in options.items():
        if value is not None:
            os.environ[ENV_PREFIX + name.upper()] = str(value)
    os.environ[_GRAPH_VARIABLE] = graph
    threading.Thread(
        target=_print_urls_when_listening, args=(host, port, settings.root_path), daemon=True
    ).start()
    uvicorn.run(
        f"{__name__}:{create_standalone_app.__name__}",
        factory=True,
        host=host,
        port=port,
        workers=settings.workers,
        log_level="info" if settings.access_log else "warning",
        access_log=settings.access_log,
        server_header=False,
        http=TimeoutProtocol,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_SECONDS,
    )
