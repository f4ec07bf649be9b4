"""Only so many uploads are checked at once."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from threading import Event

from halfweave.app.processes.parsers import Parsers
from halfweave.app.storage.blobs import Blobs
from halfweave.runner.confinement import Confinement
from tests.support import confinable


def test_the_seventeenth_upload_is_refused_and_the_others_are_checked(tmp_path):
    go_on = Event()

    def upload():
        with parsers.borrow() as (folder, _):
            assert go_on.wait(60)
            return folder

    with closing(Parsers(Blobs(tmp_path), confinable(Confinement(2**30, 60)))) as parsers:
        with ThreadPoolExecutor(17) as pool:
            (refused,), others = wait([pool.submit(upload) for _ in range(17)], return_when=FIRST_COMPLETED)
            go_on.set()
        assert refused.exception().status_code == 429
        assert len({future.result() for future in others}) == 16
        assert upload()
