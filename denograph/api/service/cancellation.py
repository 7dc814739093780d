"""Cancels work in a thread or a model process when its request ends."""

import asyncio
from concurrent.futures import Future
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import Receive

from denograph.api.service.errors import RETRY_HEADERS
from denograph.utils.budget import Budget, WorkCancelledError


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def wait_while_connected[Result](
    future: Future[Result], budget: Budget, receive: Receive
) -> Result:
    """Wait for queued or running work, and cancel it on a client disconnect or a shutdown.

    Args:
        future: The submitted work.
        budget: The budget that the work polls.
        receive: The request's ASGI channel. The route must have finished reading the body.

    Returns:
        The result of `future`.

    Raises:
        HTTPException: 400 if the client disconnected, and 503 if the server is stopping.
    """
    result = asyncio.wrap_future(future)
    disconnect = asyncio.ensure_future(_wait_for_disconnect(receive))
    futures: list[asyncio.Future[Any]] = [result, disconnect]
    try:
        await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        if result.done():
            return result.result()
        disconnect.result()
        raise HTTPException(400, "the client disconnected")
    except asyncio.CancelledError, WorkCancelledError:
        raise HTTPException(503, "the server is stopping", RETRY_HEADERS) from None
    finally:
        disconnect.cancel()
        if result.cancel():
            future.cancel()
            budget.cancel()
