//! What kfctl's cloud plugins did to parameters and overlays. Their provisioning is left out.

use anyhow::Result;
use base64::prelude::*;

use super::application::{Application, Applications, MAIN_STACK};
use super::parameters::seed;
use crate::config::kfdef::{Aws, Database, Gcp, KfDef, Plugin};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::Located;
use crate::ui::Warnings;

const ALB_CONTROLLER: &str = "aws-alb-ingress-controller";

/// Applications that became a part of the main stack.
const IN_MAIN_STACK: [&str; 3] = ["profiles", "default-install", ALB_CONTROLLER];

/// Parameters that the stock KfDefs have only for a plugin to fill in.
const PLACEHOLDERS: [(&str, &str); 5] = [
    ("clusterName", "kubeflow-aws"),
    ("ipName", "test1-ip"),
    ("minioPd", "test1-storage-artifact-store"),
    ("mysqlPd", "test1-storage-metadata-store"),
    ("profile-name", "anonymous"),
];

const BCRYPT_COST: u32 = 10;
const PROFILE_NAME_BYTES: usize = 30;

pub fn apply(kfdef: &KfDef, applications: &mut Applications, warnings: &Warnings) -> Result<()> {
    for plugin in &kfdef.plugins {
        let mut effects = Effects { kfdef, applications, warnings, origin: plugin.origin };
        match &plugin.value {
            Plugin::Gcp(gcp) => effects.gcp(gcp)?,
            Plugin::Aws(aws) => effects.aws(aws)?,
            Plugin::Other(_) => {}
        }
        Diagnostic::new(format!(
            "kfx creates no cloud resources or login Secrets for {}",
            plugin.kind()
        ))
        .at(plugin.origin)
        .hint("create the cluster, its roles and those Secrets yourself")
        .warn(warnings);
    }
    Ok(())
}

/// Quotes neither value, since one may be a password.
pub fn warn_of_displaced(application: &Application, warnings: &Warnings) {
    let Application { name, parameters, overrides, displaced, .. } = application;
    for (key, written) in displaced {
        let winner = &parameters[key];
        let is_meant = !written.is_empty() && !PLACEHOLDERS.contains(&(key, written));
        if is_meant && **written != **winner && !overrides.contains_key(key) {
            Diagnostic::new(format!(
                "as in kfctl, the plugin at {} overrides `{name}.{key}`",
                winner.origin
            ))
            .at(written.origin)
            .hint(format!("remove the parameter, or keep its value with `--set {name}.{key}=…`"))
            .warn(warnings);
        }
    }
}

/// Each passes over an application that the KfDef does not list.
struct Effects<'a> {
    kfdef: &'a KfDef,
    applications: &'a mut Applications,
    warnings: &'a Warnings,
    origin: Origin,
}

