"""Made-up tables that would mislead a cross-validation, and some that only look as if they would."""

import numpy as np
import pandas as pd


class Tables:
    def __init__(self, seed=0, rows=600):
        self.random, self.rows = np.random.default_rng(seed), rows
        self.x = self.noise(rows)
        self.classes = self.drawn(1.5 * self.x["f0"])
        self.amounts = (self.x["f0"] + self.random.normal(size=rows)).round(3)
        self.days = pd.date_range("2020", periods=rows)
        self.walk = self.random.normal(size=rows).cumsum().round(2)

    def noise(self, rows, columns=4):
        return pd.DataFrame(self.random.normal(size=(rows, columns)).round(3)).add_prefix("f")

    def drawn(self, odds):
        return np.where(odds + self.random.logistic(size=len(odds)) > 0, "left", "stayed")

    def shuffled(self, frame):
        return frame.sample(frac=1, random_state=self.random).reset_index(drop=True)

    def visits(self, people, name="who", spelled="P{}".format):
        """Each person has features of their own, and a label that is noise."""
        who = np.arange(self.rows) % people
        frame = self.noise(people).iloc[who].reset_index(drop=True) + self.noise(self.rows) / 5
        labels = self.drawn(np.zeros(people))[who]
        return self.shuffled(frame.round(3).assign(**{name: list(map(spelled, who))}, y=labels))

    def for_leavers(self, values, share=1.0, otherwise=None):
        filled = (self.classes == "left") & (self.random.random(self.rows) < share)
        return self.x.assign(late=pd.Series(values).where(filled, otherwise), y=self.classes)

    def fees(self):
        return self.random.uniform(5, 50, self.rows).round(2)

    def with_gaps_as(self, code):
        return self.x.mask(self.random.random(self.x.shape) < 0.1, code).assign(y=self.amounts)

    def shops(self, count, name="shop"):
        shop = self.random.integers(count, size=self.rows)
        return self.x.assign(
            **{name: shop}, y=self.amounts + 2 * self.random.normal(size=count)[shop].round(2)
        )

    def births(self, effect):
        born = pd.Timestamp("1950") + pd.to_timedelta(self.random.integers(18_000, size=self.rows), "D")
        return self.x.assign(born=born, y=self.amounts + effect(born.year.to_numpy() - 1975))
