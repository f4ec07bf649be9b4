"""The driver's functions, under their names and with their parameters in cuda.h."""

import ctypes
import gc
import math
import sys
import threading
import time
import traceback
from ctypes import c_char_p, c_float, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_ushort, c_void_p
from pathlib import Path

from .gpu import SHARED_BYTES, Gpu, Settings
from .modules import Function, Module
from .statuses import Misuse, Poisoned, Refused, Status, require
from .streams import Event, Stream

NAME = b"NVIDIA Stand-in"
Out = Handle = c_void_p
Address = c_uint64

_MOST_THREADS, _STATIC_SHARED, _MOST_DYNAMIC_SHARED = 0, 1, 8  # a function's attributes
_LARGEST_GRID, _LARGEST_BLOCK = (2**31 - 1, 65535, 65535), (1024, 1024, 64)
_MAPPED = 2  # a flag of cuMemHostAlloc
_WORDS = {status: ctypes.create_string_buffer(status.name.lower().replace("_", " ").encode()) for status in Status}

gpu = Gpu(Settings.from_environment())
_lock = threading.RLock()
_functions = {}


def entry_point(*types, needs="context"):
    """It `needs` a current context that is sound, or only "init", or nothing."""

    def register(function):
        def call(*arguments):
            # A real driver is not entered again from inside, as a finalizer would do here.
            with _lock:
                was_collecting = gc.isenabled()
                gc.disable()
                status = _status_of(function, needs, arguments)
                if was_collecting:
                    gc.enable()
                return status

        _functions[function.__name__] = ctypes.CFUNCTYPE(c_int, *types)(call)
        return function

    return register


def _status_of(function, needs, arguments):
    try:
        require(not needs or gpu.is_initialised, Status.NOT_INITIALIZED)
        if needs == "context":
            require(gpu.contexts.stack[-1] == gpu.context, Status.INVALID_CONTEXT)
            require(not gpu.sticky_status, gpu.sticky_status)
        function(*arguments)
        for stream in gpu.streams:
            stream.look_at_holds()
    except Poisoned as fault:
        gpu.sticky_status = fault.status
        return fault.status
    except Refused as refusal:
        return refusal.status
    except Exception as error:  # a misuse, or a flaw of the stand-in or the emulator, which no caller may overlook
        traceback.print_exc(file=sys.stderr)
        gpu.misuses.append(f"{function.__name__}: {error}")
        gpu.sticky_status = Status.UNKNOWN
        return Status.UNKNOWN
    return 0


def _give(out, type_, value):
    type_.from_address(out).value = value


# Devices and contexts


@entry_point(c_int, Out, needs=None)
def cuGetErrorString(status, out):
    require(status in _WORDS)
    _give(out, c_void_p, ctypes.addressof(_WORDS[status]))


@entry_point(c_uint, needs=None)
def cuInit(flags):
    require(flags == 0)
    require(not gpu.settings.init_status, gpu.settings.init_status)
    gpu.is_initialised = True


@entry_point(Out, needs=None)
def cuDriverGetVersion(out):
    _give(out, c_int, gpu.settings.driver_version)


@entry_point(Out, needs="init")
def cuDeviceGetCount(out):
    _give(out, c_int, 1)


@entry_point(Out, c_int, needs="init")
def cuDeviceGet(out, number):
    require(number == 0, Status.INVALID_DEVICE)
    _give(out, c_int, 0)


@entry_point(Out, c_int, c_int, needs="init")
def cuDeviceGetName(out, length, _device):
    require(length > len(NAME))
    ctypes.memmove(out, NAME + b"\0", len(NAME) + 1)


@entry_point(Out, c_int, c_int, needs="init")
def cuDeviceGetAttribute(out, attribute, _device):
    _give(out, c_int, gpu.attributes[attribute])


@entry_point(Out, c_int, needs="init")
def cuDeviceTotalMem(out, _device):
    _give(out, c_size_t, gpu.settings.total_bytes)


@entry_point(Out, c_int, needs="init")
def cuDevicePrimaryCtxRetain(out, _device):
    _give(out, Handle, gpu.context)


@entry_point(Handle, needs="init")
def cuCtxSetCurrent(context):
    require(context in (None, gpu.context), Status.CONTEXT_IS_DESTROYED)
    gpu.contexts.stack[-1] = context


