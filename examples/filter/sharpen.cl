// An unsharp mask in two passes. The pictures have a border of RADIUS pixels, which is only read.
__constant float weights[2 * RADIUS + 1] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

__kernel void blur_rows(__global const float *picture, __global float *rows, int width)
{
    int x = get_global_id(0) + RADIUS, y = get_global_id(1);
    float sum = 0.0f;
    for (int k = -RADIUS; k <= RADIUS; k++)
        sum += weights[k + RADIUS] * picture[y * width + x + k];
    rows[y * width + x] = sum;
}

__kernel void sharpen(__global const float *picture, __global const float *rows, __global float *sharp,
                      float amount, int width)
{
    int x = get_global_id(0) + RADIUS, y = get_global_id(1) + RADIUS;
    float blurred = 0.0f;
    for (int k = -RADIUS; k <= RADIUS; k++)
        blurred += weights[k + RADIUS] * rows[(y + k) * width + x];
    sharp[y * width + x] = (1.0 + amount) * picture[y * width + x] - amount * blurred;
}
