// Each parse function returns the position after what it has parsed, or null for invalid syntax.
#include "input/parse/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// The smallest integer with MAX_DIGITS digits.
constexpr uint64_t MIN_FULL_SIGNIFICAND = 1'000'000'000'000'000'000;

// The value significand * 10^exponent.
typedef struct Decimal {
    uint64_t significand;
    int64_t exponent;
} Decimal;

static bool is_decimal_separator(char character) {
    return character == '.' || character == ',';
}

// Converts a valid significand of any length, and keeps only its first MAX_DIGITS significant digits.
static Decimal truncate_significand(const char* cursor, const char* end) {
    Decimal decimal = {};
    for (bool is_in_fraction = false; cursor < end; cursor++) {
        if (is_decimal_separator(*cursor)) {
            is_in_fraction = true;
        } else if (decimal.significand < MIN_FULL_SIGNIFICAND) {
            decimal.significand = decimal.significand * 10 + (uint64_t)(*cursor - '0');
            decimal.exponent -= is_in_fraction;
        } else {
            decimal.exponent += !is_in_fraction;
        }
    }
    return decimal;
}

static const char* parse_significand(const char* begin, const char* end, Decimal* decimal) {
    const char* cursor = number_parse_digits(begin, end, &decimal->significand);
    ptrdiff_t digit_count = cursor - begin;
    if (cursor < end && is_decimal_separator(*cursor)) {
        const char* fraction = cursor + 1;
        cursor = number_parse_digits(fraction, end, &decimal->significand);
        if (cursor == fraction && fraction[-1] == ',') // a list separator, as in "1, 2, 3"
            return nullptr;
        decimal->exponent = fraction - cursor;
        digit_count += cursor - fraction;
    }
    if (digit_count > MAX_DIGITS)
        *decimal = truncate_significand(begin, cursor);
    return digit_count > 0 ? cursor : nullptr;
}

static const char* parse_optional_sign(const char* cursor, const char* end, bool* is_negative) {
    *is_negative = cursor < end && *cursor == '-';
    bool has_sign = *is_negative || (cursor < end && *cursor == '+');
    return cursor + has_sign;
}

static const char* parse_exponent(const char* begin, const char* end, Decimal* decimal) {
    bool is_negative;
    const char* first_digit = parse_optional_sign(begin, end, &is_negative);
    const char* cursor = first_digit;
    int64_t exponent = 0;
    for (; cursor < end && is_digit(*cursor); cursor++)
        exponent = MIN(exponent * 10 + (*cursor - '0'), INT32_MAX);
    decimal->exponent += is_negative ? -exponent : exponent;
    return cursor > first_digit ? cursor : nullptr;
}

static double decimal_to_double(Decimal decimal) {
    if (decimal.exponent < 0 && decimal.exponent >= -MAX_EXACT_EXPONENT)
        return (double)decimal.significand / number_get_power_of_ten(-decimal.exponent);
    if (decimal.exponent >= 0 && decimal.exponent <= MAX_EXACT_EXPONENT)
        return (double)decimal.significand * number_get_power_of_ten(decimal.exponent);
    char string[48]; // contains no decimal separator, so `strtod` does not depend on the locale
    (void)snprintf(string, sizeof string, "%" PRIu64 "e%" PRId64, decimal.significand, decimal.exponent);
    return strtod(string, nullptr);
}

static const char* parse_non_finite(const char* begin, const char* end) {
    constexpr ptrdiff_t msvc_prefix_length = 6; // MSVC appends padding, as in "1.#INF00"
    if (begin == end || is_whitespace(*begin))
        return nullptr;
    StringView token = text_read_token(&(StringView){begin, end, end});
    StringView prefix = {begin, begin + MIN(token.end - begin, msvc_prefix_length), end};
    bool is_non_finite = text_is_any_keyword(token, "nan inf infinity nan(ind) nan(snan)") ||
                         text_is_any_keyword(prefix, "1.#inf 1.#ind 1.#qna 1.#sna");
    return is_non_finite ? token.end : nullptr;
}

// In OBJ, a line continuation or a comment may follow a number directly. ".#" belongs to MSVC's non-finite values.
static bool is_number_end(const char* cursor, const char* end) {
    return cursor == end || is_whitespace(*cursor) || *cursor == '\\' || (*cursor == '#' && cursor[-1] != '.');
}

const char* number_parse_general(const char* begin, const char* end, double* value) {
    bool is_negative;
    const char* after_sign = parse_optional_sign(begin, end, &is_negative);
    Decimal decimal = {};
    const char* cursor = parse_significand(after_sign, end, &decimal);
    if (cursor && cursor < end && (*cursor == 'e' || *cursor == 'E'))
        cursor = parse_exponent(cursor + 1, end, &decimal);
    if (cursor && is_number_end(cursor, end)) {
        double magnitude = decimal_to_double(decimal);
        *value = is_negative ? -magnitude : magnitude;
        return cursor;
    }
    *value = NAN;
    return parse_non_finite(after_sign, end);
}
