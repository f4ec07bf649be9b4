"""Workers that speak to a real server, and make their figures up."""

import tempfile
from pathlib import Path

from halfweave.core.variants import Variant
from tests.servers import Holder
from tests.support import Lab

DEVICE = {"name": "pretend", "driver": "0", "platform": "none", "kind": "other", "number": 0}


def measured(x="double", y="double", by="double", **figures):
    """A variant of the small campaign, as a report holds it."""
    speedup = {"value": 1, "low": 1, "high": 1}
    usual = {"status": "ok", "error": 0, "seconds": 1e-3, "speedup": speedup, "buffer_bytes": 8}
    measurement = {"formats": {"x": x, "y": y, "scale.by": by}, **usual, **figures}
    return {"measurement": measurement, "export": {"sources": {"scale.cl": f"// woven with {x}, {y} and {by}"}}}


def id_of(variant):
    return Variant(formats=variant["measurement"]["formats"]).key


class FakeWorker(Holder):
    def __init__(self, server, name="fake", token=None):
        super().__init__(server.address, token or server.worker_token)
        self.presence = {"name": name, "device": DEVICE}
        self.lease, self.known = None, 0

    def claim(self):
        """The id of the campaign that it gets."""
        self.lease, self.known = self.send("POST", "/work/jobs", **self.presence), 0
        return self.lease["campaign"] if self.lease else None

    def report(self, **parts):
        news = self.send("POST", f"/work/jobs/{self.lease['id']}", known=self.known, **parts)
        self.known = news["revision"]
        return news

    def set_up(self, campaign, kernel, **of_summary):
        """Tell the server of its device, as a real one does before it measures."""
        with tempfile.TemporaryDirectory() as name:
            desk = Lab(Path(name), None)
            desk.write("scale.cl", kernel)
            summary = desk.load(desk.write("campaign.toml", campaign)).summary().model_copy(update=of_summary)
        self.report(setup={"summary": summary.model_dump(mode="json", exclude_unset=True), "device": DEVICE})

    def measure(self, *variants):
        self.report()
        assert self.report(wanted=list(map(id_of, variants)))["granted"]
        return self.report(measured=variants)

    def heartbeat(self):
        return self.api.post(f"/work/jobs/{self.lease['id']}/heartbeat").status_code
