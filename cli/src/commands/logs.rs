//! `logs`: a session's output, its recording, or what the workspace's setup printed.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use ptyard_api::Shell;
use ptyard_client::{Client, Error, Log, Sourced, Target};
use ptyard_protocol::attach::{CastQuery, LogQuery};
use serde_json::json;

use crate::args::LogsArgs;
use crate::exit::Exit;
use crate::output::{self, Format, note, print};
use crate::source;

pub async fn run(client: &Client, format: Format, args: LogsArgs) -> Result<Exit> {
    if args.setup {
        return print_setup_log(client, format, &args.target.workspace).await;
    }

    let shell = client.shell(&args.target.name);
    let session_id = if args.previous { Some(previous_session_id(client, &args.target).await?) } else { None };

    if args.cast {
        let recording = shell.cast_sourced(&CastQuery { session_id }).await?;
        source::warn(&recording);
        print_stream(recording.value).await?;
        return Ok(Exit::SUCCESS);
    }

    let query = LogQuery { session_id, offset: args.offset, raw: args.raw, follow: args.follow };
    let log = shell.log_sourced(&query).await?;
    source::warn(&log);

    let dropped = log.value.start.saturating_sub(args.offset.unwrap_or(0));
    if dropped > 0 {
        note(format!("[{dropped} earlier bytes are no longer kept]"));
    }
    // Plain text says so in its own last line.
    if log.incomplete && args.raw {
        note("[later output may be missing]");
    }

    match format {
        Format::Text => print_stream(log.value.body).await?,
        Format::Json => print_as_json(log, &query).await?,
    }
    Ok(Exit::SUCCESS)
}

async fn print_setup_log(client: &Client, format: Format, workspace: &str) -> Result<Exit> {
    let output = client.setup_log_sourced(workspace).await?;

    // git redraws its progress with carriage returns.
    let text = output.value.replace("\r\n", "\n").replace('\r', "\n");
    source::show(format, output.map(|output| json!({"output": output})), &text)
}

async fn previous_session_id(client: &Client, target: &Target) -> Result<String> {
    let shell = client.api::<Shell>()?.get(&target.name).await.map_err(Error::from)?;
    let status = shell.status.unwrap_or_default();

    let previous = status.previous.first().with_context(|| format!("{target} has had no earlier session"))?;
    Ok(previous.session_id.clone())
}

async fn print_stream(mut pieces: BoxStream<'static, ptyard_client::Result<Bytes>>) -> Result<()> {
    while let Some(piece) = pieces.try_next().await? {
        print(piece)?;
    }
    Ok(())
}

async fn print_as_json(mut sourced: Sourced<Log>, query: &LogQuery) -> Result<()> {
    let log = &mut sourced.value;
    let mut bytes = Vec::new();
    while let Some(piece) = log.body.try_next().await? {
        bytes.extend(piece);
    }

    let mut answer = json!({"sessionId": log.session_id, "start": log.start, "offset": log.offset});
    if query.raw {
        answer["outputBase64"] = json!(BASE64_STANDARD.encode(&bytes));
    } else {
        answer["output"] = json!(String::from_utf8_lossy(&bytes));
    }
    if sourced.incomplete {
        answer["incomplete"] = json!(true);
    }
    output::print_json(&source::labelled(sourced.with(answer)))
}
