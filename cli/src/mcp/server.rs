//! What all tools share: the client, and the rule for which workspaces are on offer.

use ptyard_client::{Client, Files, Shell, Target};

use super::inputs::{OnFile, OnShell};
use super::reply::ToolError;

#[derive(Clone)]
pub struct Server {
    pub client: Client,
    /// The default target. Its workspace is then the only one on offer.
    only: Option<Target>,
}

impl Server {
    pub fn new(client: Client, only: Option<Target>) -> Self {
        Self { client, only }
    }

    pub fn only_workspace(&self) -> Option<&str> {
        self.only.as_ref().map(|only| only.workspace.as_str())
    }

    pub fn shell_target(&self, input: &OnShell) -> Result<Target, ToolError> {
        self.resolve(input.target.as_deref())
    }

    pub fn shell(&self, input: &OnShell) -> Result<Shell, ToolError> {
        let target = self.shell_target(input)?;
        Ok(self.client.shell(&target.name))
    }

    pub fn files(&self, input: &OnFile) -> Result<Files, ToolError> {
        let workspace = self.workspace(input.workspace.as_deref())?;
        Ok(self.client.files(&workspace).anywhere())
    }

    pub fn workspace(&self, given: Option<&str>) -> Result<String, ToolError> {
        Ok(self.resolve(given)?.workspace)
    }

    fn resolve(&self, given: Option<&str>) -> Result<Target, ToolError> {
        let target: Target = match (given, &self.only) {
            (Some(text), _) => text.parse().map_err(ToolError)?,
            (None, Some(only)) => only.clone(),
            (None, None) => return Err(ToolError("name a workspace; the list tool shows them".into())),
        };

        if let Some(only) = self.only_workspace()
            && only != target.workspace
        {
            let message = format!("only the workspace {only} is on offer; its shells are {only} and {only}/NAME");
            return Err(ToolError(message));
        }
        Ok(target)
    }
}
