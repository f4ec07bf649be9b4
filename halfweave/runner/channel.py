"""TEMPORARY: old names, until their users have moved."""

import json

from .child import channel


class Channel(channel.Channel):
    def _write(self, line: str) -> None:
        fields = json.loads(line)[1]
        self.replies.write(json.dumps(["phase", fields["doing"], fields["seconds_left"]]) + "\n")
