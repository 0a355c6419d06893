use kfx_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Settings {
    /// Who pays for these objects.
    cost_centre: String,
}

fn label(settings: Settings, items: &Items) -> Result<()> {
    for object in items.writable() {
        object.set_label("corp.example/cost-centre", &settings.cost_centre);
        for mut pod in object.edit().pods() {
            pod.set_label("corp.example/cost-centre", &settings.cost_centre);
        }
    }
    Ok(())
}

transformer!(label);
