/* Everything below is the same for every product. All stages are one kernel, at the end. */

enum { DOUBLE, FLOAT, HALF, BFLOAT16 };

/* In `status`. Suspects are rows, then columns. */
enum { AGAIN, FAULTS, REPLACED, CROWDED, SUSPECTS, LINES = SUSPECTS + 2, STATUS_INTS = LINES + 2 * MOST_SUSPECTS };

/* In `work`. Each is `length` sums, then `length` sums of squares; ROWS and COLUMNS are residuals, then thresholds. */
enum { ROWS, COLUMNS, NOTES, SIGNS, OF_B, OF_A, WANTED_ROWS, WANTED_COLUMNS, C_ROWS, C_COLUMNS, OLD_ROWS, OLD_COLUMNS, PARTS };
#define NONE (-1)

#define INLINE static inline __attribute__((always_inline))
#define EACH(job, count) for (size_t job = get_global_id(0); job < (count); job += get_global_size(0))
#define CEIL(a, b) (((a) + (b) - 1) / (b))

typedef struct {
    __global const void *a, *b;
    __global void *c, *old;
    __global real *work;
    volatile __global int *status;
    size_t m, n, k, length;
    real alpha, beta;
} Product;

INLINE __global real *vector(const Product *p, int which) { return p->work + 2 * p->length * which; }

INLINE real load(int format, __global const void *x, size_t at)
{
    if (format == HALF) return vload_half(at, (__global const half *)x);
    if (format == BFLOAT16) return as_float((uint)((__global const ushort *)x)[at] << 16);
    return format == FLOAT ? ((__global const float *)x)[at] : ((__global const real *)x)[at];
}

/* Under PoCL, vload8 and vstore8 take three times as long as these. */
typedef real8 __attribute__((aligned(sizeof(real)))) real8_at;
typedef float8 __attribute__((aligned(4))) float8_at;
typedef ushort8 __attribute__((aligned(2))) ushort8_at;
#define EIGHT(pointer) (*(__global real8_at *)(pointer))

/* Zeros beyond the `left` that a row still has. */
INLINE real8 load8(int format, __global const void *x, size_t at, size_t left)
{
    if (left < 8) {
        real some[8];
        for (size_t i = 0; i < 8; i++) some[i] = i < left ? load(format, x, at + i) : 0;
        return vload8(0, some);
    }
    if (format == DOUBLE) return EIGHT((__global real *)x + at);
    if (format == FLOAT) return convert_real8(*(__global const float8_at *)((__global const float *)x + at));
    ushort8 bits = *(__global const ushort8_at *)((__global const ushort *)x + at);
    return convert_real8(format == HALF ? vload_half8(0, (const half *)&bits) : as_float8(convert_uint8(bits) << 16));
}

INLINE void store(int format, __global void *x, size_t at, real value)
{
    uint bits = as_uint((float)value);
    if (format == HALF) vstore_half_rte(value, at, (__global half *)x);
    else if (format == BFLOAT16) ((__global ushort *)x)[at] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    else if (format == FLOAT) ((__global float *)x)[at] = value;
    else ((__global real *)x)[at] = value;
}

INLINE void copy(__global const void *from, __global void *to, size_t count)
{
    EACH(piece, CEIL(count, SPAN))
        for (size_t at = piece * SPAN; at < min(count, (piece + 1) * SPAN); at++)
            ((__global C_BITS *)to)[at] = ((__global const C_BITS *)from)[at];
}

INLINE real total(real8 x) { real4 four = x.lo + x.hi; return (four.x + four.y) + (four.z + four.w); }

/* One pass over a matrix as it lies in memory, in tiles. It sums each row with the weights `along`, and each column
   with the weights `across`. An odd stage leaves each tile's sums, and the even one after it adds those up. */
