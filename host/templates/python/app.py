"""A kfx transformer. vendor/kfx/wit/transformer.wit documents the interface."""

import json

from wit_world import exports
from wit_world.imports.resources import Items

DESCRIPTION = {
    "name": "{{name}}",
    "version": "0.1.0",
    "summary": "Labels every object with its team",
    "settings": {
        "type": "object",
        "properties": {
            "team": {
                "description": "Who owns these objects.",
                "type": "string",
                "default": "platform",
            },
        },
    },
}

# In a JSON pointer, the `/` of example.com/team is written `~1`.
LABEL = "/metadata/labels/example.com~1team"


class Guest(exports.Guest):
    def describe(self) -> str:
        return json.dumps(DESCRIPTION)

    def transform(self, settings: str, items: Items) -> None:
        team = json.loads(settings).get("team", "platform")
        for entry in json.loads(items.entries()):
            if entry["writable"]:
                items.set(entry["id"], LABEL, json.dumps(team))
