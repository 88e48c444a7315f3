"""gRPC messages on their way in or out. They hold no place at the gate, so a stall harms no one.

meshdex's own client states a request's size and sends it in pieces. A generated client sends one
message, and gRPC tells neither its size nor its progress until all of it is in memory. So those
begin in turns, and the process's growth stands in for their size.
"""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import grpc
import psutil

from meshdex.server import memory
from meshdex.server.memory import POLL_SECONDS, Spool, check_size
from meshdex_shapes.errors import InputError
from meshdex_workers import cancellation
from meshdex_workers.cancellation import CancelledError

log = logging.getLogger("meshdex.server")

MAX_TRANSFERS = 256
_TURNS = 2
_TURN_SECONDS = 0.5  # a message that takes longer is slow or stalled, and the next may begin
_LONGEST_TURN_SECONDS = 5.0
_FAST_BYTES = 1 << 20  # from one patrol to the next
_GROWTH_OVER_BUDGET = 4  # running calls copy their messages too


@dataclass(eq=False)
class Transfer:
    context: grpc.ServicerContext
    heard: float = field(default_factory=time.monotonic)
    is_whole: bool = False  # one message, of unknown size and progress
    turn_ends: float = 0.0
    resident: int = 0  # the process's size when it was first seen unfinished


class Transfers:
    def __init__(self, memory_limit: int) -> None:
        self._max_growth = _GROWTH_OVER_BUDGET * memory_limit
        self._open: set[Transfer] = set()
        self._waiting: list[Transfer] = []
        self._reading: list[Transfer] = []  # whole messages, oldest first
        self._resident = 0
        self._changed = threading.Condition()

    @contextmanager
    def track(self, context: grpc.ServicerContext) -> Iterator[Transfer]:
        """Past the limit, the transfer that has been silent for longest makes way."""
        transfer = Transfer(context)
        with self._changed:
            if len(self._open) >= MAX_TRANSFERS:
                self._cut_off(min(self._open, key=lambda each: each.heard), "too many are open")
            self._open.add(transfer)
        try:
            yield transfer
        finally:
            with self._changed:
                self._open.discard(transfer)

    def receive(
        self,
        context: grpc.ServicerContext,
        pieces: Iterator[bytes],
        size: str | None,
        may_be_large: bool,
        spool: Spool,
    ) -> None:
        """Fill `spool` with a request. `size` is what its client stated, if anything."""
        try:
            with self.track(context) as transfer:
                if size is not None:
                    _receive_pieces(transfer, pieces, size, spool)
                elif may_be_large:
                    with self._turn(transfer):
                        _receive_whole(transfer, pieces, spool)
                else:
                    spool.write(next(pieces))
        except StopIteration, grpc.RpcError:
            raise CancelledError("the upload was broken off") from None

    @contextmanager
    def _turn(self, transfer: Transfer) -> Iterator[None]:
        """The newest goes first, so that a search never waits for a line of stalled uploads."""
        with self._changed:
            transfer.is_whole = True
            self._waiting.append(transfer)
            try:
                while self._waiting[-1] is not transfer or self._turns_taken() >= _TURNS:
                    cancellation.current().check()
                    self._changed.wait(POLL_SECONDS)
            finally:
                self._waiting.remove(transfer)
            transfer.heard = time.monotonic()
            transfer.turn_ends = transfer.heard + _TURN_SECONDS
            self._reading.append(transfer)
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._reading.remove(transfer)
                self._changed.notify_all()

    def _turns_taken(self) -> int:
        now = time.monotonic()
        return sum(each.turn_ends > now for each in self._reading)

    def patrol(self) -> None:
        """Cut off what has stalled, and keep watch over whole messages."""
        with self._changed:
            silent_since = time.monotonic() - memory.STALL_SECONDS
            for transfer in list(self._open):
                if not transfer.is_whole and transfer.heard < silent_since:
                    self._cut_off(transfer, "it stalled")
            if reading := [each for each in self._reading if each in self._open]:
                self._follow_growth(reading)

    def _follow_growth(self, reading: list[Transfer]) -> None:
        """Turns last longer while memory fills fast. If it fills too far, the oldest must go."""
        now, resident = time.monotonic(), psutil.Process().memory_info().rss
        is_filling, self._resident = resident > self._resident + _FAST_BYTES, resident
        for transfer in reading:
            transfer.resident = min(transfer.resident or resident, resident)
            if is_filling and now < min(transfer.turn_ends, transfer.heard + _LONGEST_TURN_SECONDS):
                transfer.turn_ends = max(transfer.turn_ends, now + _TURN_SECONDS)
        if len(reading) > 1 and resident - reading[0].resident > self._max_growth:
            self._cut_off(reading[0], "uploads under way take too much memory")

    def _cut_off(self, transfer: Transfer, reason: str) -> None:
        log.warning("a transfer was cut off: %s", reason, extra={"peer": transfer.context.peer()})
        self._open.discard(transfer)
        transfer.context.cancel()


def _receive_whole(transfer: Transfer, pieces: Iterator[bytes], spool: Spool) -> None:
    message = next(pieces)
    transfer.turn_ends = math.inf  # until it is on disk
    spool.write(message)


def _receive_pieces(transfer: Transfer, pieces: Iterator[bytes], size: str, spool: Spool) -> None:
    if not (size.isdecimal() and len(size) < 20):
        raise InputError("the size of a request must be a number")
    check_size(int(size))
    while spool.size < int(size):
        spool.write(next(pieces))
        transfer.heard = time.monotonic()
