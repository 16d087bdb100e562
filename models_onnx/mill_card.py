"""A milling grader's metadata."""

from granaryd.models_onnx.card import Card


class MillCard(Card, frozen=True, kw_only=True, tag="milling"):
    pass