INLINE void sum_stored(const Product *p, int stage, int format, __global const void *x, size_t rows, size_t columns,
                       int along, int into_rows, int across, int into_columns)
{
    size_t length = p->length, bands = CEIL(rows, BAND), spans = CEIL(columns, SPAN);
    __global real *of_rows = vector(p, PARTS), *of_columns = vector(p, PARTS + CEIL(length, SPAN));
    if (stage % 2 == 0) {
        EACH(job, length / 4) {
            real8 row = 0, column = 0;
            if (along != NONE && job * 8 % length < rows) {
                for (size_t span = 0; span < spans; span++) row += EIGHT(of_rows + 2 * length * span + 8 * job);
                EIGHT(vector(p, into_rows) + 8 * job) = row;
            }
            if (across != NONE && job * 8 % length < columns) {
                for (size_t band = 0; band < bands; band++) column += EIGHT(of_columns + 2 * length * band + 8 * job);
                EIGHT(vector(p, into_columns) + 8 * job) = column;
            }
        }
        return;
    }
    EACH(tile, bands * spans) {
        size_t band = tile / spans, first = tile % spans * SPAN, end = min(columns, first + SPAN);
        __global real *row_part = of_rows + 2 * length * (tile % spans), *column_part = of_columns + 2 * length * band;
        /* The last band goes on to a multiple of 8, so that all that is added up later has been written. */
        for (size_t top = band * BAND; top < min(CEIL(rows, 8) * 8, (band + 1) * BAND); top += 4) {
            real8 sums[4], squares[4];
            real weights[4], square_weights[4];
            #pragma unroll
            for (int r = 0; r < 4; r++) {
                sums[r] = squares[r] = 0;
                weights[r] = across == NONE ? 0 : vector(p, across)[top + r];
                square_weights[r] = across == NONE ? 0 : vector(p, across)[length + top + r];
            }
            for (size_t at = first; at < end; at += 8) {
                real8 sum = 0, square = 0;
                if (across != NONE && top > band * BAND) sum = EIGHT(column_part + at), square = EIGHT(column_part + length + at);
                #pragma unroll
                for (int r = 0; r < 4; r++) {
                    real8 value = top + r < rows ? load8(format, x, (top + r) * columns + at, end - at) : (real8)0;
                    if (along != NONE) {
                        sums[r] += EIGHT(vector(p, along) + at) * value;
                        squares[r] += EIGHT(vector(p, along) + length + at) * (value * value);
                    }
                    sum += weights[r] * value;
                    square += square_weights[r] * (value * value);
                }
                if (across != NONE) EIGHT(column_part + at) = sum, EIGHT(column_part + length + at) = square;
            }
            #pragma unroll
            for (int r = 0; r < 4; r++)
                if (along != NONE) row_part[top + r] = total(sums[r]), row_part[length + top + r] = total(squares[r]);
        }
    }
}

INLINE void sum(const Product *p, int stage, int format, __global const void *x, bool transposed, size_t rows,
                size_t columns, int along, int into_rows, int across, int into_columns)
{
    if (transposed) sum_stored(p, stage, format, x, columns, rows, across, into_columns, along, into_rows);
    else sum_stored(p, stage, format, x, rows, columns, along, into_rows, across, into_columns);
}

/* Signs that look random keep the rounding errors of like elements from adding up. */
INLINE void prepare(const Product *p)
{
    EACH(eight, p->length / 8)
        for (size_t at = 8 * eight; at < 8 * eight + 8; at++) {
            uint hash = ((uint)at + 1) * 0x9e3779b9u;
            hash = (hash ^ hash >> 15) * 0x85ebca6bu;
            vector(p, SIGNS)[at] = (hash ^ hash >> 13) * 0xc2b2ae35u >> 31 ? 1 : -1;
            vector(p, SIGNS)[p->length + at] = 1;
        }
}

/* Five standard deviations of a line's residual, if roundings are independent. A partial sum is taken to drift
   towards its element, with a random walk on top. A larger residual only makes the line a suspect. */
