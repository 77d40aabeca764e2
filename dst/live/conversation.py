"""One conversation."""

from collections.abc import Sequence
from threading import RLock

from dst.dialogue import DONTCARE, Turn
from dst.errors import DstError, did_you_mean
from dst.live import saved
from dst.live.engine import Engine
from dst.live.evidence import with_evidence
from dst.live.state import State
from dst.models.belief import Hypothesis
from dst.models.explanation import Explanation
from dst.models.services import check_services
from dst.text.lexicon import NO_PREFERENCE, Value


class Conversation:
    """A user's turns and the state that they have led to. `Tracker.conversation` and `Tracker.restore` make one.

    A call that is refused changes nothing. Calls from several threads take turns.
    """

    def __init__(self, engine: Engine, text: str | bytes | None = None) -> None:
        self._engine = engine
        self._history = engine.new_history()
        self._lock = RLock()
        if text is not None:
            turns, beliefs = saved.load(text)
            for slot in beliefs[-1]:
                self._check_slot(slot)
            for turn in turns:
                self._history.add(turn)
            self._history.beliefs = beliefs

    @property
    def state(self) -> State:
        """The state now."""
        with self._lock:
            turns, beliefs = self._history.turns, self._history.beliefs
            mentions = (belief[0].evidence for belief in beliefs[-1].values())
            numbers = {mention.utterance for mention in mentions if mention}
            said = {number: turns[number // 2].user if number % 2 else turns[number // 2].system for number in numbers}
            return State(beliefs[-2] if turns else {}, beliefs[-1], said)

    @property
    def turns(self) -> tuple[Turn, ...]:
        """What has been said."""
        with self._lock:
            return tuple(self._history.turns)

    def update(self, user: str, system: str | None = None, services: Sequence[str] | None = None) -> State:
        """Track a turn, and return the state after it.

        Args:
            user: What the user said.
            system: What the assistant said before that.
            services: The services that the turn is about. With them only their slots may change.
        """
        if not isinstance(user, str) or not isinstance(system, str | None):
            raise DstError("What the user and the system said must be text.")
        names = None if services is None else (services,) if isinstance(services, str) else tuple(services)
        turn = Turn(user, system or "", services=names)
        check_services(self._engine.schema, turn)
        with self._lock:
            history, number = self._history, len(self._history.turns)
            before = history.beliefs[-1]
            try:
                history.add(turn)
                history.beliefs.append(
                    with_evidence(self._engine.schema, before, self._engine.step(history), turn, number)
                )
            except BaseException:
                self._rewind(number)
                raise
            return self.state

    def set(self, slot: str, value: str | None) -> State:
        """Set a slot with full confidence, or clear it with None. It counts as part of the last turn."""
        self._check_slot(slot)
        belief = (Hypothesis(None if value is None else self._value(slot, str(value)), 1.0),)
        with self._lock:
            self._history.beliefs[-1] = {**self._history.beliefs[-1], slot: belief}
            return self.state

    def undo(self) -> State:
        """Take back the last turn, with any slot that was set after it."""
        with self._lock:
            if not self._history.turns:
                raise DstError("There is no turn to undo.")
            self._rewind(len(self._history.turns) - 1)
            return self.state

    def explain(self) -> Explanation:
        """Return Event-DST's slot interaction and nearest events at the last turn, or NSR-Graph's graph after it."""
        with self._lock:
            if not self._history.turns:
                raise DstError("There is no turn to explain.")
            return self._engine.explain(self._history)

    def to_json(self) -> str:
        """Return the conversation as JSON, for `Tracker.restore`."""
        with self._lock:
            return saved.dump(self._history.turns, self._history.beliefs)

    def _rewind(self, turns: int) -> None:
        if turns < len(self._history.turns):
            self._history.truncate(turns)
            self._engine.forget(self._history)

    def _check_slot(self, slot: str) -> None:
        if slot not in self._engine.schema.slots:
            raise DstError(f"The schema has no slot {slot!r}.{did_you_mean(slot, self._engine.schema.slots)}")

    def _value(self, slot: str, text: str) -> Value | None:
        """Return the value as it was given, unless it is a listed one, a time, dontcare or unset."""
        lexicon = self._engine.lexicon
        key = lexicon.key(slot, text)
        if key is None or key == DONTCARE:
            return key and NO_PREFERENCE  # type: ignore[return-value]
        listed = {value.key: value for value in lexicon.listed_values(slot)}
        if key not in listed and lexicon.schema.slots[slot].categorical:
            raise DstError(f"{slot!r} cannot be {text!r}. Its values are {', '.join(listed)} and {DONTCARE}.")
        spelled = key if slot in lexicon.clock_slots and ":" in key else text.strip()
        return listed.get(key) or Value(key, spelled, spelled)
