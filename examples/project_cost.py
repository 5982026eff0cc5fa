"""From a table of cost items to a report: percentiles, shortfall, a tornado and exported tables.

It needs the extras `plot` and `pandas`, and writes into the current folder.
"""

import matplotlib.pyplot as plt
import pandas as pd

from alea_py import Bernoulli, Random, Triangular, correlate, joint, sensitivity

rng = Random(2027)
# Made-up figures, in thousands.
items = pd.DataFrame(
    [
        ("design", "labour", 80, 100, 150),
        ("groundwork", "labour", 150, 200, 380),
        ("assembly", "labour", 250, 300, 450),
        ("testing", "labour", 40, 60, 130),
        ("steel", "materials", 380, 450, 700),
        ("concrete", "materials", 200, 240, 330),
        ("cabling", "materials", 70, 90, 140),
        ("permits", "fees", 20, 30, 70),
    ],
    columns=["item", "kind", "low", "likely", "high"],
).set_index("item")

# Items of one kind tend to run over together.
kinds = {
    kind: correlate(Triangular(rows.low, rows.likely, rows.high), 0.5).sum()
    for kind, rows in items.groupby("kind")
}
flood = Bernoulli(0.05) * Triangular(100, 200, 600)
total = sum(kinds.values()) + flood

report = joint(**kinds, flood=flood, total=total).summary(rng, quantiles=[0.5, 0.8, 0.9])
print(report)
print("Contingency at P80:", total.quantile(0.8, rng) - items.likely.sum())
print("Mean cost in the worst 5% of cases:", total.expected_shortfall(0.95, rng))

drivers = sensitivity(total, kinds | {"flood": flood}, rng)
print(drivers)

report.to_frame().to_csv("costs.csv")
drivers.to_frame().to_csv("drivers.csv")
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3), layout="constrained")
total.plot(ax=left, rng=rng).set_xlabel("total cost")
drivers.plot(ax=right)
figure.savefig("costs.png")
