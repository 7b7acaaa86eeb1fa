"""Writes readings.csv: a simulated pump that is healthy, running dry, or wearing out a bearing."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1500
random = np.random.default_rng(0)
state = random.choice(["healthy", "dry", "bearing"], ROWS, p=[0.7, 0.15, 0.15])
dry, worn, load = state == "dry", state == "bearing", random.uniform(0.5, 1, ROWS)

readings = pd.DataFrame(
    {
        "temperature_c": random.normal(35 + 20 * load + 14 * worn + 8 * dry, 4).round(1),
        "vibration_mm_s": random.lognormal(0.6 + 0.9 * worn + 0.3 * dry, 0.25).round(2),
        "current_a": random.normal(8 * load * (1 - 0.45 * dry) + 0.5 * worn, 0.3).round(2),
        "pressure_kpa": random.normal(420 * load * (1 - 0.6 * dry), 25).round(),
        "state": state,
    }
)
readings.loc[random.random(ROWS) < 0.04, "pressure_kpa"] = np.nan  # The gauge drops out.
readings.to_csv(Path(__file__).with_name("readings.csv"), index=False, float_format="%g")
