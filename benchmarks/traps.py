"""Whether default runs on misleading tables stop with a question, or give a score that new rows bear out.

`../shared/traps.py` writes the tables. Where a run stops, its first answer is pasted and it runs again.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from measure import FOLDWISE, SHARED
from sklearn import metrics

import foldwise

GIVEN = {"patients_in_time": ["data.time=date", "data.group=patient_id"]}


def campaign(paths, keys, folder):
    words = [
        f"data.path=choice({','.join(map(str, paths))})",
        "data.target=y",
        "tracking=off",
        "explain=false",
    ]
    return subprocess.run(
        [FOLDWISE, "run", *words, *keys, "--json"], cwd=folder, capture_output=True, text=True
    )


def first_answers(message):
    answers = defaultdict(list)
    for table, keys in re.findall(r"^(seed\d+): .*\n  [^:]+: +(.*)", message, re.M):
        answers[table] += shlex.split(keys)
    return answers


def true_scores(name, summary, new):
    model = foldwise.load_model(summary["path"])
    predicted = model.predict(new)
    if summary["metric"] == "mse":
        return metrics.mean_squared_error(new["y"], predicted), np.nan
    probability = model.predict_proba(new)
    auc = metrics.roc_auc_score(new["y"], probability[:, np.char.lower(model.classes_.astype(str)) == "yes"])
    if summary["metric"] == "log_loss":
        return metrics.log_loss(new["y"], probability), auc
    score = metrics.balanced_accuracy_score if name == "oversampled" else metrics.accuracy_score
    return score(new["y"], np.char.lower(predicted.astype(str))), auc


def row_for(name, sources, folder):
    folder.mkdir()
    for seed, source in enumerate(sources):
        (folder / f"seed{seed}.csv").write_bytes(source.read_bytes())
    paths, given = sorted(folder.glob("*.csv")), GIVEN.get(name, [])
    answers = first_answers(campaign(paths, [*given, "--dry-run"], folder).stderr)
    alike, found = defaultdict(list), []
    for path in paths:
        alike[tuple(answers.get(path.stem, ()))].append(path)
    for keys, tables in alike.items():
        done = campaign(tables, [*given, *keys], folder)
        if done.returncode:
            sys.exit(done.stderr)
        for summary in map(json.loads, done.stdout.splitlines()):
            new = pd.read_csv(sources[int(summary["name"].removeprefix("seed"))].with_stem(f"{name}_new"))
            true, auc = true_scores(name, summary, new)
            held = summary["holdout"]
            found.append((held["score"], true, auc, held["low"] <= true <= held["high"]))
    reported, true, auc, _ = np.median(found, axis=0)
    return {
        "table": name,
        "asked": len(answers),
        "answer": " ".join(max(alike, key=lambda keys: len(alike[keys]))),
        "metric": summary["metric"],
        "reported": reported,
        "true": true,
        "true AUC": auc,
        "covered": sum(one[-1] for one in found),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for seed in seeds:
            subprocess.run(
                [sys.executable, SHARED.parent / "traps.py", root / str(seed), str(seed)], check=True
            )
        tables = [
            path.relative_to(root / "0") for path in sorted(root.glob("0/*/*.csv")) if "_new" not in path.name
        ]
        rows = [row_for(t.stem, [root / str(seed) / t for seed in seeds], root / t.stem) for t in tables]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
