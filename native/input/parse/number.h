// A locale-independent decimal parser, several times faster than `strtod`. Numbers of up to 15 digits are rounded
// correctly (Clinger, "How to Read Floating Point Numbers Accurately", 1990). Longer ones are within 1 ulp of that.
#pragma once

#include "base/simd.h"
#include "input/parse/text.h"

/// Every integer with this many decimal digits fits in 64 bits.
constexpr int MAX_DIGITS = 19;

/// 10^22 is the largest power of ten that a double represents exactly.
constexpr int MAX_EXACT_EXPONENT = 22;

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/// Appends the decimal digits at `cursor` to `*value`, and returns the position after them. It reads no byte at or
/// after `end`. `*value` may wrap around if it has more than MAX_DIGITS digits.
static inline const char* number_parse_digits(const char* cursor, const char* end, uint64_t* value) {
    static const uint32_t POWERS_OF_TEN[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    // Up to eight digits are converted at once in a 64-bit word, without a branch for each digit.
    while (end - cursor >= 8) {
        uint64_t bytes;
        memcpy(&bytes, cursor, sizeof bytes);
        bytes ^= 0x3030303030303030; // maps '0' to '9' onto 0 to 9
        // Adding 0x76 sets the top bit of a byte that is greater than 9.
        uint64_t non_digit_mask = ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
        int digit_count = non_digit_mask ? __builtin_ctzll(non_digit_mask) / 8 : 8;
        if (digit_count == 0)
            return cursor;
        // The shift pads with leading zeros. The products then combine groups of one, two and four digits in pairs.
        bytes <<= 64 - 8 * digit_count;
        bytes = (bytes * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
        bytes = (bytes * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
        bytes = (bytes * (10000ull << 32 | 1)) >> 32;
        *value = *value * POWERS_OF_TEN[digit_count] + bytes;
        cursor += digit_count;
        if (non_digit_mask)
            return cursor;
    }
    for (; cursor < end && is_digit(*cursor); cursor++)
        *value = *value * 10 + (uint64_t)(*cursor - '0');
    return cursor;
}

/// `exponent` is from 0 to MAX_EXACT_EXPONENT.
static inline double number_get_power_of_ten(ptrdiff_t exponent) {
    static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                           1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return POWERS_OF_TEN[exponent];
}

/// The slow path of `text_read_number`, for everything except plain decimals. Returns the position after the number, or
/// null if the text is not a number.
const char* number_parse_general(const char* begin, const char* end, double* value);

/// Skips whitespace and reads a number, which may have a decimal point or comma and an exponent. The C and MSVC
/// spellings of NaN and infinity all give NaN. For any other token it returns false, and does not consume the token.
ALWAYS_INLINE bool text_read_number(StringView* text, double* value) {
    if (!text_skip_whitespace(text))
        return false;
    bool is_negative = *text->begin == '-';
    const char* first_digit = text->begin + is_negative;
    uint64_t significand = 0;
    const char* cursor = number_parse_digits(first_digit, text->file_end, &significand);
    ptrdiff_t integer_digit_count = cursor - first_digit, fraction_digit_count = 0;
    if (cursor < text->end && *cursor == '.') {
        cursor = number_parse_digits(cursor + 1, text->file_end, &significand);
        fraction_digit_count = cursor - first_digit - integer_digit_count - 1;
    }
    if (integer_digit_count > 0 && integer_digit_count + fraction_digit_count < MAX_DIGITS &&
        (cursor == text->end || is_whitespace(*cursor))) {
        double unscaled = (double)(is_negative ? -(int64_t)significand : (int64_t)significand);
        *value = fraction_digit_count > 0 ? unscaled / number_get_power_of_ten(fraction_digit_count) : unscaled;
    } else {
        cursor = number_parse_general(text->begin, text->end, value);
        if (!cursor)
            return false;
    }
    text->begin = cursor;
    return true;
}
