//! The connection form against a server that answers.

use std::fs;

use super::*;
use crate::{
    config::{Config, Overrides},
    testing::langgraph::LangGraphEnv,
};

#[tokio::test]
async fn a_langgraph_server_that_is_tried_as_eacp_leads_the_operator_to_the_kind_field() {
    let server = LangGraphEnv::new().await;
    let folder = tempfile::tempdir().unwrap();
    let config_path = folder.path().join("config.toml");
    fs::write(&config_path, "actor = 'me'").unwrap();
    let state_folder = folder.path().join("state");
    let config = Config::load_from(config_path, state_folder, &Overrides::default()).unwrap();

    drive(&Services::new(config), (100, 30), async |screen| {
        screen.see("Connect to your first agent").await;

        screen.keys(&server.proxy.url);
        screen.keys("<Enter><Enter><Enter>any-token<Enter><Enter>");

        screen.see("▸ Kind").await;
        assert!(!screen.text().contains("\"langgraph\""));
    })
    .await;
}