@entry_point(Handle, needs="init")
def cuCtxPushCurrent(context):
    require(context == gpu.context, Status.CONTEXT_IS_DESTROYED)
    gpu.contexts.stack.append(context)


@entry_point(Out, needs="init")
def cuCtxPopCurrent(out):
    require(len(gpu.contexts.stack) > 1, Status.INVALID_CONTEXT)
    _give(out, Handle, gpu.contexts.stack.pop())


@entry_point()
def cuCtxSynchronize():
    for stream in gpu.streams:
        stream.run()


# Streams and events


@entry_point(Out, c_uint)
def cuStreamCreate(out, _flags):
    _give(out, Handle, gpu.add(Stream()))


@entry_point(Handle)
def cuStreamSynchronize(stream):
    gpu.get(stream, Stream).run()


@entry_point(Out, c_uint)
def cuEventCreate(out, flags):
    require(flags == 0)
    _give(out, Handle, gpu.add(Event()))


@entry_point(Handle, Handle)
def cuEventRecord(event, stream):
    gpu.get(stream, Stream).record(gpu.get(event, Event))


@entry_point(Handle)
def cuEventSynchronize(handle):
    event = gpu.get(handle, Event)
    if event.stream:
        event.stream.run(until=event)


@entry_point(Out, Handle, Handle)
def cuEventElapsedTime(out, *handles):
    start, end = (gpu.get(handle, Event) for handle in handles)
    require(start.stream and end.stream, Status.INVALID_HANDLE)
    require(None not in (start.stamp, end.stamp), Status.NOT_READY)
    _give(out, c_float, 1e3 * (end.stamp - start.stamp))


# Memory


@entry_point(Out, c_size_t)
def cuMemAlloc(out, size):
    _give(out, Address, gpu.memory.allocate(size))


@entry_point(Address)
def cuMemFree(address):
    gpu.check_idle("memory")
    gpu.memory.free(address)


@entry_point(Out, c_size_t, c_uint)
def cuMemHostAlloc(out, size, flags):
    require(flags == _MAPPED)
    memory = ctypes.create_string_buffer(b"\xa5" * size, size)
    gpu.host_memory[ctypes.addressof(memory)] = memory
    _give(out, c_void_p, ctypes.addressof(memory))


@entry_point(Out, c_void_p, c_uint)
def cuMemHostGetDevicePointer(out, address, flags):
    require(address in gpu.host_memory and flags == 0)
    _give(out, Address, address)


@entry_point(c_void_p)
def cuMemFreeHost(address):
    gpu.check_idle("the host's memory")
    del gpu.host_memory[address]


def _copy(stream, target, source, size):
    def move():
        ctypes.memmove(target, source, size)

    gpu.get(stream, Stream).add(move)


@entry_point(Address, c_void_p, c_size_t, Handle)
def cuMemcpyHtoDAsync(target, source, size, stream):
    gpu.memory.check_range(target, size)
    _copy(stream, target, source, size)


@entry_point(c_void_p, Address, c_size_t, Handle)
def cuMemcpyDtoHAsync(target, source, size, stream):
    gpu.memory.check_range(source, size)
    _copy(stream, target, source, size)


@entry_point(Address, Address, c_size_t, Handle)
def cuMemcpyDtoDAsync(target, source, size, stream):
    gpu.memory.check_range(target, size)
    gpu.memory.check_range(source, size)
    if abs(target - source) < size:
        raise Misuse("the ranges overlap")
    _copy(stream, target, source, size)


def _fill(address, word, count, stream):
    require(address % ctypes.sizeof(word) == 0)
    size = count * ctypes.sizeof(word)
    gpu.memory.check_range(address, size)

    def fill():
        ctypes.memmove(address, bytes(word) * count, size)

    gpu.get(stream, Stream).add(fill)


@entry_point(Address, c_ubyte, c_size_t, Handle)
def cuMemsetD8Async(address, value, count, stream):
    _fill(address, c_ubyte(value), count, stream)


@entry_point(Address, c_ushort, c_size_t, Handle)
def cuMemsetD16Async(address, value, count, stream):
    _fill(address, c_ushort(value), count, stream)


