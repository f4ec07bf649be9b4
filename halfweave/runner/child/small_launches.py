"""Name the kernels whose launches leave most of a GPU idle."""

from .execution.pass_record import PassRecord

_LEAST_SHARE = 0.1  # of the pass's time


def small_launch_warnings(record: PassRecord, device_items: int) -> list[str]:
    """`device_items` fill the device."""
    small = [place for place, count in record.launches.items() if record.work_items[place] < count * device_items]
    seconds = record.by_kernel({place: record.seconds[place] for place in small})
    launches = record.by_kernel({place: record.launches[place] for place in small})
    items = record.by_kernel({place: record.work_items[place] for place in small})
    return [
        f"'{kernel}' is launched with {items[kernel] / launches[kernel]:,.0f} work-items, and it takes"
        f" {device_items:,} to fill the device, so its speedups say little about larger sizes"
        for kernel, own in seconds.items()
        if own >= _LEAST_SHARE * record.device_seconds
    ]
