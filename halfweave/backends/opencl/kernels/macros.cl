/* Hands back what the compiler's macros expand to, a line for each. */
#define HALFWEAVE_QUOTE(...) #__VA_ARGS__
#define HALFWEAVE_EXPAND(name) HALFWEAVE_QUOTE(name)
__constant char text[] = ""
$lines;
__kernel void tell(__global char *out) {
    for (int i = 0; i < sizeof text && i < $most_bytes; i++) out[i] = text[i];
}
