"""When launches and copies end on a card, while the host queues them."""

from __future__ import annotations

from typing import NamedTuple

from card import cards
from card.cards import Card


class Command(NamedTuple):
    """A launch, a copy, or with neither a wait."""

    waits: bool
    span: float = 0
    """The steps of a launch until its last group ends."""
    traffic: float = 0
    atomics: int = 0
    copied: int | None = None

    def seconds_on(self, card: Card, scale: float = 1) -> float:
        """With a `scale`, for so many times the work on so many times the groups."""
        if self.copied is not None:
            return scale * self.copied / cards.COPY_BYTES_PER_SECOND
        limits = self.traffic / card.bytes_per_second, self.atomics / card.atomics_per_second
        return max(self.span * card.step_seconds, scale * max(limits))


class Timeline:
    """The card runs commands in order. The host goes on meanwhile, unless it waits."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self.host = self.longest_launch = self._card_free = 0.0

    def add(self, command: Command, scale: float = 1) -> None:
        """With a `scale`, the card does the same work in commands so many times as large."""
        seconds = command.seconds_on(self.card, scale)
        if command.copied is not None:  # it begins only when the card is idle
            self._card_free = max(self.host, self._card_free) + cards.HOST_SECONDS / scale
        elif command.span:
            seconds += cards.RAMP_SECONDS
            self.longest_launch = max(self.longest_launch, seconds)
            self.host += cards.HOST_SECONDS / scale
        self._card_free = max(self.host, self._card_free) + seconds / scale
        if command.waits:
            self.host = self._card_free
