"""Finding goals by meaning, with the optional `embeddings` extra."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from threading import Lock
from typing import Any
from uuid import UUID

import numpy as np
from django.conf import settings
from django.db.models import Q
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

from plans.models import GoalVector

#: Goals less alike than this are unrelated.
RELATED = 0.45
BATCH = 128
_lock = Lock()


@cache
def _model(name: str) -> TextEmbedding:
    if name.lower() not in (each["model"].lower() for each in TextEmbedding.list_supported_models()):
        # Any other name is a sentence-transformers model on Hugging Face that has an ONNX export.
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=0)
    return TextEmbedding(name, cache_dir=str(settings.PLANNER_HOME / "embeddings"), threads=1)


def _embed(goals: Sequence[str]) -> Any:
    with _lock:
        model = _model(settings.PLANNER_EMBEDDING_MODEL)
    vectors = np.array(list(model.embed([goal[:2000] for goal in goals])), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def embed_pending() -> None:
    """Embed the oldest goals that have no vector from the present model. The sweep calls this until none is left."""
    name = settings.PLANNER_EMBEDDING_MODEL
    pending = GoalVector.objects.filter(Q(model__lt=name) | Q(model__gt=name)).order_by("pk")
    if rows := list(pending.values_list("pk", "plan__goal")[:BATCH]):
        vectors = _embed([goal for _, goal in rows])
        done = [
            GoalVector(pk=pk, model=name, vector=each.tobytes()) for (pk, _), each in zip(rows, vectors, strict=True)
        ]
        GoalVector.objects.bulk_update(done, ["model", "vector"])


@dataclass
class _Index:
    """A namespace's vectors in this process's memory, topped up from the database at each search."""

    last: int = 0
    plans: list[UUID] = field(default_factory=list)
    matrix: Any = None


@cache
def _index(model: str, namespace_id: int) -> _Index:
    return _Index()


def nearest(namespace_id: int, goal: str, count: int) -> dict[UUID, float]:
    """The plans whose goals are nearest in meaning, with their cosines."""
    name = settings.PLANNER_EMBEDDING_MODEL
    with _lock:
        index = _index(name, namespace_id)
        fresh = GoalVector.objects.filter(model=name, namespace_id=namespace_id, pk__gt=index.last).order_by("pk")
        if rows := list(fresh.values_list("pk", "plan_id", "vector")):
            added = np.stack([np.frombuffer(vector, np.float32) for _, _, vector in rows])
            index.matrix = added if index.matrix is None else np.vstack([index.matrix, added])
            index.last, index.plans = rows[-1][0], index.plans + [plan for _, plan, _ in rows]
        plans, matrix = index.plans, index.matrix
    if not plans:
        return {}
    scores = matrix @ _embed([goal])[0]
    return {
        plans[place]: min(1.0, float(scores[place]))
        for place in np.argsort(scores)[-count:]
        if scores[place] >= RELATED
    }
