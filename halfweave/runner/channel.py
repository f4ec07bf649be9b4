"""TEMPORARY: old names, until their users have moved."""

import json
from typing import Any

from .child import channel


class Channel(channel.Channel):
    def send(self, message: Any) -> None:
        self.replies.write(json.dumps(["phase", message.doing, message.seconds_left]) + "\n")
