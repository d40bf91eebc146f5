"""What the writer logs: a result, or a benchmark."""

from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, Run

from foldwise.data.writing import unguarded
from foldwise.report.mlflow import descriptions, records, uploads, views
from foldwise.report.mlflow.records import Record
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.store.notes import Notes
from foldwise.store.results import Result

BENCHMARKS = "foldwise benchmarks"
CAMPAIGN = "foldwise.campaign"
TO_LEADERBOARD = "Open the leaderboard"
_ON_EVERY_RUN = ("mlflow.user", "foldwise.version", "foldwise.metric", "foldwise.seed")


def of(stored: Result) -> "OfResult":
    return OfBenchmark(stored) if stored.summary_json.get("kind") == "benchmark" else OfResult(stored)


def stored_at(out: Out, experiment: str, tags: dict[str, str]) -> Result:
    """The folder that a run was logged from."""
    return Result(
        out.campaign(tags.get(CAMPAIGN, ""))
        if experiment == BENCHMARKS
        else out.result(experiment, tags["foldwise.id"])
    )


class OfResult:
    def __init__(self, stored: Result) -> None:
        self._stored, self.name, self.id = stored, stored.summary.name, stored.summary.id
        self.started, self.planned = records.start_of(stored.provenance), stored.provenance.get("planned")
        self.dataset: Dataset | None = uploads.dataset(stored)

    def records(self, experiment_id: str, said: Notes) -> list[Record]:
        """The parent comes first."""
        provenance, here = self._stored.provenance, [experiment_id]
        links = {TO_LEADERBOARD: views.link(here, views.leaderboard(self.id, self._stored.summary.kind).key)}
        links |= {
            f"Campaign {one}": views.link(here, views.campaign(one).key) for one in list(said.campaigns)[-2:]
        }
        found = [records.parent(self._stored, links), *records.children(self._stored)]
        shared = {key: value for key, value in found[0].tags.items() if key in _ON_EVERY_RUN}
        shared |= {CAMPAIGN: " ".join(said.campaigns)} if said.campaigns else {}
        seconds = provenance.get("fit_seconds", {}) | {"parent": provenance.get("seconds", 0)}
        for record in found:
            record.tags |= shared
            record.milliseconds = round(1000 * seconds.get(record.unit, 0))
        return found

    def views(self, said: Notes, parent: Record) -> list[views.View]:
        found = [views.results(), views.leaderboard(self.id, parent.kind)]
        for campaign, axes in said.campaigns.items():
            keys = (key + end for key in axes for end in ("", ".kind", ".source"))
            named = {"model": "winner.family"}.keys() & axes.keys()
            found.append(
                views.campaign(
                    campaign,
                    [key for key in (*keys, *["winner.family"] * bool(named)) if key in parent.params],
                )
            )
        return found

    def curve(self) -> list[float | None]:
        return records.curve(self._stored)

    def send_files(self, client: MlflowClient, parent: Run, rows: bool) -> None:
        uploads.send(client, self._stored, parent, rows)


class OfBenchmark(OfResult):
    """Its members have runs of their own, under their data sets' names. Here each is a row of scores.csv."""

    def __init__(self, stored: Result) -> None:
        self._stored, self._summary, self.name = stored, stored.summary_json, BENCHMARKS
        self._scores: list[dict[Any, Any]] = stored.table("scores.csv").to_dict("records")
        # A rerun that mends a failure has the same folder, but other figures.
        failed = [at for at, row in enumerate(self._scores) if isinstance(row["error"], str)]
        self.id = digest(stored.folder.name, failed, length=12) if failed else stored.folder.name
        self.started, self.planned, self.dataset = records.start_of(self._summary), None, None

    def records(self, experiment_id: str, said: Notes) -> list[Record]:
        summary, shared = self._summary, {"mlflow.user": records.user(), CAMPAIGN: self._stored.folder.name}
        link = views.link([experiment_id], views.leaderboard(self.id, "benchmark").key)
        parent = Record(
            "parent",
            "benchmark",
            f"{len(summary['methods'])} methods, {len(summary['datasets'])} data sets ({self.id})",
            records.params_of({key: summary[key] for key in ("by", "methods", "datasets", "seeds")}),
            records.metrics_of(
                {
                    "friedman": summary["friedman"],
                    "mean_rank": {row["method"]: row["mean_rank"] for row in summary["ranks"]},
                }
            ),
            shared | {"foldwise.reproduce": summary["command"][:5_000]},
            description=f"[{TO_LEADERBOARD}]({link})  \n{descriptions.as_markdown(summary['verdict'])}",
        )
        return [parent, *(self._member(at, row, shared) for at, row in enumerate(self._scores))]

    @staticmethod
    def _member(at: int, row: dict[Any, Any], shared: dict[str, str]) -> Record:
        text = {key: unguarded(value) for key, value in row.items() if isinstance(value, str)}
        place = {"dataset": text["dataset"], "method": text["method"], "seed": row["seed"]}
        return Record(
            str(at),
            "member",
            f"{text['method'][:24]} on {text['dataset'][:24]}, seed {row['seed']}",
            records.params_of(place),
            records.metrics_of({key: row[key] for key in ("score", "seconds")}),
            shared
            | {f"foldwise.{key}": str(value) for key, value in (place | text).items() if key != "error"},
            failed="error" in text,
            description=descriptions.as_markdown(text.get("error", "")),
            milliseconds=0 if "error" in text else round(1000 * row["seconds"]),
        )

    def views(self, said: Notes, parent: Record) -> list[views.View]:
        return [views.leaderboard(self.id, "benchmark")]

    def curve(self) -> list[float | None]:
        return []

    def send_files(self, client: MlflowClient, parent: Run, rows: bool) -> None:
        uploads.send_benchmark(client, self._stored.folder, parent)
