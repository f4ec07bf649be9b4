// Keeps the stream busy until the host has queued what follows, and has raised `released` to this ticket.
// It gives up by itself, since a launch can make the driver wait for the stream, as when a kernel needs a larger stack.
// Each poll crosses the bus, which takes about a microsecond.
extern "C" __global__ void hold(const volatile unsigned long long *released, unsigned long long ticket)
{
    for (int polls = 0; polls < 50000 && *released < ticket; polls++) {
    }
}
