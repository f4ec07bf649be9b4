// Diffusion that keeps edges, with the noise estimated anew in each iteration.
__kernel void brighten(__global float *image, float gain)
{
    size_t i = get_global_id(0);
    float level = image[i] * gain;
    image[i] = exp(level);
}

__kernel void row_sums(__global const float *image, __global float *sums, __global float *squares, int width)
{
    int row = get_global_id(0);
    float sum = 0.0f, square = 0.0f;
    for (int column = 0; column < width; column++) {
        float value = image[row * width + column];
        sum += value;
        square += value * value;
    }
    sums[row] = sum;
    squares[row] = square;
}

__kernel void noise(__global const float *sums, __global const float *squares, __global float *level, int rows, float count)
{
    float total = 0.0f, total_square = 0.0f;
    for (int row = 0; row < rows; row++) {
        total += sums[row];
        total_square += squares[row];
    }
    float mean = total / count;
    level[0] = (total_square / count - mean * mean) / (mean * mean);
}

__kernel void conductance(__global const float *image, __global const float *level, __global float *to_east,
                          __global float *to_south, __global float *openness, int width)
{
    int at = (get_global_id(1) + 1) * width + get_global_id(0) + 1;
    float centre = image[at];
    float east = image[at + 1] - centre, south = image[at + width] - centre;
    float steepness = (east * east + south * south) / (centre * centre);
    to_east[at] = east;
    to_south[at] = south;
    openness[at] = 1.0f / (1.0f + steepness / level[0]);
}

__kernel void diffuse(__global float *image, __global const float *to_east, __global const float *to_south,
                      __global const float *openness, float rate, int width)
{
    int at = (get_global_id(1) + 1) * width + get_global_id(0) + 1;
    float inflow = openness[at] * (to_east[at] + to_south[at]);
    float outflow = openness[at - 1] * to_east[at - 1] + openness[at - width] * to_south[at - width];
    image[at] += rate * (inflow - outflow);
}

__kernel void darken(__global const float *image, __global float *result, float scale)
{
    size_t i = get_global_id(0);
    result[i] = log(image[i]) * scale;
}