@entry_point(Address, c_uint, c_size_t, Handle)
def cuMemsetD32Async(address, value, count, stream):
    _fill(address, c_uint(value), count, stream)


# Modules and launches


@entry_point(Out, c_void_p)
def cuModuleLoadData(out, image):
    module = Module(image, gpu.settings.capability)
    gpu.memory.variables.update(module.variables.values())
    _give(out, Handle, gpu.add(module))


@entry_point(Handle)
def cuModuleUnload(handle):
    gpu.check_idle("a module")
    module = gpu.get(handle, Module)
    for gone in (handle, *module.functions.values()):
        del gpu.objects[gone]
    for address, _ in module.variables.values():
        del gpu.memory.variables[address]


@entry_point(Out, Handle, c_char_p)
def cuModuleGetFunction(out, handle, name):
    module = gpu.get(handle, Module)
    if name not in module.functions:
        module.functions[name] = gpu.add(Function(module, name.decode()))
    _give(out, Handle, module.functions[name])


@entry_point(Out, Out, Handle, c_char_p)
def cuModuleGetGlobal(address_out, size_out, handle, name):
    variables = gpu.get(handle, Module).variables
    require(name.decode() in variables, Status.NOT_FOUND)
    address, size = variables[name.decode()]
    _give(address_out, Address, address)
    _give(size_out, c_size_t, size)


@entry_point(Handle, c_size_t, Out, Out)
def cuFuncGetParamInfo(handle, index, offset_out, size_out):
    kernel = gpu.get(handle, Function).kernel
    require(index < len(kernel.parameter_sizes))
    _give(offset_out, c_size_t, kernel.parameter_offsets[index])
    _give(size_out, c_size_t, kernel.parameter_sizes[index])


@entry_point(Out, c_int, Handle)
def cuFuncGetAttribute(out, attribute, handle):
    function = gpu.get(handle, Function)
    values = {
        _MOST_THREADS: function.kernel.most_threads,
        _STATIC_SHARED: function.kernel.static_shared_bytes,
        _MOST_DYNAMIC_SHARED: function.most_dynamic_bytes,
    }
    _give(out, c_int, values[attribute])


@entry_point(Handle, c_int, c_int)
def cuFuncSetAttribute(handle, attribute, value):
    function = gpu.get(handle, Function)
    require(attribute == _MOST_DYNAMIC_SHARED and function.kernel.static_shared_bytes + value <= SHARED_BYTES)
    function.most_dynamic_bytes = value


@entry_point(Handle, *[c_uint] * 7, Handle, ctypes.POINTER(c_void_p), c_void_p)
def cuLaunchKernel(handle, *rest):
    grid, block, (dynamic_bytes, stream_handle, pointers, extra) = rest[:3], rest[3:6], rest[6:]
    function, stream = gpu.get(handle, Function), gpu.get(stream_handle, Stream)
    sizes = function.kernel.parameter_sizes
    require(all(1 <= size <= most for size, most in zip(grid + block, _LARGEST_GRID + _LARGEST_BLOCK, strict=True)))
    require(math.prod(block) <= function.kernel.most_threads and dynamic_bytes <= function.most_dynamic_bytes)
    require((pointers or not sizes) and not extra)
    arguments = [ctypes.string_at(pointers[index], size) for index, size in enumerate(sizes)]
    words = [int.from_bytes(argument, "little") for argument in arguments]

    def run():
        seconds = function.run(grid, block, arguments, dynamic_bytes)
        gpu.memory.check_margins(words)
        return seconds

    if gpu.settings.launch_microseconds:
        time.sleep(gpu.settings.launch_microseconds / 1e6)
    if words and words[0] in gpu.host_memory:  # it waits for the host to write its second argument there
        stream.add_hold(run, lambda: c_uint64.from_address(words[0]).value >= words[1])
    else:
        stream.add(run)


@ctypes.CFUNCTYPE(c_void_p, c_char_p)
def _find(name):
    function = _functions.get(name.decode())
    return ctypes.cast(function, c_void_p).value if function else None


_library = ctypes.CDLL(str(Path(__file__).parent.with_name("libcuda.so.1")))
c_void_p.in_dll(_library, "find_entry_point").value = ctypes.cast(_find, c_void_p).value
