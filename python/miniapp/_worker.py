"""The one thread that runs the kernels. Kokkos needs that, and it leaves the calling thread free to notice Ctrl-C.

Calls from several threads take turns, and each of them uses all the cores.
"""

from __future__ import annotations

import atexit
import os
import queue
import sys
import threading

from . import _core

# The memory of freed results is kept for the next call, until there has been none for this long.
IDLE_SECONDS = 1.0


class Request:
    """A job, and the lock that is released when it has ended."""

    def __init__(self, job: _core.Job) -> None:
        self.job = job
        self.error: BaseException | None = None
        self.is_cancelled = False
        self.has_ended = False
        self.running = threading.Lock()
        self.running.acquire()

    def cancel(self) -> None:
        """Make the job end at its next chunk or step, or not start."""
        self.is_cancelled = True
        self.job.cancel()


class Worker:
    """Starts with the first job, so that a process can fork until then."""

    def __init__(self) -> None:
        self.requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self.lock = threading.Lock()
        self.thread: threading.Thread | None = None
        self.session: _core.Session | None = None
        self.current: Request | None = None
        self.refusal = ""

    def serve(self) -> None:
        """Run the jobs in their order, until None comes."""
        while self.serve_one():
            pass
        self.session = None

    def serve_one(self) -> bool:
        """Run the next job, and keep no reference to its arrays afterwards."""
        try:
            request = self.current = self.requests.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            if self.session is not None:
                self.session.trim()
            return True
        if request is None:
            return False
        try:
            if self.refusal:
                request.error = RuntimeError(self.refusal)
            elif not request.is_cancelled:
                self.session = self.session or _core.Session(request.job.gpu())
                request.job.run(self.session, lambda text: sys.stdout.write(text))  # noqa: PLW0108
        except BaseException as error:  # noqa: BLE001
            request.error = error
        self.current = None
        request.has_ended = True
        request.running.release()
        return True

    def run(self, job: _core.Job) -> None:
        """Run a job, and raise what it raises. An exception while waiting, as from Ctrl-C, stops it."""
        request = Request(job)
        try:
            with self.lock:
                if self.refusal:
                    raise RuntimeError(self.refusal)  # noqa: TRY301
                if self.thread is None:
                    self.thread = threading.Thread(target=self.serve, name="miniapp", daemon=True)
                    self.thread.start()
                self.requests.put(request)
            request.running.acquire()
        except BaseException:
            request.cancel()
            if self.current is request and not request.has_ended:
                request.running.acquire()  # The job removes its unfinished files meanwhile.
            raise
        error, request.error = request.error, None
        if error is not None or request.is_cancelled:
            raise error or RuntimeError(self.refusal)

    def stop(self) -> None:
        """End the thread and finalise Kokkos. Only a daemon thread can still have a job at this time."""
        with self.lock:
            self.refusal = "miniapp cannot run, because the interpreter is shutting down"
        if self.thread is not None:
            if (request := self.current) is not None:
                request.cancel()
            self.requests.put(None)
            self.thread.join()

    def forget_thread(self) -> None:
        """Note in the child of a fork that the thread, and those of OpenMP or CUDA, are not there."""
        self.lock = threading.Lock()
        if self.thread is not None:
            self.thread = None
            self.refusal = (
                "miniapp cannot run in a process that was forked after a call; "
                'use multiprocessing.get_context("spawn") or "forkserver"'
            )
            _core.abandon(self.session)


_worker = Worker()
atexit.register(_worker.stop)
os.register_at_fork(after_in_child=_worker.forget_thread)
run = _worker.run
