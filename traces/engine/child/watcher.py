"""TPV's mapper, with hooks that report to whoever watches the job in hand."""

from collections.abc import Callable
from typing import Any

from tpv.core import helpers
from tpv.core.entities import Destination, Rule
from tpv.core.mapper import EntityToDestinationMapper
from tpv.core.resource_pool import InMemoryAllocationStore

from traces.documents.config import Definition, Written
from traces.documents.decision import Chance, Question
from traces.engine.child import chance, fields, origins
from traces.engine.child.loading import LoadedConfig


def handle(rule: Any) -> str:
    """How admins refer to a rule. TPV numbers those without an id from a counter that any edit shifts."""
    layers = origins.layers(rule)
    return layers[-1].definition.place if layers and not layers[-1].definition.named else fields.text(rule.id)


def rank_code(entity: Any) -> Definition | None:
    definitions = (layer.definition for layer in reversed(origins.layers(entity)))
    return next((definition for definition in definitions if "rank" in definition.fields), None)


class Watcher:
    """Keeps the few facts that a decision needs. `Recorder` keeps everything."""

    current: "Watcher"

    def __init__(self, question: Question, skip_rules: frozenset[str]) -> None:
        self.question = question
        self.skip_rules = skip_rules | {question.without_rule} if question.without_rule else skip_rules
        self.candidates: list[Any] = []
        self.ranking: list[Any] = []
        self.reached: list[Any] = []
        self.matched: list[Any] = []
        self.combined: Any = None  # tool, role and user
        self.entity: Any = None  # the same after its rules
        self.request: dict[str, Any] = {}
        self.rank_context: dict[str, Any] = {}
        self.skipped_rank: Definition | None = None
        self.last_tried: str | None = None
        self.final: Any = None
        self.drew_in_rank = False
        self.drew_elsewhere = False
        self.dice = 0
        self.last_draw: tuple[list[Any], list[float], list[Any]] | None = None  # items, weights, result
        self.weights: dict[str, float] = {}

    def condition(self, test: Callable[[Any, Any], bool], rule: Any, context: dict[str, Any]) -> bool:
        self.reached.append(rule)
        matched = not (self.skip_rules and handle(rule) in self.skip_rules) and test(rule, context)
        if matched:
            self.matched.append(rule)
        return matched

    def found(self, kind: type, name: str, entities: list[Any]) -> None:
        """The entries that match one tool id, role or address."""

    def ranking_starts(self, entity: Any) -> None:
        """All destinations have been matched."""

    def drew(self) -> bool:
        before, self.dice = self.dice, chance.draws()
        return before != self.dice

    @property
    def chance(self) -> Chance | None:
        if self.drew_in_rank and len(self.candidates) > 1:
            return "both" if self.drew_elsewhere else "rank"
        return "rule" if self.drew_elsewhere else None


def install_hooks() -> None:
    test, combine, draw = Rule.is_matching, Destination.combine, helpers._weighted_draw

    def drawing(items: list[Any], weights: list[float], k: int) -> list[Any]:
        drawn = draw(items, weights, k)
        Watcher.current.last_draw = list(items), weights, list(drawn)
        return drawn

    def trying(destination: Any, job: Any) -> Any:
        Watcher.current.last_tried = destination.id
        return combine(destination, job)

    helpers._weighted_draw = drawing
    Destination.combine = trying  # type: ignore[method-assign,assignment]
    Rule.is_matching = lambda self, context: Watcher.current.condition(test, self, context)  # type: ignore[method-assign]


class WatchedMapper(EntityToDestinationMapper):
    def __init__(self, loaded: LoadedConfig) -> None:
        super().__init__(loaded.loader, InMemoryAllocationStore())
        self.loaded = loaded

    def _get_common_inherits(self, context: Any, entity_list: Any, entity_type: Any) -> Any:
        inherits = super()._get_common_inherits(context, entity_list, entity_type)
        if inherits and not origins.layers(made := inherits[-1]):
            if isinstance(made, Destination):
                origins.add(made, self.loaded.secure_default)
            else:
                written = {field: Written(value=value) for field, value in fields.flatten(made).items()}
                definition = Definition(kind="tools", key="the tool itself", fields=written)
                origins.add(made, origins.Layer(definition, how="tool"))
        return inherits

    def _find_entities_matching_id(self, context: Any, entity_list: Any, entity_name: str, entity_type: Any) -> Any:
        found = super()._find_entities_matching_id(context, entity_list, entity_name, entity_type)
        Watcher.current.found(entity_type, entity_name, found)
        return found

    def combine_entities(self, entities: Any) -> Any:
        combined = Watcher.current.combined = super().combine_entities(entities)
        if assumed := Watcher.current.question.job.facts.context:
            combined.context = (combined.context or {}) | assumed
        return combined

    def match_and_rank_destinations(self, entity: Any, destinations: Any, context: Any) -> Any:
        watcher = Watcher.current
        watcher.entity = entity
        if only := watcher.question.only:
            destinations = {key: destinations[key] for key in (self.default_inherits, only) if key in destinations}
        return super().match_and_rank_destinations(entity, destinations, context)

    def rank(self, entity: Any, destinations: Any, context: Any) -> Any:
        watcher = Watcher.current
        watcher.candidates = list(destinations)
        watcher.request = {name: context.get(name) for name in _REQUEST if getattr(entity, name) is not None}
        if watcher.question.only or watcher.question.stop_at_candidates:
            return [each for each in destinations if each.id == watcher.question.only]
        if watcher.skip_rules and (code := rank_code(entity)) and watcher.skip_rules.intersection(code.rank_handles):
            watcher.skipped_rank = code
            entity = entity.model_copy(update={"rank": None})
        watcher.ranking_starts(entity)
        if watcher.question.seeds:
            watcher.rank_context = dict(context)
        if entity.rank:
            watcher.drew_elsewhere |= watcher.drew()
        ranked = super().rank(entity, destinations, context)
        if entity.rank:
            watcher.drew_in_rank = watcher.drew()
        # Rank code may return a generator, which TPV would find truthy even when empty.
        watcher.ranking = list(ranked or [])
        watcher.weights = _weights(watcher)
        return watcher.ranking

    def to_galaxy_destination(self, destination: Any) -> Any:
        Watcher.current.final = destination
        return super().to_galaxy_destination(destination)


def _weights(watcher: Watcher) -> dict[str, float]:
    """Only if rank code returned the draw as it was. TPV draws evenly when all weights are 1, or none is above 0."""
    items, weights, drawn = watcher.last_draw or ([], [], [])
    if set(weights) <= {1} or max(weights) <= 0 or list(map(id, drawn)) != list(map(id, watcher.ranking)):
        return {}
    return {
        fields.text(getattr(each, "id", "")): float(max(weight, 0))
        for each, weight in zip(items, weights, strict=False)
    }


_REQUEST = ("cores", "mem", "gpus", "max_cores", "max_mem", "max_gpus")
