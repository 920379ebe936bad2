from libc.stdint cimport uint8_t


cdef extern from "vector_loops.h" nogil:
    enum:
        RELU, TANH

    int list_differences(const uint8_t* a, const uint8_t* b, int size, int* places)
    void gather_rows(
        float* out, const float* start, const float* table, int width,
        const int* rows, const float* scales, int count,
    )
    void scatter_rows(
        const float* values, float* table, int width,
        const int* rows, const float* scales, int count,
    )
    void blend(
        float* after, const float* before, float kept,
        const float* gates, const float* candidates, int size,
    )
    void open_and_blend(float* after, const float* before, float kept, float* line, int size)
    void unblend(
        float* to_gates, float* to_candidates, float* carried, const float* grad,
        const float* before, float kept, const float* gates, const float* candidates, int size,
    )
    float quick_exp(float x)
    void prefetch(const void* address)
    void pair_neighbours(float* out, const float* values, size_t pairs)
    void pair_lines(float* out, const float* values, int pairs, int width)
    void activate(float* values, size_t size, int kind)
    void unactivate(float* out, const float* grad, const float* active, size_t size, int kind)
    void add_into(float* out, const float* a, const float* b, size_t size)
    void add_lines(float* total, const float* values, int lines, int width)
    void standardise(
        float* values, const float* mean, const float* scale, float most, int lines, int width
    )
