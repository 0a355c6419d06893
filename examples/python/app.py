"""Gives every container the resource requests that it lacks.

In this folder: `pip install componentize-py`, then `kfx transformer test`.
"""

import json

from wit_world import exports
from wit_world.imports import host
from wit_world.imports.resources import Items

DESCRIPTION = {
    "name": "default-requests",
    "version": "0.1.0",
    "summary": "Gives every container the resource requests that it lacks",
    "settings": {
        "type": "object",
        "properties": {
            "cpu": {"description": "Such as `100m`.", "type": "string"},
            "memory": {"description": "Such as `128Mi`.", "type": "string"},
        },
    },
}

WORKLOADS = {"DaemonSet", "Deployment", "Job", "StatefulSet"}
CONTAINERS = "/spec/template/spec/containers"


def fill(items: Items, workload: int, defaults: dict[str, str]) -> None:
    containers = json.loads(items.get(workload, CONTAINERS) or "[]")
    for index, container in enumerate(containers):
        resources = container.get("resources") or {}
        # Kubernetes takes a limit as the request, where there is none.
        given = (resources.get("requests") or {}) | (resources.get("limits") or {})
        for name in defaults.keys() - given.keys():
            pointer = f"{CONTAINERS}/{index}/resources/requests/{name}"
            items.set(workload, pointer, json.dumps(defaults[name]))
            host.log(host.Level.DEBUG, f"{container['name']} lacked {name}", workload)


class Guest(exports.Guest):
    def describe(self) -> str:
        return json.dumps(DESCRIPTION)

    def transform(self, settings: str, items: Items) -> None:
        for entry in json.loads(items.entries()):
            if entry["writable"] and entry["kind"] in WORKLOADS:
                fill(items, entry["id"], json.loads(settings))
