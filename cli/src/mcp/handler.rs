//! Puts the tools together, and serves them.

use std::sync::Arc;

use anyhow::Result;
use ptyard_client::{Client, Target};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::{ServerHandler, ServiceExt, tool_handler};

use super::server::Server;
use crate::exit::Exit;

pub async fn serve(client: Client, only: Option<Target>) -> Result<Exit> {
    let running = Server::new(client, only).serve(rmcp::transport::stdio()).await?;
    running.waiting().await?;
    Ok(Exit::SUCCESS)
}

#[tool_handler(
    router = tools_of(self),
    name = "ptyard",
    instructions = "Persistent terminals and files in remote workspaces. People may be watching or typing in the same \
                    terminals. Each result ends with a status line in brackets. A terminal's long output keeps its head and tail."
)]
impl ServerHandler for Server {}

fn tools_of(server: &Server) -> ToolRouter<Server> {
    let mut tools = Server::shell_tools() + Server::command_tools() + Server::file_tools();
    if server.only_workspace().is_none() {
        tools += Server::task_tools();
    }

    // Like all JSON that the command prints, the schemas have sorted keys in every build.
    for route in tools.map.values_mut() {
        let schema = Arc::make_mut(&mut route.attr.input_schema);
        schema.sort_keys();
        for value in schema.values_mut() {
            value.sort_all_objects();
        }
    }
    tools
}
