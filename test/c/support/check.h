// Assertions for the C tests. A test program's `main` is a list of `RUN` calls, and the first failed check aborts it.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// Prints the location and a formatted message, then aborts, which libFuzzer detects and which suppresses leak reports.
#define FAIL_CHECK(format, ...)                                                                                        \
    (fprintf(stderr, "%s:%d: check failed: " format "\n", __FILE__, __LINE__ __VA_OPT__(, ) __VA_ARGS__), abort())

/// Checks a boolean. Use the comparison macros for numbers and strings, because they print both values.
#define CHECK(condition) ((condition) ? (void)0 : FAIL_CHECK("%s", #condition))

/// Checks a boolean, and prints a formatted message if it is false: `CHECK_THAT(is_built, "%s", error.message)`.
#define CHECK_THAT(condition, format, ...)                                                                             \
    ((condition) ? (void)0 : FAIL_CHECK("%s: " format, #condition __VA_OPT__(, ) __VA_ARGS__))

/// Compares two numbers under C's usual conversions. Each operand is evaluated once.
#define CHECK_COMPARISON(actual, operator, expected)                                                                   \
    do {                                                                                                               \
        typeof((actual) + (expected)) actual_ = (actual), expected_ = (expected);                                      \
        if (!(actual_ operator expected_))                                                                             \
            FAIL_CHECK("%s %s %s: got %.20Lg and %.20Lg", #actual, #operator, #expected, (long double)actual_,         \
                       (long double)expected_);                                                                        \
    } while (0)

#define CHECK_EQ(actual, expected) CHECK_COMPARISON(actual, ==, expected)
#define CHECK_NE(actual, unexpected) CHECK_COMPARISON(actual, !=, unexpected)
#define CHECK_LT(actual, limit) CHECK_COMPARISON(actual, <, limit)
#define CHECK_LE(actual, limit) CHECK_COMPARISON(actual, <=, limit)
#define CHECK_GT(actual, limit) CHECK_COMPARISON(actual, >, limit)
#define CHECK_GE(actual, limit) CHECK_COMPARISON(actual, >=, limit)

#define CHECK_NEAR(actual, expected, tolerance)                                                                        \
    do {                                                                                                               \
        double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);                                   \
        if (!(fabs(actual_ - expected_) <= tolerance_))                                                                \
            FAIL_CHECK("%s: expected %.17g within %g, got %.17g", #actual, expected_, tolerance_, actual_);            \
    } while (0)

#define CHECK_STRING_EQ(actual, expected)                                                                              \
    do {                                                                                                               \
        const char *actual_ = (actual), *expected_ = (expected);                                                       \
        if (strcmp(actual_, expected_) != 0)                                                                           \
            FAIL_CHECK("%s: expected \"%s\", got \"%s\"", #actual, expected_, actual_);                                \
    } while (0)

#define CHECK_CONTAINS(text, substring)                                                                                \
    do {                                                                                                               \
        const char *text_ = (text), *substring_ = (substring);                                                         \
        if (!strstr(text_, substring_))                                                                                \
            FAIL_CHECK("%s: expected to contain \"%s\", got \"%s\"", #text, substring_, text_);                        \
    } while (0)

#define CHECK_BYTES_EQ(actual, expected, length)                                                                       \
    do {                                                                                                               \
        const unsigned char *actual_ = (const void*)(actual), *expected_ = (const void*)(expected);                    \
        for (size_t offset_ = 0, length_ = (length); offset_ < length_; offset_++)                                     \
            if (actual_[offset_] != expected_[offset_])                                                                \
                FAIL_CHECK("%s: expected 0x%02x at offset %zu, got 0x%02x", #actual, expected_[offset_], offset_,      \
                           actual_[offset_]);                                                                          \
    } while (0)

/// Prints the name of a `void test()` function and calls it.
#define RUN(test) (fprintf(stderr, "%s\n", #test), (test)())
