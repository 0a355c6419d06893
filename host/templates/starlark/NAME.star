"""Labels every object with the team that owns it."""

describe(
    version = "0.1.0",
    settings = {
        "team": {"type": "string", "default": "platform", "description": "Who owns these objects."},
    },
)

for object in objects():
    ensure(object["metadata"], "labels", {})["example.com/team"] = settings["team"]
