"""The dashboard's templates and scripts. Those for results are in `halfweave.report`."""