INLINE void judge(const Product *p, int into, int of_c, int wanted, int of_old, size_t lines, size_t across)
{
    real k = p->k, summing = SUM_UNIT * SUM_UNIT * k / 3;
    real each = OPERAND_UNIT * OPERAND_UNIT + CHECK_UNIT * CHECK_UNIT * (k + across) / 3;
    /* A fault raises its own threshold through the squares of c. It must not by as much as itself. */
    real gain = fmin(5 * sqrt(summing / 3 + each + RESULT_UNIT * RESULT_UNIT / 3), (real)0.5f);
    real floor = sqrt((real)across) * (RESULT_TINY + sqrt(k) * (SUM_TINY + gain * sqrt(CHECK_TINY)));
    if (get_global_id(0) == 0) vector(p, NOTES)[into] = gain;
    EACH(eight, CEIL(lines, 8)) {
        size_t at = 8 * eight, squares = p->length + at;
        real8 old = 0, old_squares = 0;
        if (KEEPS_OLD && p->beta != 0)
            old = p->beta * EIGHT(vector(p, of_old) + at), old_squares = p->beta * p->beta * EIGHT(vector(p, of_old) + squares);
        real8 terms = p->alpha * p->alpha * EIGHT(vector(p, wanted) + squares);
        real8 others = (summing / 6 + each) * terms + (summing + each) * old_squares;
        EIGHT(vector(p, into) + at) = EIGHT(vector(p, of_c) + at) - p->alpha * EIGHT(vector(p, wanted) + at) - old;
        EIGHT(vector(p, into) + squares) = sqrt(gain * gain * EIGHT(vector(p, of_c) + squares) + 25 * others) + floor;
    }
}

/* Computes one element again, and puts that in its place if the two differ by more than its line's threshold. It is
   a fault only if they differ by more than rounding could make them, in any order of the terms. */
static bool mend(const Product *p, size_t i, size_t j, real threshold)
{
    real sum = 0, size = 0, operands = 0, k = p->k;
    for (size_t l = 0; l < p->k; l++) {
        real a = load(A_FORMAT, p->a, A_TRANSPOSED ? l * p->m + i : i * p->k + l);
        real b = load(B_FORMAT, p->b, B_TRANSPOSED ? j * p->k + l : l * p->n + j);
        sum += a * b, size += fabs(a * b), operands += fabs(a) + fabs(b);
    }
    real old = KEEPS_OLD && p->beta != 0 ? p->beta * load(C_FORMAT, p->old, i * p->n + j) : 0, wanted = p->alpha * sum + old;
    real growth = expm1((k + 4) * (SUM_UNIT + CHECK_UNIT) + 8 * OPERAND_UNIT + 3 * RESULT_UNIT);
    real scale = fmax(fabs(p->alpha), (real)1), most = (1 + growth) * (scale * size + fabs(old));
    real underflows = 2 * scale * (k * (SUM_TINY + OPERAND_TINY) + OPERAND_TINY * operands) + 2 * RESULT_TINY;
    real bound = growth * (fabs(p->alpha) * size + fabs(old)) + (1 + growth) * underflows;
    real got = load(C_FORMAT, p->c, i * p->n + j), off = isfinite(got) ? fabs(got - wanted) : INFINITY;
    bool may_overflow = most >= SUM_OVERFLOW || scale * operands >= OPERAND_OVERFLOW || fabs(wanted) + bound >= RESULT_OVERFLOW;
    if (!isfinite(wanted) || (may_overflow && !isfinite(got)) || off <= fmin(bound, threshold)) return false;
    store(C_FORMAT, p->c, i * p->n + j, wanted);
    atomic_inc(p->status + REPLACED);
    if (off > bound) atomic_inc(p->status + FAULTS);
    /* Other suspects were left out. What may be rounding after all is worth one repeat, and a fault is worth all. */
    if (p->status[CROWDED] && off > fmin(bound, fmax(threshold, k * SUM_UNIT * fabs(wanted))))
        atomic_max(p->status + AGAIN, off > bound ? TRIES : 1);
    return true;
}

INLINE real threshold_of(const Product *p, int side, size_t line) { return vector(p, side)[p->length + line]; }

