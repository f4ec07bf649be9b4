"""A campaign as large as wanted, with figures that are made up."""

import random
from itertools import islice
from pathlib import Path

from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval
from halfweave.measure.work import MODEL, Energy, Work
from halfweave.results.measurement import Measurement, Worst
from halfweave.results.requests import Measured
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL

CAMPAIGN = SMALL_CAMPAIGN.replace('"double", "half"', '"double", "float", "half"') + "reuse = false"
_STEPS = "".join(f"    double v{step} = v{step - 1} * by + x[i];\n" for step in range(1, 8))
KERNEL = SMALL_KERNEL.replace("y[i] = by * x[i];", f"double v0 = x[i];\n{_STEPS}    y[i] = v7;")  # 3^11 variants


class Simulation:
    def __init__(self, folder: Path) -> None:
        self.files = {"campaign.toml": folder / "campaign.toml", "scale.cl": folder / "scale.cl"}
        for path, text in zip(self.files.values(), (CAMPAIGN, KERNEL), strict=True):
            path.write_text(text)
        with Runner() as runner:
            self.setup = runner.load(Target.at(self.files["campaign.toml"]), None)
            self.setup = self.setup.model_copy(update={"device": runner.profile(complete=True)})
            self.export = runner.export(self.setup.summary.space.variant(["*=half"]))
        self.random = random.Random(0)

    def variants(self, count: int) -> list[Variant]:
        """The first of the space's variants, of which the original is the very first."""
        return list(islice(self.setup.summary.space.variants(), count))

    def measured(self, variant: Variant) -> Measured:
        """Made-up figures, in a record as large as a real one, with a real woven kernel."""
        gain = self.random.uniform(0.5, 3)
        error = 10 ** self.random.uniform(-9, -2)
        measurement = Measurement(
            **variant.model_dump(),
            status="ok",
            error=error,
            outputs={"y": {"nrmse": error}},
            worst=Worst(output="y", index=(7,), got=gain, reference=gain + error),
            cost=0.05,
            seconds=1e-3 / gain,
            original_seconds=1e-3,
            speedup=Interval(value=gain, low=0.97 * gain, high=1.03 * gain),
            pairs=6,
            samples=tuple(round(1e-3 / gain * self.random.uniform(0.97, 1.03), 9) for _ in range(6)),
            original_samples=tuple(round(1e-3 * self.random.uniform(0.97, 1.03), 9) for _ in range(6)),
            buffer_bytes=2**20,
            energy=Energy(joules=None, ratio=self.random.uniform(0.8, 1.2) / gain, source=MODEL),
            work=Work(bytes=2**20, operations={"double": 2**20}),
        )
        return Measured(measurement=measurement, export=self.export)
