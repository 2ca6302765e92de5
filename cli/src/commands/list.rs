//! `ls`, without `--watch`.

use anyhow::{Result, bail};
use ptyard_client::Client;

use crate::args::ListArgs;
use crate::exit::Exit;
use crate::listing::{Listing, Scope};
use crate::output::Format;

pub async fn run(client: &Client, format: Format, args: ListArgs) -> Result<Exit> {
    let scope = Scope::from_flag(args.all_namespaces);
    let listing = Listing::fetch(client, args.workspace.as_deref(), scope).await?;

    if !listing.is_empty() {
        return format.show(&listing.to_json(), &listing.to_table(scope));
    }
    match args.workspace {
        Some(name) => bail!("there is no workspace {name:?} in the namespace {:?}", client.namespace()),
        None => format.confirm(&listing.to_json(), "there are no workspaces here; `ptyard create NAME` makes one"),
    }
}
