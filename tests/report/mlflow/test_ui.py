"""`foldwise ui` in a browser. The saved view is internal to MLflow's UI, so only this shows that it works."""

import shutil
import subprocess

import psutil
import pytest
from browser import page
from commands import run, table, words
from playwright.sync_api import expect
from processes import started, wait_until

pytestmark = pytest.mark.slow

PATIENCE_MS = 60_000
NOTE = "=1 <b>x</b> **y** _z_ [a](b) `c` ~~d~~"


def test_the_ui_opens_on_the_leaderboard_of_a_moved_folder(tmp_path):
    with page() as browser:
        (summary,) = run(
            tmp_path / "out", "data=wine", "model=knn", "model.n_neighbors=1,15,60", f"note={NOTE}"
        )
        board = table(summary, "leaderboard.csv")
        moved = shutil.move(tmp_path / "out", tmp_path / "moved here")
        with started(words("ui", "--out", moved), stdout=subprocess.PIPE) as ui:
            link, requested = ui.stdout.readline().strip(), []
            assert link.startswith("http://127.0.0.1:")
            browser.set_viewport_size({"width": 1900, "height": 1000})
            browser.set_default_timeout(PATIENCE_MS)
            expect.set_options(timeout=PATIENCE_MS)
            browser.on("request", lambda request: requested.append(request.url))
            browser.goto(link)

            names = ["baseline" if p == "{}" else f"knn n_neighbors={p[16:-1]}" for p in board["params"]]
            for at, (name, mean) in enumerate(zip(names, board["cv_mean"], strict=True)):
                row = browser.locator(f".ag-row[row-index='{at}']")
                expect(row.get_by_role("link", name=name, exact=True)).to_be_visible()
                expect(row.get_by_text(str(mean)[:8])).to_be_visible()
            expect(browser.get_by_role("columnheader", name="foldwise.winner").first).to_be_visible()
            expect(browser.locator(".ag-row[row-index='0']").get_by_text("true", exact=True)).to_be_visible()

            browser.get_by_role("link", name=names[0], exact=True).click()
            browser.get_by_role("tab", name="Model metrics").click()
            expect(browser.get_by_role("heading", name="fold_score")).to_be_visible()
            expect(browser.locator(".scatterlayer .js-line").first).to_be_attached()

            browser.get_by_role("tab", name="Overview").click()
            browser.get_by_role("link", name=summary["id"]).first.click()
            expect(browser.get_by_text(summary["verdict"][:50])).to_be_visible()
            expect(browser.get_by_role("link", name="Open the leaderboard")).to_be_in_viewport()
            expect(browser.locator("p").get_by_text(NOTE, exact=True)).to_be_attached()
            expect(browser.get_by_role("link", name=f"wine knn {summary['id']}").first).to_be_visible()
            browser.get_by_role("tab", name="Artifacts").click()
            browser.get_by_text("report.html").first.click()
            expect(browser.frame_locator("iframe").get_by_text(summary["verdict"][:50]).first).to_be_visible()
            browser.goto(f"{link.partition('#')[0]}#/experiments/1")
            browser.get_by_role("button", name="Views").click()
            browser.get_by_text("Results", exact=True).click()
            expect(browser.get_by_role("columnheader", name="holdout_score").first).to_be_visible()
            assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in requested)

            servers = psutil.Process(ui.pid).children(recursive=True)
            listening = {
                c.laddr.ip for server in servers for c in server.net_connections() if c.status == "LISTEN"
            }
            assert listening == {"127.0.0.1"}
            ui.kill()
            wait_until(
                lambda: (
                    not psutil.wait_procs(servers, timeout=1)[1]
                    or all(s.status() == "zombie" for s in servers if s.is_running())
                ),
                30,
            )