impl Effects<'_> {
    fn gcp(&mut self, gcp: &Gcp) -> Result<(), Diagnostic> {
        let Gcp { project, email, .. } = gcp;
        for (key, value) in [("project", project), ("email", email)] {
            if value.is_empty() {
                return Err(Diagnostic::new(format!("the GCP plugin has no `{key}`"))
                    .at(self.origin)
                    .hint("set `project` and `email` in its `spec`: kfctl asked gcloud, and kfx does not"));
            }
        }
        let name = &self.kfdef.name;
        let account = format!("{name}-user@{project}.iam.gserviceaccount.com");
        self.set("profiles", [("admin", email.as_str()), ("gcp-sa", &account)]);
        self.set(
            "default-install",
            [("user", email.as_str()), ("profile-name", &profile_name(email))],
        );

        let or = |given: &str, default| if given.is_empty() { default } else { given.to_owned() };
        let ip_name = or(&gcp.ip_name, format!("{name}-ip"));
        let hostname = or(&gcp.hostname, format!("{name}.endpoints.{project}.cloud.goog"));
        let ingress =
            [("project", project.as_str()), ("ipName", &ip_name), ("hostname", &hostname)];
        let mut folders = self.kfdef.entries.iter().map(|entry| &entry.kustomize_config.repo_ref);
        if folders.any(|folder| *folder.path == "common/basic-auth") {
            self.set("basic-auth-ingress", ingress);
            self.set("istio", [("clusterRbacConfig", "OFF")]);
        } else {
            self.set("iap-ingress", ingress);
            self.set("iap-ingress", [("appName", name)]);
        }
        if gcp.create_pipeline_persistent_storage.unwrap_or(true) {
            self.set("minio", [("minioPd", &format!("{name}-storage-artifact-store"))]);
            self.set("mysql", [("mysqlPd", &format!("{name}-storage-metadata-store"))]);
        }
        Ok(())
    }

    fn aws(&mut self, aws: &Aws) -> Result<()> {
        let name = self.kfdef.name.as_str();
        let cluster_key =
            if self.applications.uses_stacks { "cluster-name" } else { "clusterName" };
        self.set(ALB_CONTROLLER, [(cluster_key, name)]);
        self.aws_login(aws)?;
        if aws.enable_node_group_log {
            self.set("fluentd-cloud-watch", [("clusterName", name), ("region", &aws.region)]);
        }
        if let Some(database) = &aws.managed_relation_database {
            self.aws_database(database);
        }
        Ok(())
    }

    fn aws_database(&mut self, Database { host, port, username, password }: &Database) {
        let (host, user, password) = (host.as_str(), username.as_str(), password.as_str());
        self.applications.list.retain(|application| *application.name != "mysql");
        self.swap_overlay("metadata", Some("db"), "external-mysql");
        self.set("metadata", [("MYSQL_HOST", host), ("MYSQL_PORT", port)]);
        self.set("metadata", [("MYSQL_USERNAME", user), ("MYSQL_ROOT_PASSWORD", password)]);
        self.swap_overlay("api-service", None, "external-mysql");
        self.set(
            "api-service",
            [("mysqlHost", host), ("mysqlUser", user), ("mysqlPassword", password)],
        );
        if ["metadata", "api-service"].iter().all(|name| self.applications.get_mut(name).is_none())
        {
            Diagnostic::new("`managedRelationDatabase` has no effect, as in kfctl")
                .at(self.origin)
                .cause("it is for the applications `metadata` and `api-service`, and neither is listed")
                .hint("point the stack at the database with an overlay or a Pipeline's `patches`").warn(self.warnings);
        }
    }

    fn aws_login(&mut self, Aws { auth, .. }: &Aws) -> Result<()> {
        let basic = auth.basic_auth.as_ref();
        if let Some((user, password)) =
            basic.and_then(|basic| Some((&basic.username, basic.password.text()?)))
        {
            let salt = seed(self.kfdef, "dex")[..16].try_into()?;
            let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, salt).map_err(|error| {
                Diagnostic::new("cannot hash the password").at(self.origin).cause(error)
            })?;
            let hash = BASE64_STANDARD.encode(hash.format_for_version(bcrypt::Version::TwoA));
            self.set("dex", [("static_email", user.as_str()), ("static_password_hash", &hash)]);
        } else if let Some(cognito) = &auth.cognito {
            self.set(
                "istio-ingress",
                [
                    ("CognitoUserPoolArn", &*cognito.cognito_user_pool_arn),
                    ("CognitoUserPoolDomain", &cognito.cognito_user_pool_domain),
                    ("CognitoAppClientId", &cognito.cognito_app_client_id),
                    ("certArn", &cognito.cert_arn),
                ],
            );
        } else if let Some(oidc) = &auth.oidc {
            self.swap_overlay("istio-ingress", Some("cognito"), "oidc");
            self.set(
                "istio-ingress",
                [
                    ("oidcIssuer", oidc.oidc_issuer.as_str()),
                    ("oidcAuthorizationEndpoint", &oidc.oidc_authorization_endpoint),
                    ("oidcTokenEndpoint", &oidc.oidc_token_endpoint),
                    ("oidcUserInfoEndpoint", &oidc.oidc_user_info_endpoint),
                    ("certArn", &oidc.cert_arn),
                    ("oidcSecretName", "alb-oidc-secret"),
                ],
            );
            self.set("istio", [("clusterRbacConfig", "ON")]);
        }
        Ok(())
    }

    fn set<const N: usize>(&mut self, name: &'static str, values: [(&str, impl AsRef<str>); N]) {
        let uses_stacks = self.applications.uses_stacks;
        let host = if uses_stacks && IN_MAIN_STACK.contains(&name) { MAIN_STACK } else { name };
        let Some(application) = self.applications.get_mut(host) else { return };
        let parameters = if uses_stacks {
            application.stack_parameters.entry(name).or_default()
        } else {
            &mut application.parameters
        };
        // A setting that was left out clears nothing.
        for (key, value) in values.iter().filter(|(_, value)| !value.as_ref().is_empty()) {
            let value = Located { value: value.as_ref().to_owned(), origin: self.origin };
            let old = parameters.insert((*key).to_owned(), value);
            if let Some(old) = old.filter(|_| !uses_stacks) {
                application.displaced.entry((*key).to_owned()).or_insert(old);
            }
        }
    }

    fn swap_overlay(&mut self, name: &str, old: Option<&str>, new: &str) {
        if !self.applications.uses_stacks
            && let Some(application) = self.applications.get_mut(name)
        {
            application.overlays.retain(|overlay| Some(overlay.as_str()) != old);
            application.overlays.push(Located { value: new.to_owned(), origin: self.origin });
        }
    }
}

/// A valid namespace name for any address.
fn profile_name(email: &str) -> String {
    let whole = format!("kubeflow-{}", email.to_lowercase().replace('.', "-"));
    let valid = whole.chars().take_while(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    valid.take(PROFILE_NAME_BYTES).collect::<String>().trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_gives_a_valid_profile_name() {
        for (email, name) in [
            ("Jo.Li+x@example.com", "kubeflow-jo-li"),
            ("twenty.letters.of.it.more@example.com", "kubeflow-twenty-letters-of-it"),
            ("_@example.com", "kubeflow"),
            ("zoë@example.com", "kubeflow-zo"),
        ] {
            assert_eq!(profile_name(email), name);
        }
    }
}
