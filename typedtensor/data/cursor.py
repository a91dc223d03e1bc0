"""Where a loader stands: its seed, its epoch, and how far its newest iterator has come."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from typedtensor.data.arguments import MAX_EPOCH, checked_seed
from typedtensor.data.orderings import Ordering
from typedtensor.data.plan import Plan
from typedtensor.image.arguments import whole

_STATE_VERSION = 1


class Mark(NamedTuple):
    """An epoch, and how many of its positions are behind all ranks."""

    epoch: int
    position: int = 0

    @property
    def witness(self) -> int:
        """The epoch whose order a state names. Between epochs the next may not exist, so it is the last."""
        return self.epoch if self.position else max(0, self.epoch - 1)


class Progress:
    """One iterator's count. The loader holds this, and not the iterator, so that `break` frees the work."""

    __slots__ = ("dropped", "ended", "epoch", "handed", "plan", "start")

    def __init__(self, start: Mark, plan: Plan) -> None:
        self.start = start
        self.epoch = start.epoch
        self.plan = plan
        self.handed = 0
        self.ended = False
        self.dropped = False

    @property
    def is_unread(self) -> bool:
        return not (self.handed or self.ended)

    @property
    def is_complete(self) -> bool:
        return self.ended or self.handed == self.plan.steps


class Cursor:
    """Shared by a loader and its torch, JAX and NumPy forms."""

    def __init__(self, ordering: Ordering, seed: int, is_seeded: bool) -> None:
        self.ordering = ordering
        self.seed = seed
        self.is_seeded = is_seeded
        self.ranks_agree = False
        self.is_driven = False  # By a framework that names every epoch, but only after calling iter().
        self.upcoming = Mark(0)  # Where the next iterator starts.
        self.newest: Progress | None = None
        self._chosen = Mark(0)  # What set_epoch or a loaded state last asked for,
        self._chosen_at: int | None = None  # and how much the newest iterator had handed out by then.
        self._loaded: Mark | None = None

    @property
    def _under_way(self) -> Progress | None:
        """The newest iterator, unless it has stood still since the loader was sent elsewhere."""
        return None if self.newest is None or self.newest.handed == self._chosen_at else self.newest

    @property
    def epoch(self) -> int:
        progress = self._under_way
        if progress is None or progress.ended or (progress.is_complete and progress.dropped):
            return self.upcoming.epoch
        return progress.epoch

    @property
    def is_abandoning(self) -> bool:
        """Whether a new iteration would leave an epoch unfinished, without having been told to."""
        is_unfinished = self.newest is not None and not self.newest.is_complete
        return is_unfinished and self._chosen_at is None and not self.is_driven

    def take_back_probe(self, is_sharded: bool) -> None:
        """Undoes an iter() that was dropped unread, where it would cost a resumed epoch or the ranks' step.

        Lightning makes one to see whether a loader is iterable.
        """
        probe = self.newest
        if probe is None or not (probe.is_unread and probe.dropped) or self._chosen_at is not None:
            return
        if is_sharded or self._loaded is not None:
            self.newest, self.upcoming, self._chosen = None, probe.start, probe.start

    def begin(self, progress: Progress) -> None:
        self._forget_spent_state()
        self.newest, self._chosen_at = progress, None
        self.upcoming = Mark(progress.epoch + 1)

    def set_epoch(self, epoch: int) -> None:
        # Training loops name every epoch, the resumed one too. That must not rewind it.
        self._forget_spent_state()
        is_resumed = self._loaded is not None and self._loaded.epoch == epoch
        self.upcoming = self._chosen = self._loaded if self._loaded and is_resumed else Mark(epoch)
        self._chosen_at = 0 if self.newest is None else self.newest.handed

    def _forget_spent_state(self) -> None:
        if self.newest is not None and not self.newest.is_unread:
            self._loaded = None

    def state(self) -> dict[str, Any]:
        progress = self._under_way
        if progress is None:
            mark = self._chosen
        elif progress.ended:
            mark = Mark(progress.epoch + 1)
        else:
            mark = Mark(progress.epoch, progress.plan.position(progress.handed))
        return {
            "version": _STATE_VERSION,
            "samples": self.ordering.samples,
            "order": self._identity(mark),
            "seed": self.seed,
            "epoch": mark.epoch,
            "position": mark.position,
        }

    def parse(self, state: Mapping[str, Any]) -> tuple[int, Mark]:
        """The seed and mark of a state that fits this loader."""
        if not isinstance(state, Mapping) or "version" not in state:
            raise ValueError("this is not a loader's state; pass what state_dict() returned")
        if state["version"] != _STATE_VERSION:
            raise ValueError(
                f"the state has version {state['version']!r}, and this release reads {_STATE_VERSION}; "
                "upgrade typedtensor"
            )
        if missing := sorted({"samples", "order", "seed", "epoch", "position"} - state.keys()):
            raise ValueError(f"the state is damaged: it lacks {', '.join(missing)}")
        if state["samples"] != self.ordering.samples:
            raise ValueError(
                f"the state is from a dataset of length {state['samples']}, not {self.ordering.samples}"
            )
        epoch = whole(state["epoch"], "the state's epoch", high=MAX_EPOCH)
        mark = Mark(epoch, whole(state["position"], "the state's position"))
        if state["order"] != (order := self._identity(mark)):
            raise ValueError(
                f"the state is from another order ({state['order']}) than this loader's ({order})"
            )
        if mark.position and mark.position > self.ordering.length(epoch):
            raise ValueError(f"the state is damaged: position {mark.position} is past the end of the epoch")
        return checked_seed(state["seed"]), mark

    def load(self, seed: int, mark: Mark) -> None:
        is_at_end = mark.position and mark.position == self.ordering.length(mark.epoch)
        self.seed, self.is_seeded = seed, True
        self.newest, self._chosen, self._loaded = None, mark, mark
        self.upcoming = Mark(mark.epoch + 1) if is_at_end else mark

    def _identity(self, mark: Mark) -> str:
        identity = self.ordering.identity(mark.witness)
        if identity is None:
            raise ValueError(
                "this loader has no state: its sampler draws by itself, so its order cannot be replayed; "
                "use shuffle=True, tt.WeightedSampler, or a function that depends on the epoch alone"
            )
        return identity
