// PTX's integer instructions that take more than one expression. Those with a `width` serve 32 and 64 bits.

static ulong low_bits(uint count) { return count >= 64 ? ULONG_MAX : (1UL << count) - 1; }

static ulong extract_bits(ulong value, uint start, uint count, uint width, bool is_signed) {
    if (count == 0) return 0;
    uint inside = start >= width ? 0 : min(count, width - start);
    bool has_sign = is_signed && value >> min(start + count - 1, width - 1) & 1;
    return (value >> start & low_bits(inside)) | (has_sign ? ~low_bits(inside) : 0);
}

static ulong insert_bits(ulong field, ulong into, uint start, uint count) {
    ulong mask = start >= 64 ? 0 : low_bits(count) << start;
    return (into & ~mask) | (field << start & mask);
}

static ulong reverse_bits(ulong value, uint width) {
    ulong reversed = 0;
    for (uint bit = 0; bit < width; bit++) reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

static uint highest_bit(ulong value, uint width, bool as_shift) {
    if (value == 0) return UINT_MAX;
    uint bit = 63 - clz(value);
    return as_shift ? width - 1 - bit : bit;
}

static uint nth_set_bit(uint mask, uint start, int count) {
    if (count == 0) return mask >> start & 1 ? start : UINT_MAX;
    int step = count > 0 ? 1 : -1;
    for (uint bit = start; bit < 32; bit += step) {
        if (mask >> bit & 1) count -= step;
        if (count == 0) return bit;
    }
    return UINT_MAX;
}

static uint selected_byte(ulong bytes, uint selector) {
    uint chosen = bytes >> 8 * (selector & 7) & 255;
    return selector & 8 ? (chosen >> 7) * 255 : chosen;
}

static uint permute_bytes(uint low, uint high, uint selectors) {
    ulong bytes = (ulong)high << 32 | low;
    return selected_byte(bytes, selectors) | selected_byte(bytes, selectors >> 4) << 8
         | selected_byte(bytes, selectors >> 8) << 16 | selected_byte(bytes, selectors >> 12) << 24;
}

static uint look_up_logic(uint a, uint b, uint c, uint table) {
    uint result = 0;
    for (int row = 0; row < 8; row++) {
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
    return result;
}

static uint dot_product(uint a, bool a_is_signed, uint b, bool b_is_signed, uint terms) {
    uint sum = 0, bits_of_a = 32 / terms;
    for (uint i = 0; i < terms; i++) {
        sum += extract_bits(a, i * bits_of_a, bits_of_a, 32, a_is_signed) * extract_bits(b, i * 8, 8, 32, b_is_signed);
    }
    return sum;
}
