//! `history`: the revisions of an installation. It needs no config.

use anyhow::Result;
use serde::Serialize;

use crate::cluster::Cluster;
use crate::cluster::history::{History, Revision};
use crate::cluster::installation::Installation;
use crate::cluster::inventory::Store;

#[derive(Serialize)]
pub struct Revisions {
    pub installation: Installation,
    /// Oldest first.
    pub revisions: Vec<Revision>,
}

impl Cluster {
    pub(crate) async fn history(&self) -> Result<Revisions> {
        let Self { api, installation, .. } = self;
        let reading = async {
            let history = History::fetch(api, installation).await;
            let revisions =
                history.map_err(|fault| self.read_failure(fault, "read the history"))?.revisions;
            if revisions.is_empty()
                && Store::fetch(api, installation).await.is_ok_and(|it| it.is_empty())
            {
                return Err(self.not_installed().into());
            }
            Ok(Revisions { installation: installation.clone(), revisions })
        };
        self.cancellation.run(reading).await
    }
}
