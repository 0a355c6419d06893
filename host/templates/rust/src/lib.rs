use kfx_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Who owns these objects. The default is `platform`.
    team: Option<String>,
}

fn label(settings: Settings, items: &Items) -> Result<()> {
    let team = settings.team.as_deref().unwrap_or("platform");
    for object in items.writable() {
        object.set_label("example.com/team", team);
    }
    Ok(())
}

transformer!(label);
