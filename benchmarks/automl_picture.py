"""Draws the picture for docs/performance.md from a record of automl.py."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from automl import by_system, geometric_mean
from matplotlib.figure import Figure


def draw(record, path):
    errors = by_system(record, "error")
    ratios = (errors["foldwise"] / errors["autogluon"]).dropna().groupby("table").agg(geometric_mean)
    ratios = ratios.sort_values(ascending=False)
    ratios = pd.concat([pd.Series({"geometric mean": geometric_mean(ratios)}), ratios])
    change = 100 * (ratios - 1)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    colours = ["#222222", *np.where(change.iloc[1:] < 0, "#0072b2", "#d55e00")]
    axes.bar_label(axes.barh(change.index, change, color=colours), fmt="{:+.1f}%", padding=3)
    axes.axvline(0, color="#222222", linewidth=0.8)
    axes.margins(x=0.15)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    axes.set_title("Test error against AutoGluon's, in 60 seconds on two cores", loc="left")
    axes.set_xlabel("Change in error (%): left of the line, foldwise is better")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    draw(json.loads(arguments.record.read_text()), arguments.picture)
