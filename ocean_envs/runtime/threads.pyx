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

from ocean_envs.core.batch cimport Batch, SeatHook

import _thread
import os
import threading
import weakref

include "layout.pxi"

cdef enum Job:
    STEP        # worlds, with their observations
    RULES       # worlds alone
    OBSERVE     # rows
    SEATS       # of the only world, for a hook. Each such call in a step counts on from here

cdef enum:
    NUM_JOBS = SEATS + 8
    PIECES = 16     # of each thread's share

# One thread's task. Both locks are held at rest, and releasing one is the signal.
ctypedef struct Worker:
    PyThread_type_lock go
    PyThread_type_lock done
    bint running, quit
    int first       # what is left of its share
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
cdef class ThreadPool:
    """Worker 0 leads background steps. The others each take a share of any step."""

    cdef Batch batch
    cdef readonly Layout layout
    cdef Worker* workers
    cdef int size
    cdef int job                # the one being shared, in `parts` shares and pieces of `piece`
    cdef int parts, piece
    cdef PyThread_type_lock claiming
    cdef SeatHook hook
    cdef double seconds[NUM_JOBS]   # how long each job last took, as if on one thread
    cdef double step_seconds        # and the whole step
    cdef public double min_share
    cdef readonly bint in_flight
    cdef readonly object lock
    cdef object __weakref__

    def __cinit__(self, Batch batch not None, int size):
        self.batch, self.layout = batch, Layout(batch, size)
        self.min_share = MIN_SHARE_SECONDS
        self.lock = threading.RLock()
        # Python hooks hold the GIL, so more threads would only take turns.
        size = 1 if batch._in_python else size
        self.workers = <Worker*> PyMem_Calloc(size, sizeof(Worker))
        if self.workers == NULL:
            raise MemoryError
        self.claiming = PyThread_allocate_lock()
        if self.claiming == NULL:
            raise MemoryError
        self.size = size
        for i in range(size):
            self.workers[i].go = PyThread_allocate_lock()
            self.workers[i].done = PyThread_allocate_lock()
            if self.workers[i].go == NULL or self.workers[i].done == NULL:
                raise MemoryError
            PyThread_acquire_lock(self.workers[i].go, WAIT_LOCK)
            PyThread_acquire_lock(self.workers[i].done, WAIT_LOCK)
        with forking:
            pools.add(self)

    def __dealloc__(self):
        for i in range(self.size):
            if self.workers[i].go != NULL:
                PyThread_free_lock(self.workers[i].go)
            if self.workers[i].done != NULL:
                PyThread_free_lock(self.workers[i].done)
        if self.claiming != NULL:
            PyThread_free_lock(self.claiming)
        PyMem_Free(self.workers)

    def step(self):
        if self.is_small() and not self.layout.has_columns:
            with nogil:
                self.step_alone()
            return
        with self.lock:
            if not self.is_small():
                self.start_threads(1)
            self.layout.choose()
            with nogil:
                self.run_step()

    def start(self):
        """Begins a step in the background. `finish` waits for it."""
        if self.batch._in_python:
            return self.step()
        with self.lock:
            self.start_threads(0)
            self.layout.choose()
            self.in_flight = True
            PyThread_release_lock(self.workers[0].go)

    def finish(self):
        with self.lock:
            if self.in_flight:
                with nogil:
                    if not self.join_worker(0):
                        self.run_step()
                self.in_flight = False

    def use_structs(self):
        """Brings the state back from columns, once a running step has ended."""
        with self.lock:
            if self.layout.in_columns:
                self.finish()
            self.layout.use_structs()

    def stop(self):
        """Lets a running step finish and ends the threads. The next step starts new ones."""
        cdef int i
        with self.lock:
            self.finish()
            for i in range(self.size):
                if self.workers[i].running:
                    self.workers[i].running, self.workers[i].quit = False, True
                    PyThread_release_lock(self.workers[i].go)
                    with nogil:
                        wait_for(self.workers[i].done, 0)

    def run_worker(self, int index):
        cdef Worker* worker = &self.workers[index]
        PyThread_release_lock(worker.done)
        with nogil:
            while True:
                # The background leader does not poll: its caller has other use for the core.
                wait_for(worker.go, POLL_SECONDS if index else 0)
                if worker.quit:
                    break
                if index:
                    self.do_tasks(index)
                else:
                    self.run_step()
                PyThread_release_lock(worker.done)
        # With the GIL, so `stop` goes on only when this thread has let go of the pool.
        PyThread_release_lock(worker.done)

    cdef start_threads(self, int first):
        # Not threading.Thread: Ctrl-C in its `start` leaves us unsure whether the thread runs.
        cdef int i
        for i in range(first, self.size):
            if not self.workers[i].running:
                self.workers[i].quit = False
                _thread.start_new_thread(self.run_worker, (i,))
                self.workers[i].running = True
                with nogil:
                    wait_for(self.workers[i].done, 0)

    cdef bint is_small(self) noexcept nogil:
        return self.size == 1 or self.step_seconds < 2 * self.min_share

    cdef void step_alone(self) noexcept nogil:
        cdef double start = perf_counter() if self.size > 1 else 0
        self.layout.step(0, self.batch.num_worlds, True)
        if self.size > 1:
            self.step_seconds = perf_counter() - start

    cdef void run_step(self) noexcept nogil:
        cdef int worlds = self.batch.num_worlds
        cdef double start = perf_counter()
        if self.is_small():
            self.step_alone()
        elif worlds % self.size == 0 or worlds >= 8 * self.size:
            self.step_seconds = self.share(STEP, worlds)
        else:
            # Too few worlds to split evenly, but their rows can still be.
            if self.batch._num_shares:
                self.lead_rules()
            else:
                self.step_seconds = self.share(RULES, worlds)
            self.step_seconds += self.share(OBSERVE, worlds * self.batch.num_agents)
        self.layout.note_time(perf_counter() - start)

    cdef void lead_rules(self) noexcept nogil:
        """Runs the rules of the only world, which call `share_seats` for what can be split."""
        self.job, self.step_seconds = SEATS - 1, -perf_counter()
        self.batch._pool, self.batch._share_out = <void*> self, share_out
        self.layout.step(0, 1, False)
        self.batch._share_out = NULL
        self.step_seconds += perf_counter()

    cdef void share_seats(self, SeatHook hook) noexcept nogil:
        cdef double start = perf_counter()
        self.hook, self.batch._share_out = hook, NULL  # a hook cannot share out in its turn
        cdef double seconds = self.share(min(self.job + 1, NUM_JOBS - 1), self.batch._num_shares)
        self.batch._share_out = share_out
        self.step_seconds += seconds - (perf_counter() - start)

    cdef double share(self, int job, long long count) noexcept nogil:
        """Does a job with as many threads as it can keep busy. Returns their time in all."""
        cdef int i, parts = <int> min(self.size, count)
        while parts > 1 and self.seconds[job] < parts * self.min_share:
            parts -= 1
        self.job, self.parts, self.piece = job, parts, <int> (count // (parts * PIECES) + 1)
        for i in range(parts):
            self.workers[i].first = <int> (count * i // parts)
            self.workers[i].last = <int> (count * (i + 1) // parts)
        for i in range(1, parts):
            PyThread_release_lock(self.workers[i].go)
        cdef double start = perf_counter()
        self.do_tasks(0)
        self.seconds[job] = (perf_counter() - start) * parts
        for i in range(1, parts):
            self.join_worker(i)
        return self.seconds[job]

    cdef void do_tasks(self, int index) noexcept nogil:
        """Works through its own share, which is warm in its cache, then the ends of the others'."""
        cdef int turn, first, last
        cdef Worker* worker
        for turn in range(self.parts):
            worker = &self.workers[(index + turn) % self.parts]
            while True:
                wait_for(self.claiming, POLL_SECONDS)
                first, last = worker.first, worker.last
                if turn:
                    worker.last = first = max(first, last - self.piece)
                else:
                    worker.first = last = min(last, first + self.piece)
                PyThread_release_lock(self.claiming)
                if first == last:
                    break
                self.do_piece(first, last)

    cdef void do_piece(self, int first, int last) noexcept nogil:
        cdef int seat, size = self.batch._share_size
        if self.job >= SEATS:
            for seat in range(first * size, min(last * size, self.batch.num_seats)):
                self.hook(self.batch, 0, seat)
        elif self.job == OBSERVE:
            self.batch._observe_rows(first, last)
        else:
            self.layout.step(first, last, self.job == STEP)

    cdef bint join_worker(self, int index) noexcept nogil:
        """Waits for a thread. False if it had not even woken, and the task was taken back."""
        if PyThread_acquire_lock(self.workers[index].go, NOWAIT_LOCK):
            return False
        wait_for(self.workers[index].done, POLL_SECONDS)
        return True


cdef void share_out(void* pool, SeatHook hook) noexcept nogil:
    (<ThreadPool> pool).share_seats(hook)


pools = weakref.WeakSet()
forking = threading.RLock()     # keeps a new pool from missing the pause
held = []


def pause_all():
    forking.acquire()
    held.append(forking)
    for pool in list(pools):
        pool.lock.acquire()
        held.append(pool.lock)
        pool.stop()


def resume_all():
    while held:
        held.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=pause_all, after_in_parent=resume_all, after_in_child=resume_all)
