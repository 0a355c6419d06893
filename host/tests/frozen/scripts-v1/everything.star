"""Uses each function that a script has."""

describe(
    version = "1.0",
    capabilities = ["lookup"],
    settings = {"tag": {"type": "string"}, "name": {"type": "string", "default": "new"}},
)

web = objects(kind = ["Pod"], name = "web", namespace = "shop", labels = {"app": "web"})[0]
old = objects("ConfigMap", group = "")[0]
text = old["data"]["config.yaml"]
tag = settings["tag"]

for container in containers(object = web):
    container["image"] += f":{tag}"

for template in templates():
    ensure(template["metadata"], "annotations", {})["kind"] = copy(owner(template["spec"]))["kind"]

new = add({
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": settings["name"], "namespace": "shop"},
    "data": {
        "base64": base64.decode(base64.encode("a")) + base64.encode("b"),
        "counts": str([len(objects()), len(objects(readonly = True)), len(pods(object = web))]),
        "json": json.encode(json.decode("[1, 2.5]"), pretty = True),
        "live": str(lookup(web)),
        "set": str(len(set([1, 1]))),
        "yaml": yaml.encode(yaml.decode(text) | {"b": 2}, like = text),
    },
}, beside = old)
remove(old)
depends_on(new, web, until = "exists")
warn(web, "was changed")
print("done")

if not pods(readonly = True):
    deny(None, "there is no pod")
