# Calls the hooks of a game in plain Python. It is part of batch.pyx.
# A hook cannot raise through the loop, so the first error is kept, the remaining hooks are
# skipped, and the caller raises it.

from libc.string cimport memcpy


cdef call_python(Batch batch, str hook, tuple arguments):
    if batch._error is not None:
        return None
    try:
        if hasattr(batch, hook):
            return getattr(batch, hook)(*arguments)
        if hook not in ("refresh", "remove", "reset_world"):
            raise NotImplementedError(f"{type(batch).__name__} has no {hook} method")
    except BaseException as error:
        batch._error = error


cdef fill_from_python(Batch batch, str hook, tuple place, void* out, like, start=0):
    """Lets a Python hook fill an array like one row of `like`, and copies that to `out`."""
    array = np.zeros(like.shape[1:], like.dtype)
    if start:
        array[...] = start
    call_python(batch, hook, (*place, array[...]))
    memcpy(out, _address(array), array.nbytes)
