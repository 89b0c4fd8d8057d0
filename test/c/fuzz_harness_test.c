// A short, seeded run of the page, build and legacy fuzz targets. The sanitizers detect the failures.
#include "support/check.h"
#include "support/fuzz_harness.h"
#include "support/random.h"

#include <string.h>

static void mutate(uint8_t* bytes, size_t length, Random* random) {
    for (uint32_t change_count = 1 + random_next_below(random, 3); change_count > 0; change_count--) {
        // Half of the mutations go to the last fifth of the input, which holds the directory or the coarsest legacy
        // pages.
        uint32_t tail_bytes = random_next_below(random, 2) ? (uint32_t)length : (uint32_t)length / 5 + 1;
        uint8_t* byte = bytes + length - 1 - random_next_below(random, tail_bytes);
        const uint8_t values[] = {0, 1, 127, 128, 255, *byte + 1, *byte - 1, *byte ^ 1 << random_next_below(random, 8)};
        *byte = values[random_next_below(random, sizeof values)];
    }
}

static void run_mutations(FuzzTarget target, int trial_count) {
    int accepted_count = 0, rejected_count = 0;
    for (uint64_t seed = 0; seed < 12; seed++) {
        Random random = {seed};
        ByteBuffer sample = fuzz_create_sample(target, seed);
        CHECK(fuzz_run_input(target, sample.items, sample.count));
        uint8_t* bytes = ALLOCATE(uint8_t, sample.count);
        for (int trial = 0; trial < trial_count; trial++) {
            memcpy(bytes, sample.items, sample.count);
            mutate(bytes, sample.count, &random);
            if (fuzz_run_input(target, bytes, sample.count))
                accepted_count++;
            else
                rejected_count++;
        }
        free(bytes);
        free(sample.items);
    }
    CHECK_GT(accepted_count, 0);
    CHECK_GT(rejected_count, 0);
}

static void test_page_readers_survive_corrupt_pages() {
    run_mutations(FUZZ_TARGET_PAGE, 500);
    run_mutations(FUZZ_TARGET_LEGACY_PAGE, 300);
}

static void test_readers_survive_corrupt_format_5_builds() {
    run_mutations(FUZZ_TARGET_BUILD, 30);
}

static void test_readers_survive_corrupt_legacy_builds() {
    run_mutations(FUZZ_TARGET_LEGACY_BUILD, 15);
}

int main() {
    RUN(test_page_readers_survive_corrupt_pages);
    RUN(test_readers_survive_corrupt_format_5_builds);
    RUN(test_readers_survive_corrupt_legacy_builds);
}
