"""Runs a batch's step: on the caller's thread, split over several, or in the background.

The threads are Python's own and sleep on its locks without the GIL, so this needs no OpenMP.
They start at first use and are stopped before a fork, so a child never inherits a dead one.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.time cimport perf_counter

from ocean_envs.core.batch cimport Batch

import os
import threading
import weakref

cdef enum Job:
    LEAD        # a whole step, for a caller that has moved on
    STEP        # worlds, with their observations
    RULES       # worlds alone
    OBSERVE     # rows
    QUIT

# One thread's orders. Both locks are held at rest, and releasing one is the signal.
ctypedef struct Post:
    PyThread_type_lock go
    PyThread_type_lock done
    Job job
    int first
    int last

# Waking a thread takes tens of microseconds, so a smaller share of work than this is not split.
cdef double MIN_SHARE_SECONDS = 60e-6
# A thread polls this long before it sleeps, which bridges the gap between steps in a tight loop.
cdef double POLL_SECONDS = 100e-6


cdef void wait_for(PyThread_type_lock signal, double poll_seconds) noexcept nogil:
    cdef double deadline = perf_counter() + poll_seconds
    while not PyThread_acquire_lock(signal, NOWAIT_LOCK):
        if perf_counter() >= deadline:
            PyThread_acquire_lock(signal, WAIT_LOCK)
            return


@cython.final
cdef class Crew:
    """Post 0 leads background steps. The others each take a share of any step."""

    cdef Batch batch
    cdef Post* posts
    cdef int size
    cdef double seconds[4]      # how long each job last took, as if on one thread
    cdef public double min_share
    cdef bint in_flight
    cdef dict threads
    cdef readonly object lock
    cdef object __weakref__

    def __cinit__(self, Batch batch not None, int size):
        self.batch = batch
        self.min_share = MIN_SHARE_SECONDS
        self.threads = {}
        self.lock = threading.RLock()
        # Python hooks hold the GIL, so more threads would only take turns.
        size = 1 if batch._in_python else size
        self.posts = <Post*> PyMem_Calloc(size, sizeof(Post))
        if self.posts == NULL:
            raise MemoryError
        self.size = size
        for i in range(size):
            self.posts[i].go = PyThread_allocate_lock()
            self.posts[i].done = PyThread_allocate_lock()
            if self.posts[i].go == NULL or self.posts[i].done == NULL:
                raise MemoryError
            PyThread_acquire_lock(self.posts[i].go, WAIT_LOCK)
            PyThread_acquire_lock(self.posts[i].done, WAIT_LOCK)

    def __dealloc__(self):
        for i in range(self.size):
            if self.posts[i].go != NULL:
                PyThread_free_lock(self.posts[i].go)
            if self.posts[i].done != NULL:
                PyThread_free_lock(self.posts[i].done)
        PyMem_Free(self.posts)

    def step(self):
        if self.size == 1:
            with nogil:
                self.lead()
            return
        with self.lock:
            self.hire(1)
            with nogil:
                self.lead()

    def start(self):
        """Begins a step in the background. `finish` waits for it."""
        if self.batch._in_python:
            return self.step()
        with self.lock:
            self.hire(0)
            self.in_flight = True
            self.posts[0].job = LEAD
            PyThread_release_lock(self.posts[0].go)

    def finish(self):
        with self.lock:
            if self.in_flight:
                with nogil:
                    self.collect(&self.posts[0])
                self.in_flight = False

    def stop(self):
        """Lets a running step finish and ends the threads. The next step starts new ones."""
        with self.lock:
            self.finish()
            while self.threads:
                i, thread = self.threads.popitem()
                self.posts[<int> i].job = QUIT
                PyThread_release_lock(self.posts[<int> i].go)
                thread.join()

    def serve(self, int index):
        cdef Post* post = &self.posts[index]
        with nogil:
            while True:
                # The background leader does not poll: its caller has other use for the core.
                wait_for(post.go, POLL_SECONDS if index else 0)
                if post.job == QUIT:
                    break
                self.work(post.job, post.first, post.last)
                PyThread_release_lock(post.done)

    cdef hire(self, int first):
        for i in range(first, self.size):
            if i not in self.threads:
                thread = threading.Thread(target=self.serve, args=(i,), name="ocean", daemon=True)
                thread.start()
                self.threads[i] = thread
                crews.add(self)

    cdef void lead(self) noexcept nogil:
        cdef int worlds = self.batch.num_worlds
        if self.size == 1:
            self.work(STEP, 0, worlds)
        elif worlds % self.size == 0 or worlds >= 8 * self.size:
            self.share(STEP, worlds)
        else:
            # Too few worlds to split evenly, but their rows can still be.
            self.share(RULES, worlds)
            self.share(OBSERVE, worlds * self.batch.num_agents)

    cdef void share(self, Job job, long long count) noexcept nogil:
        cdef int i, parts = <int> min(self.size, count)
        while parts > 1 and self.seconds[<int> job] < parts * self.min_share:
            parts -= 1
        for i in range(1, parts):
            self.posts[i].job = job
            self.posts[i].first = <int> (count * i // parts)
            self.posts[i].last = <int> (count * (i + 1) // parts)
            PyThread_release_lock(self.posts[i].go)
        cdef double start = perf_counter()
        self.work(job, 0, <int> (count // parts))
        self.seconds[<int> job] = (perf_counter() - start) * parts
        for i in range(1, parts):
            self.collect(&self.posts[i])

    cdef void collect(self, Post* post) noexcept nogil:
        # On a busy machine the thread may not have woken yet. Then take its job back.
        if PyThread_acquire_lock(post.go, NOWAIT_LOCK):
            self.work(post.job, post.first, post.last)
        else:
            wait_for(post.done, POLL_SECONDS)

    cdef void work(self, Job job, int first, int last) noexcept nogil:
        if job == LEAD:
            self.lead()
        elif job == OBSERVE:
            self.batch._observe_rows(first, last)
        else:
            self.batch._step_worlds(first, last, job == STEP)


crews = weakref.WeakSet()
paused = []


def pause_all():
    for crew in list(crews):
        crew.lock.acquire()
        paused.append(crew)
        crew.stop()


def resume_all():
    while paused:
        paused.pop().lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=pause_all, after_in_parent=resume_all, after_in_child=resume_all)
