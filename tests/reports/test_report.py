"""`ccl report`."""

import json
import shutil
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from ccl.event_log.state import RunState
from ccl.reports.diff import FILE_LINE_LIMIT, read_diff
from ccl.reports.formats import export_report
from tests.reports.records import ODD_NAME, read_events, replace_outcome, write_record

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.urls, self.text = set(), set(), ""
        self.feed(html[html.find("<body") :] if "<body" in html else html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls |= {value for name, value in attributes if name in ("src", "href")}
        self.text += " "

    def handle_data(self, data):
        self.text += data


def test_markdown_is_the_report_of_the_record_and_its_transcript_stays_text(finished):
    assert finished.ccl("report").stdout == (finished.record / "report.md").read_text()

    markdown = finished.ccl("report", finished.record.name[:8], "--transcript").stdout
    page = Page(MarkdownIt().render(markdown))
    assert "Reasoning: Perhaps a product. Model: I will look. <script>" in page.text
    assert "Read: file_path: calc Read gave: a - b" in page.text
    assert page.text.index("round 2, reviewer") < page.text.index("round 3, coder")
    assert not page.tags & {"script", "img", "a"}
    assert "\x1b" not in markdown


def test_json_is_the_summary(finished):
    summary = json.loads(finished.ccl("report", "--format", "JSON", "--transcript").stdout)
    assert (summary["outcome"], summary["iterations"]) == ("verified", 3)
    assert [call["role"] for call in summary["transcript"]] == ["coder", "coder", "reviewer", "coder", "reviewer"]


def test_the_page_answers_first_needs_nothing_else_and_keeps_text_as_text(finished):
    html = finished.ccl("report", "--format", "html", "--transcript").stdout
    page = Page(html)

    order = [
        "Ready to merge",
        "git merge ccl/task",
        "Evidence",
        "Timeline",
        "Cost by round",
        "F1",
        "Diff",
        "Transcript",
    ]
    assert sorted(order, key=page.text.index) == order
    assert f"{ODD_NAME} added" in page.text
    assert "1 a - b 1 a + b" in page.text
    assert (page.tags & {"script", "img", "link"}, page.urls) == (set(), {"#diff"})
    assert "\x1b" not in html


@pytest.mark.parametrize(
    ("outcome", "verdict"),
    [("stuck", "Not ready to merge"), ("tests-changed", "Look before you merge"), ("approved", "switched off")],
)
def test_only_a_verified_run_is_ready_to_merge(finished, outcome, verdict):
    replace_outcome(finished.record, outcome)
    text = Page(export_report(finished.root, finished.record, "html")).text
    assert verdict in text
    assert "Ready to merge" not in text


def test_the_page_warns_of_commits_that_were_not_judged(finished):
    finished.commit()
    assert "The branch has moved on" in export_report(finished.root, finished.record, "html")


@pytest.mark.parametrize("count", [1, 9, -9])
def test_a_crashed_run_from_another_repository_has_a_page_too(finished, count):
    record = write_record(finished.root.parent / "logs/x", read_events(finished.record)[:count])
    text = Page(export_report(finished.home, record, "html", with_transcript=True)).text
    assert "Not ready to merge interrupted" in text


def test_the_diff_withholds_secrets_and_ignored_files_and_leaves_out_what_is_unreadable(finished):
    secret = "token one\ntoken two\ntoken three\n"
    base = finished.commit({".env": secret, "link": "a file\n"}).git("rev-parse", "HEAD")
    finished.write({".claudeignore": "\ufeffprivate/\r\n", ".env": None, "link": None, "moved.txt": f"{secret}token\n"})
    (finished.root / "link").symlink_to("calc")
    files = {
        "Private/x": "token",
        "a.pem": "token",
        "blob": b"\0",
        "long": "x\n" * (FILE_LINE_LIMIT + 1),
        "z": "last\n",
    }
    head = finished.commit(files).git("rev-parse", "HEAD")

    diff = {file.path: file for file in read_diff(finished.root, RunState(base=base, head=head)).files}

    assert {path for path, file in diff.items() if file.omitted} == {"Private/x", "a.pem", "moved.txt", "blob", "long"}
    assert "token" not in str(diff)
    assert [line.text for line in diff["z"].lines] == ["@@ -0,0 +1 @@", "last"]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_browser_prints_the_page(finished):
    finished.write({"report.html": export_report(finished.root, finished.record, "html")})
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    finished.call(CHROMIUM, *flags, "--print-to-pdf=report.pdf", "report.html")
    assert 1 <= (finished.root / "report.pdf").read_bytes().count(b"/Type /Page\n") <= 3


def test_edits_in_progress_are_read_from_the_workspace_without_its_git_config(finished):
    workspace, marker = finished.builder.create_workspace(), finished.home / "filter-ran"
    finished.git("init", "-q", str(workspace))
    for key in ("filter.own.clean", "core.fsmonitor"):
        finished.git("-C", str(workspace), "config", key, f"touch {marker}; cat")
    files = {".gitattributes": "* filter=own\n", ".gitignore": "*.out\n", "calc": "b + a\n", "x.out": "x", ".env": "k"}
    finished.write({workspace / name: text for name, text in files.items()})

    diff = read_diff(finished.root, finished.builder.state, ["calc", "x.out", ".env", "../outside", ".git/config"])

    by_path = {file.path: file for file in diff.files}
    assert by_path["calc"].lines[-1].text == "b + a"
    assert set(by_path) - set(finished.builder.state.files) == {".env"}
    assert (by_path[".env"].lines, marker.exists()) == ([], False)
