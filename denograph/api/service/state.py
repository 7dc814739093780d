"""The state that requests share. Each request uses one snapshot, which a rebuild replaces."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import Annotated, NamedTuple

from cachetools import FIFOCache
from fastapi import Depends, Request
from starlette.types import Receive

from denograph.api.service import limits
from denograph.api.service.cancellation import wait_while_connected
from denograph.api.service.responses import JsonObject
from denograph.api.service.scheduler import Scheduler
from denograph.api.service.settings import ModelSettings, ServiceSettings
from denograph.api.service.workers import ModelWorker, WorkerKind
from denograph.errors import DenographError, GraphReplacedError, ReaderMismatchError
from denograph.generators import SituationRecognizer
from denograph.generators.captioning.config import read_captioner_config
from denograph.graph.graph import Graph, pin_graph
from denograph.retrieval.image_photos import get_photo_mtimes, match_image_photos
from denograph.retrieval.index_store import CAPTIONS, PHOTOS, has_current_index
from denograph.utils.budget import Budget

_RESPONSE_CACHE_BYTES = 16 << 20
_CACHE_ENTRY_OVERHEAD_BYTES = 400
_SLICE_CACHE_SIZE = 8
# A request starts a background refresh of a snapshot that was last checked this long ago.
_REFRESH_INTERVAL_SECONDS = 1
# After this long without a check, the request also waits for the refresh, up to the timeout.
_MAX_STALE_SECONDS = 3
_REFRESH_TIMEOUT_SECONDS = 2
# More threads would only compete with the event loop for the GIL, unless they wait on a network.
_EMBEDDED_THREAD_COUNT = 2
_NETWORK_THREAD_COUNT = 12
_logger = logging.getLogger("denograph")


class CachedResponse(NamedTuple):
    body: bytes
    query_string_size: int


def _estimate_entry_bytes(entry: CachedResponse) -> int:
    return len(entry.body) + entry.query_string_size + _CACHE_ENTRY_OVERHEAD_BYTES


class GraphSnapshot:
    """One version of the graph, or a slice of it, with its photos and caches.

    Args:
        graph: The graph, which is pinned to its current version.
        photo_directory: The directory of the images' photos, or None.

    Attributes:
        graph: The pinned graph or slice.
        content_id: The content id of the whole graph, also in a slice.
        is_embedded: Whether lookups read mapped files, and so never wait for a network.
        photo_mtimes: The result of `get_photo_mtimes` before the photos were matched.
        photo_paths: The photo file of each image that has one, by image id.
        has_photo: A Boolean mask over the image numbers of `graph`.
        response_cache: Responses by path and query string. Only the event loop accesses entries.
    """

    def __init__(self, graph: Graph, photo_directory: Path | None) -> None:
        self.graph = pin_graph(graph)
        self.content_id = graph.manifest.content_id
        self.is_embedded = graph._is_embedded
        self.photo_mtimes = get_photo_mtimes(graph, photo_directory)
        self.photo_paths, self.has_photo = match_image_photos(graph, photo_directory)
        self._get_cached_slice = lru_cache(_SLICE_CACHE_SIZE)(self._build_slice)
        self.reset_response_cache()

    def _build_slice(self, selection_text: str) -> GraphSnapshot:
        snapshot, selection = copy(self), self.graph.select(selection_text)
        snapshot.graph = self.graph.slice(selection)
        snapshot.has_photo = self.has_photo[selection.image_numbers]
        return snapshot

    def get_slice(self, selection_text: str) -> GraphSnapshot:
        """Return the snapshot of the selected images, or this one if the selection is blank."""
        return self._get_cached_slice(selection_text) if selection_text.strip() else self

    def reset_response_cache(self) -> None:
        """Replace the cache. Unlike clearing it, this is safe outside the event loop."""
        self.response_cache: FIFOCache[tuple[str, bytes], CachedResponse] = FIFOCache(
            _RESPONSE_CACHE_BYTES, _estimate_entry_bytes
        )

    def add_photo_flag(self, row: JsonObject) -> JsonObject:
        """Return a copy of `row` with `has_photo` set for the image id in its `image` field."""
        return {**row, "has_photo": row["image"] in self.photo_paths}


class Service:
    """The snapshot, thread pools and model processes of one application.

    Args:
        graph: The graph to serve.
        settings: The validated settings.

    Attributes:
        snapshot: The latest snapshot. `get_snapshot` also checks for a newer one.
        is_reachable: Whether the last refresh could open the graph.
        captioner_config: The trained captioner's configuration, or None.
        has_recognizer: Whether a trained recognizer is configured.
        workers: The model process for each kind of job.
        scheduler: Runs graph queries.
        warmup: Completes once the parser is loaded.
    """

    def __init__(self, graph: Graph, settings: ServiceSettings) -> None:
        self._settings = settings
        self.snapshot = GraphSnapshot(graph, settings.photos)
        self.is_reachable = True
        self.captioner_config = settings.captioner and read_captioner_config(settings.captioner)
        self.has_recognizer = bool(settings.recognizer)
        if settings.recognizer or settings.space:  # report an invalid path at start-up
            SituationRecognizer(graph, settings.recognizer, space=settings.space)
        model_settings = ModelSettings(*(getattr(settings, name) for name in ModelSettings._fields))
        self.workers = {
            kind: ModelWorker(model_settings, self._get_cpu_budget) for kind in WorkerKind
        }
        is_embedded = self.snapshot.is_embedded
        thread_count = _EMBEDDED_THREAD_COUNT if is_embedded else _NETWORK_THREAD_COUNT
        self.scheduler = Scheduler(thread_count, self._get_cpu_budget)
        self._index_check_executor = ThreadPoolExecutor(1)
        self._refresh_executor = ThreadPoolExecutor(1)
        self._refresh_time = monotonic()
        self._refresh_future: Future[None] | None = None
        self.warmup = self.scheduler.long_pool.submit(self._warm_up)

    def _get_cpu_budget(self) -> float:
        scan_seconds = self.snapshot.graph.manifest.captions // limits.CAPTIONS_PER_CPU_SECOND
        return self._settings.cpu_budget or max(limits.MIN_CPU_SECONDS, scan_seconds)

    def _warm_up(self) -> None:
        """Load the completion index and the parser before the first request needs them."""
        graph = self.snapshot.graph
        graph.complete("dogs running")
        try:
            graph.phrase_index.reader.read("A dog is running.")
        except ReaderMismatchError as error:
            _logger.warning(error)

    def _refresh_snapshot(self) -> None:
        """Replace the snapshot if the graph or the photo directory has changed."""
        old_graph, photo_directory = self.snapshot.graph, self._settings.photos
        try:
            graph = old_graph._open_current()
            if (
                graph is not old_graph
                or get_photo_mtimes(graph, photo_directory) != self.snapshot.photo_mtimes
            ):
                has_directory = photo_directory and photo_directory.is_dir()
                self.snapshot = GraphSnapshot(graph, photo_directory if has_directory else None)
            self.is_reachable = True
        except DenographError as error:
            if self.is_reachable:
                _logger.warning(error)
            self.is_reachable = False
            self.snapshot.reset_response_cache()
        finally:
            self._refresh_time = monotonic()

    def _start_refresh(self) -> Future[None]:
        """Return the refresh in progress, or start one."""
        if self._refresh_future is None or self._refresh_future.done():
            self._refresh_future = self._refresh_executor.submit(self._refresh_snapshot)
        return self._refresh_future

    async def get_snapshot(self) -> GraphSnapshot:
        """Return the snapshot. It refreshes in the background under load, and first when idle."""
        if (age := monotonic() - self._refresh_time) > _REFRESH_INTERVAL_SECONDS:
            refresh = self._start_refresh()
            if age > _MAX_STALE_SECONDS:
                await asyncio.wait([asyncio.wrap_future(refresh)], timeout=_REFRESH_TIMEOUT_SECONDS)
        return self.snapshot

    async def run_on_snapshot[Result](
        self, work: Callable[[GraphSnapshot], Awaitable[Result]]
    ) -> Result:
        """Await `work` on one snapshot, and retry it once if the graph is replaced meanwhile."""
        snapshot = await self.get_snapshot()
        try:
            return await work(snapshot)
        except GraphReplacedError:
            if self.snapshot is snapshot:
                refresh = self._refresh_executor.submit(self._refresh_snapshot)
                await asyncio.shield(asyncio.wrap_future(refresh))
            return await work(self.snapshot)

    async def list_current_indexes(self, graph: Graph, receive: Receive) -> list[str]:
        """Return the kinds of search index that are valid for `graph`.

        The first check of an index may read every caption, so it runs off the event loop. It has
        a single thread, so that concurrent requests reuse the first one's cached result.
        """
        future = self._index_check_executor.submit(
            lambda: [kind for kind in (CAPTIONS, PHOTOS) if has_current_index(graph, kind)]
        )
        return await wait_while_connected(future, Budget(), receive)

    def close(self) -> None:
        """Cancel all queued and running work, and terminate the model processes."""
        self.scheduler.cancel_all()
        for worker in self.workers.values():
            worker.stop()


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDependency = Annotated[Service, Depends(_get_service)]
