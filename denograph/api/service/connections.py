"""Closes stalled connections. Uvicorn itself times out only between two requests."""

import asyncio
from functools import cache

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from denograph.api.service import limits
from denograph.api.service.settings import read_settings

_CHECKS_PER_TIMEOUT = 10


@cache
def _get_timeout() -> float:
    return read_settings().client_timeout


class TimeoutProtocol(HttpToolsProtocol):
    """Aborts a connection on which the client makes no progress for `client_timeout` seconds.

    Progress is a complete header block, `limits.MIN_BODY_PROGRESS_BYTES` of a body, or reading any
    part of a buffered response. Time in which the client waits for the server does not count.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._open_cycles: list[RequestResponseCycle] = []
        self._unsent_bytes = self._header_bytes = 0
        self._is_in_headers = True
        self._record_progress()
        self._schedule_check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        # Of pipelined requests Uvicorn notifies only the last, while the first is the one running.
        for cycle in self._open_cycles:
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data) if self._is_in_headers else 0
        super().data_received(data)
        if self._header_bytes > limits.MAX_HEADER_BYTES:
            self.send_400_response(f"The headers exceed {limits.MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._open_cycles.append(self.cycle)
        self._is_in_headers, self._header_bytes = False, 0
        self._record_progress()

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._body_bytes += len(body)
        # The rest of a refused body is discarded, and must not keep the connection open.
        if self._body_bytes >= limits.MIN_BODY_PROGRESS_BYTES and self._open_cycles:
            self._record_progress()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_in_headers = True

    def on_response_complete(self) -> None:
        del self._open_cycles[0]
        self._record_progress()
        super().on_response_complete()

    def _record_progress(self) -> None:
        self._progress_time, self._body_bytes = self.loop.time(), 0

    def _schedule_check(self) -> None:
        self._timer = self.loop.call_later(
            _get_timeout() / _CHECKS_PER_TIMEOUT, self._close_if_stalled
        )

    def _is_waiting_for_server(self) -> bool:
        if self._unsent_bytes or not self._open_cycles:
            return False
        return not self._open_cycles[0].more_body or self.flow.read_paused

    def _close_if_stalled(self) -> None:
        previous, self._unsent_bytes = self._unsent_bytes, self.transport.get_write_buffer_size()
        if self._unsent_bytes != previous or self._is_waiting_for_server():
            self._record_progress()
        if self.loop.time() - self._progress_time > _get_timeout():
            self.transport.abort()  # close() would wait for the client to read the buffer
        else:
            self._schedule_check()
