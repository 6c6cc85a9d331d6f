"""Sessions with MCP servers, kept open between calls on one background event loop.

It imports `mcp`, which is slow, so it is imported only when a server is first used.
"""

import asyncio
import atexit
import logging
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import cache
from tempfile import TemporaryFile
from threading import Event, Lock, Thread
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CONNECTION_CLOSED, INTERNAL_ERROR, REQUEST_TIMEOUT, CallToolResult, Tool

from plans import outbound
from plans.tools import OutcomeUnknown, ToolError
from plans.tools.watchdog import watching

IDLE_SECONDS = 300
START_SECONDS = 60
MOST_TOOLS = 2_000
_starting = Lock()

# The client logs what servers say, secrets and all. Its failures reach us as exceptions anyway.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)
logging.getLogger("client").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Address:
    """All that makes a session. The server's id keeps namespaces out of each other's."""

    id: int
    name: str
    url: str
    line: str
    #: Headers for a URL, the environment for a command line.
    settings: tuple[tuple[str, str], ...]


def list_tools(address: Address, timeout: float) -> list[Tool]:
    async def every_page(client: Client) -> list[Tool]:
        tools: list[Tool] = []
        cursor = None
        for _ in range(MOST_TOOLS):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) <= MOST_TOOLS and not (cursor := page.next_cursor):
                return tools
            if len(tools) > MOST_TOOLS:
                break
        raise ToolError(f"The MCP server {address.name} lists more than {MOST_TOOLS:,} tools.")

    return _use(address, every_page, timeout, None)


def call_tool(
    address: Address, name: str, args: dict[str, Any], timeout: float, cancelled: Event | None
) -> CallToolResult:
    return _use(address, lambda client: client.call_tool(name, args), timeout, cancelled)


def close_all() -> None:
    async def close() -> None:
        sessions = list(_sessions.values())
        for session in sessions:
            session.task.cancel()
        await asyncio.gather(*(session.task for session in sessions), return_exceptions=True)

    asyncio.run_coroutine_threadsafe(close(), _loop()).result(15)


def _use[T](address: Address, work: Callable[[Client], Awaitable[T]], timeout: float, cancelled: Event | None) -> T:
    sent = False

    async def use() -> T:
        nonlocal sent
        session = await _session(address)
        session.users += 1
        try:
            client = await asyncio.shield(session.ready)
            sent = True
            return await work(client)
        finally:
            session.users -= 1
            session.used_at = asyncio.get_running_loop().time()

    with _starting:
        future = asyncio.run_coroutine_threadsafe(use(), _loop())
    with watching(timeout, cancelled, future.cancel) as watch:
        try:
            return future.result()
        except ToolError:
            raise
        except Exception as error:
            if sent and isinstance(error, MCPError) and error.code not in _NO_ANSWER:
                raise ToolError(f"The MCP server {address.name} refused: {error.message}") from None
            cause = f"it {watch.reason}" if watch.reason else _cause(error)
            failure = OutcomeUnknown if sent else ToolError
            raise failure(f"The MCP server {address.name} did not answer: {cause}.") from None


# The client also makes up an internal error for an HTTP failure, such as a gateway's time-out.
_NO_ANSWER = (CONNECTION_CLOSED, REQUEST_TIMEOUT, INTERNAL_ERROR)


class _Session:
    """One task owns the client from start to end, as its task groups demand."""

    def __init__(self, address: Address) -> None:
        loop = asyncio.get_running_loop()
        self.address, self.users, self.used_at = address, 0, loop.time()
        self.ready: asyncio.Future[Client] = loop.create_future()
        self.ready.add_done_callback(lambda ready: ready.exception())  # Every caller may have given up by then.
        self.task = loop.create_task(self._hold())

    async def _hold(self) -> None:
        cause = "it was closed"
        with TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(START_SECONDS) as starting, AsyncExitStack() as stack:
                    transport = await _transport(self.address, stack, log)
                    client = Client(transport, validate_tool_results=False, cache=None)
                    self.ready.set_result(await stack.enter_async_context(client))
                    starting.reschedule(None)
                    while self.users or asyncio.get_running_loop().time() - self.used_at < IDLE_SECONDS:
                        await asyncio.sleep(IDLE_SECONDS / 10)
                    self.forget()
            except Exception as error:
                log.seek(0)
                cause = f"{_cause(error)}. {' '.join(log.read(100_000).splitlines()[-3:])}".strip(". ")
            finally:
                self.forget()
                if not self.ready.done():
                    self.ready.set_exception(
                        ToolError(f"The MCP server {self.address.name} can't be reached: {cause}.")
                    )

    def forget(self) -> None:
        if _sessions.get(self.address) is self:
            del _sessions[self.address]


#: Touched only on the loop's thread.
_sessions: dict[Address, _Session] = {}


async def _session(address: Address) -> _Session:
    session = _sessions.get(address)
    if session and session.ready.done() and not session.users:
        # A server that died while idle must show now. Found out by a write, it would leave the outcome unknown.
        try:
            await asyncio.wait_for(session.ready.result().list_tools(), 5)
        except Exception:
            session.forget()
            session.task.cancel()
    if address not in _sessions:
        _sessions[address] = _Session(address)
    return _sessions[address]


async def _transport(address: Address, stack: AsyncExitStack, log: Any) -> Any:
    if address.url:
        timeout = httpx2.Timeout(None, connect=outbound.CONNECT_SECONDS)
        http = httpx2.AsyncClient(transport=_Guard(), headers=address.settings, timeout=timeout, trust_env=False)
        # Asked for plainly, so that the guard's count of bytes is the true size.
        http.headers["Accept-Encoding"] = "identity"
        return streamable_http_client(
            address.url, http_client=await stack.enter_async_context(http), max_sse_event_size=outbound.REPLY_BYTES
        )
    program, *args = shlex.split(address.line)
    return stdio_client(StdioServerParameters(command=program, args=args, env=dict(address.settings)), log)


class _Guard(httpx2.AsyncHTTPTransport):
    """`plans.outbound.Guard` for the event loop. The MCP client itself follows no redirect to another host."""

    def __init__(self) -> None:
        super().__init__(verify=outbound.tls())

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        *first, last = await asyncio.to_thread(list, outbound.pinned(request))
        for each in first:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return _limited(await super().handle_async_request(each))
        return _limited(await super().handle_async_request(last))


def _limited(reply: httpx2.Response) -> httpx2.Response:
    inner: Any = reply.stream

    class Limited(httpx2.AsyncByteStream):
        async def __aiter__(self) -> AsyncIterator[bytes]:
            size = 0
            async for chunk in inner:
                if (size := size + len(chunk)) > outbound.REPLY_BYTES:
                    raise httpx2.ReadError(f"its reply is over the limit of {outbound.REPLY_BYTES // 10**6} MB")
                yield chunk

        async def aclose(self) -> None:
            await inner.aclose()

    reply.headers.pop("Content-Encoding", None)
    reply.stream = Limited()
    return reply


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="mcp-client", daemon=True).start()
    atexit.register(close_all)
    return loop
