from libc.stdint cimport uint8_t


cdef extern from "loops.h" nogil:
    enum:
        RELU, TANH, LANES

    void flag_differences(uint8_t* flags, const float* a, const float* b, int size)
    void gather_rows(
        float* out, const float* start, const float* table, int width,
        const int* rows, const float* scales, int count,
    )
    void scatter_rows(
        const float* values, float* table, int width,
        const int* rows, const float* scales, int count,
    )
    void mingru_step(float* after, const float* before, float kept, float* proposal, int size)
    void mingru_step_backward(
        float* to_gates, float* to_candidates, float* carried, const float* grad,
        const float* before, float kept, const float* proposal, int size,
    )
    float limited(float value, float most)
    void exp_lanes(float* out, const float* values)
    void log_softmax(float* logs, float* probs, float* entropy, size_t count)
    void prefetch(const void* address)
    void pair_neighbours(float* out, const float* values, size_t pairs)
    void pair_rows(float* out, const float* values, int pairs, int width)
    void activate(float* values, size_t size, int kind)
    void activate_backward(float* out, const float* grad, const float* y, size_t size, int kind)
    void add_into(float* out, const float* a, const float* b, size_t size)
    void add_rows(float* total, const float* values, int rows, int width)
    void standardise(
        float* values, const float* mean, const float* scale, float most, int rows, int width
    )
    void add_moments(
        double* sums, double* squares, const float* values, const float* centre,
        size_t rows, size_t width,
    )
    void copy_rows(
        float* out, size_t out_stride, const float* values, size_t stride, int rows, int width
    )