/* The lines that are furthest over their thresholds, and then the elements where they cross. */
INLINE void locate(const Product *p)
{
    int counts[2] = {0, 0}, lines[2][MOST_SUSPECTS];
    bool explained[2][MOST_SUSPECTS] = {{false}}, crowded = false;
    for (int side = ROWS; side <= COLUMNS; side++) {
        real excesses[MOST_SUSPECTS];
        for (size_t line = 0; line < (side == ROWS ? p->m : p->n); line++) {
            real residual = fabs(vector(p, side)[line]), threshold = vector(p, side)[p->length + line];
            if (residual <= threshold && threshold < INFINITY) continue;
            real excess = isfinite(residual / threshold) && threshold < INFINITY ? residual / threshold : INFINITY;
            int at = counts[side];
            if (at < MOST_SUSPECTS) counts[side]++;
            else if (crowded = true, excess <= excesses[--at]) continue;
            for (; at > 0 && excesses[at - 1] < excess; at--) excesses[at] = excesses[at - 1], lines[side][at] = lines[side][at - 1];
            excesses[at] = excess, lines[side][at] = line;
        }
    }
    p->status[AGAIN] = p->status[FAULTS] = p->status[REPLACED] = 0;
    p->status[CROWDED] = crowded;
    for (int row = 0; row < counts[ROWS]; row++)
        for (int column = 0; column < counts[COLUMNS]; column++) {
            size_t i = lines[ROWS][row], j = lines[COLUMNS][column];
            if (mend(p, i, j, fmin(threshold_of(p, ROWS, i), threshold_of(p, COLUMNS, j))))
                explained[ROWS][row] = explained[COLUMNS][column] = true;
        }
    for (int side = ROWS; side <= COLUMNS; side++) {
        int left = 0;
        for (int at = 0; at < counts[side]; at++)
            if (!explained[side][at]) p->status[LINES + side * MOST_SUSPECTS + left++] = lines[side][at];
        p->status[SUSPECTS + side] = left;
    }
}

/* A fault may show in its row alone, or in its column alone, where the other holds much larger values. */
INLINE void mend_lines(const Product *p, int side)
{
    size_t across = side == ROWS ? p->n : p->m;
    EACH(job, p->status[SUSPECTS + side] * across) {
        size_t line = p->status[LINES + side * MOST_SUSPECTS + job / across], at = job % across;
        mend(p, side == ROWS ? line : at, side == ROWS ? at : line, threshold_of(p, side, line));
    }
}

/* Without the hint, Intel's compiler takes the vectors apart to make its own. */
__kernel __attribute__((vec_type_hint(real8))) void CHECK(
    __global const void *a, __global const void *b, __global void *c, __global void *old, __global real *work,
    __global int *status, uint m, uint n, uint k, real alpha, real beta, int stage)
{
    Product product = {a, b, c, old, work, status, m, n, k, CEIL((size_t)max(m, max(n, k)), 8) * 8, alpha, beta}, *p = &product;
    switch (stage) {
    case -1: if (KEEPS_OLD) copy(old, c, p->m * n); break;
    case 0: prepare(p); if (KEEPS_OLD) copy(c, old, p->m * n); break;
    case 1: case 2: sum(p, stage, C_FORMAT, c, false, m, n, SIGNS, C_ROWS, SIGNS, C_COLUMNS); break;
    case 3: case 4: sum(p, stage, B_FORMAT, b, B_TRANSPOSED, k, n, SIGNS, OF_B, NONE, NONE); break;
    case 5: case 6: sum(p, stage, A_FORMAT, a, A_TRANSPOSED, m, k, OF_B, WANTED_ROWS, SIGNS, OF_A); break;
    case 7: case 8: sum(p, stage, B_FORMAT, b, B_TRANSPOSED, k, n, NONE, NONE, OF_A, WANTED_COLUMNS); break;
#if KEEPS_OLD
    case 9: case 10: sum(p, stage, C_FORMAT, old, false, m, n, SIGNS, OLD_ROWS, SIGNS, OLD_COLUMNS); break;
#endif
    case LAST_STAGE - 3:
        judge(p, ROWS, C_ROWS, WANTED_ROWS, OLD_ROWS, m, n);
        judge(p, COLUMNS, C_COLUMNS, WANTED_COLUMNS, OLD_COLUMNS, n, m);
        break;
    case LAST_STAGE - 2: if (get_global_id(0) == 0) locate(p); break;
    case LAST_STAGE - 1: mend_lines(p, ROWS); break;
    case LAST_STAGE: mend_lines(p, COLUMNS); break;
    }
}
