"""The config's JSON schema, made from its models."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from benchgrid.config.models import Config


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        """Defaults are left out: the models hold them in base units, which is not how they are typed."""
        return self.generate_inner(schema["schema"])


def _as_typed(node: Any) -> Any:
    """Allow what the models allow before validating: one value for a list, an empty section, x- keys."""
    if isinstance(node, list):
        return [_as_typed(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _as_typed(value) for key, value in node.items()}
    if node.get("additionalProperties") is False:
        node |= {"type": ["object", "null"], "patternProperties": {"^x-": {}}}
    if node.pop("x-one-or-many", False):
        items = node.pop("items")
        del node["type"]
        node["anyOf"] = [items, {"type": "array", "items": items}]
    return node


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_ForEditors)
    return {"$schema": _ForEditors.schema_dialect, **_as_typed(schema), "title": "benchgrid configuration"}
