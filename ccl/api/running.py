"""A run in the background: its events, its result, and the way to cancel it."""

import functools
import json
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Self

from ccl.api.results import Result, read_result
from ccl.event_log.log import EventReader

if TYPE_CHECKING:
    from ccl.api.launching import Job

P = ParamSpec("P")

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Event:
    """An event of the run's record. `step` names the step of a plan or a flow that it happened in."""

    type: str
    time: float
    step: str | None
    data: dict[str, Any]


Listener = Callable[[Event], object]


class Running:
    """Iterate over it for the events; `wait()` or `await` it for the result. Leaving its `with` block cancels it."""

    def __init__(self, job: "Job", on_event: Listener | None, progress: bool) -> None:
        self.folder: Path = job.directory
        self._job, self._on_event = job, on_event
        self._reader, self._unread = EventReader(job.directory), deque[bytes]()
        self._reader.read_lines()  # what happened before a resume
        self._result: Future[Result] = Future()
        self._ended = threading.Event()
        threading.Thread(target=self._execute_job, args=(progress,), name="ccl").start()

    @property
    def done(self) -> bool:
        """Whether the run has ended, and its processes with it."""
        return self._ended.is_set()

    def cancel(self) -> None:
        """End the run as Ctrl-C would: its work is kept and it can be resumed. Returns at once."""
        if not self.done:
            self._job.interrupt()

    def wait(self) -> Result:
        """The result. Ctrl-C, or an error in `on_event`, first ends the run and is then raised."""
        with self:
            deque(self, maxlen=0)
        return self._result.result()

    def __await__(self) -> Generator[Any, None, Result]:
        return self._await_result().__await__()

    def __iter__(self) -> Iterator[Event]:
        while True:
            was_done = self.done
            yield from self._read_events()
            if was_done:
                self._result.result()  # raises what kept it from starting
                return
            self._ended.wait(_POLL_SECONDS)

    async def __aiter__(self) -> AsyncIterator[Event]:
        import asyncio

        while True:
            was_done = self.done
            for event in self._read_events():
                yield event
            if was_done:
                self._result.result()
                return
            try:
                await asyncio.sleep(_POLL_SECONDS)
            except asyncio.CancelledError:
                await self.__aexit__()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.cancel()
        self._ended.wait()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        import asyncio

        self.cancel()
        await asyncio.to_thread(self._ended.wait)

    async def _await_result(self) -> Result:
        async with self:
            async for _ in self:
                pass
        return self._result.result()

    def _execute_job(self, progress: bool) -> None:
        try:
            self._job.execute(progress)
            self._result.set_result(read_result(self.folder))
        except BaseException as error:
            self._result.set_exception(error)
        finally:
            self._ended.set()

    def _read_events(self) -> Iterator[Event]:
        self._unread += self._reader.read_lines()
        while self._unread:
            data, step = json.loads(self._unread.popleft()), None
            time = data.pop("time")
            if data["type"] == "step":
                data, step = data["event"], data["name"]
            event = Event(data.pop("type"), data.pop("time", time), step, data)
            if self._on_event:
                self._on_event(event)
            yield event


class Command(Generic[P]):
    """Call it to wait for the result, or call its `start` with the same arguments to get the run itself."""

    def __init__(self, start: Callable[P, Running]) -> None:
        self.start = start
        functools.update_wrapper(self, start)

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> Result:
        return self.start(*arguments, **keywords).wait()
