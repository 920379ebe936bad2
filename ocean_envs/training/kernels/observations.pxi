def pool(const uint8_t[:, ::1] images, const int[::1] blocks, uint8_t[:, ::1] out):
    """Brings zeros up to the brightest pixel of each block. A pixel in no block has -1."""
    cdef int k, pixel, size = images.shape[1]
    cdef uint8_t[::1] dark = np.zeros(size, np.uint8)
    cdef int[::1] lit = np.empty(size + 1, np.intc)
    cdef const uint8_t* source
    cdef uint8_t* target
    cdef Py_ssize_t image
    with nogil:
        for image in range(images.shape[0]):
            source, target = &images[image, 0], &out[image, 0]
            for k in range(list_differences(source, &dark[0], size, &lit[0])):
                pixel = lit[k]
                if blocks[pixel] >= 0:
                    target[blocks[pixel]] = max(target[blocks[pixel]], source[pixel])


def column_sums(const float[:, ::1] values, centre):
    """For each column: the sum of its distances from ``centre``, and the sum of their squares."""
    cdef size_t rows = values.shape[0], width = values.shape[1]
    cdef const float* middle = <float*> data_of(centre, "centre", FLOAT32, width, 1)
    cdef double[:, ::1] sums = np.zeros((2, width))
    if rows and width:
        with nogil:
            add_moments(&sums[0, 0], &sums[1, 0], &values[0, 0], middle, rows, width)
    return np.asarray(sums)
