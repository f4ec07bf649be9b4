"""How a driver can fail. Each back end sorts its driver's errors into these, and keeps the driver's words."""


class BackendError(Exception):
    pass


class BuildFailed(BackendError):
    """The compiler refuses a text. The message has the errors from its log."""


class DeviceError(BackendError):
    """A call to the driver has failed. Only after `LaunchFailed` and `OutOfMemory` can the context still be trusted."""


class LaunchFailed(DeviceError):
    """The driver has turned down a launch or one of its arguments, so nothing has run."""

    def __init__(self, message: str, largest_group: int | None = None) -> None:
        super().__init__(message)
        self.largest_group = largest_group  # the kernel's limit in work-items, if the launch's sizes are the cause


class OutOfMemory(DeviceError):
    pass


class ContextCorrupted(DeviceError):
    """A kernel may have written anywhere, so this process must measure nothing more."""
