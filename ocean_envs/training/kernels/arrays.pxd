from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)


cdef enum Dtype:
    FLOAT32, UINT8, INT64


cdef inline void* data_of(
    array, str name, Dtype dtype, Py_ssize_t rows, Py_ssize_t columns, bint writes=False
) except? NULL:
    """The memory of an array that holds ``columns`` numbers, in any shape, in each of its rows."""
    cdef Py_buffer view
    if array is None:
        raise ValueError(f"{name} must be an array, not None")
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | PyBUF_WRITABLE * writes)
    cdef char code = view.format[0]
    cdef bint fits = (
        code == b"f" if dtype == FLOAT32 else
        code in b"B?" if dtype == UINT8 else
        code in b"lq" and view.itemsize == 8
    )
    fits &= view.ndim > 0 and view.shape[0] == rows and view.len == rows * columns * view.itemsize
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(
            f"{name} must be {('float32', 'uint8', 'int64')[<int> dtype]} of the shape "
            f"{(rows, columns)}, not {array.dtype} of the shape {array.shape}"
        )
    return data
