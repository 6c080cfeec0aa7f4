"""Drives `ccl watch` with Textual's pilot."""

import asyncio
import time

from textual.events import Paste

from ccl.tui.app import WatchApp


class Terminal:
    """The view in an 80x24 terminal."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def activity(self):
        return self.app.query_one("#activity").text

    async def wait_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"timed out:\n{self.screen}"
            await asyncio.sleep(0.1)

    async def expect_screen(self, *texts):
        await self.wait_until(lambda: all(text in self.screen for text in texts))

    async def submit_text(self, text, *expected):
        self.app.post_message(Paste(text))
        await self.pilot.pause()
        await self.pilot.press("enter")
        await self.wait_until(lambda: all(expected_text in self.activity for expected_text in expected))


def run_in_view(project, directory, replay_speed=None):
    """Run the decorated function with the `Terminal` of a view."""

    async def run(script):
        async with WatchApp(project.root, directory, replay_speed).run_test(size=(80, 24)) as pilot:
            await script(Terminal(pilot))

    return lambda script: asyncio.run(run(script))
