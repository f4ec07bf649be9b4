"""What a made-up profile lets the model of time expect."""

import numpy as np

from halfweave.search.axes import all_axes
from halfweave.search.grid import Grid
from halfweave.search.models.features import Features, GridDataflow
from halfweave.search.models.prior import Prior
from halfweave.source.flows.dataflow import Dataflow, Operand, Operations
from tests.report.made_up import DEVICE, PROFILE, results, variant


def test_the_model_of_time_starts_from_the_profile():
    space = results().summary.space
    grid = Grid(space, all_axes(space, DEVICE.model_copy(update={"native_half": True})))
    on_x = Operations(result=Operand(sites=["x"], computed=True), weight=1)
    dataflow = GridDataflow(grid, Dataflow(operations=[on_x]))

    def expected(work, *variants):
        original = variant("double double double", 0, 1, 1, work=work, buffer_bytes=2**30)
        prior = Prior(dataflow, PROFILE, original, original.work)
        features = Features(dataflow, np.array(list(map(grid.row, variants))))
        return np.exp(prior.log_speedups(features)).round(2).tolist()

    in_float, stored = variant("float double double"), variant("half double double")
    streaming = {"bytes": 4 * 10**8, "operations": {"double": 10}, "bytes_of_sites": {"x": 4 * 10**8}}
    assert expected(streaming, in_float, stored) == [2, 4]
    computing = {"bytes": 8, "operations": {"double": 10**9}}
    assert expected(computing, in_float, stored, variant("half double double", arithmetic="half")) == [4, 4, 0.08]
