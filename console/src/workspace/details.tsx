import { sessionUrl, type Workspace } from "../api/resources";
import { isArchived } from "../status";
import { Ago } from "../ui/controls";
import { Log } from "../ui/log";

export function Details({ workspace }: { workspace: Workspace }) {
  const { metadata, spec, status = {} } = workspace;
  const url = sessionUrl("Workspace", workspace);
  const hasLogs = Boolean(status.bootId) || isArchived(workspace);
  const facts = {
    Namespace: metadata.namespace,
    Created: <Ago time={metadata.creationTimestamp} />,
    Template: spec.template,
    Image: spec.image,
    // A URL can hold a password.
    Sources: spec.sources?.map(({ git }) => git.replace(/\/\/[^/]*@/, "//")).join(", "),
    Pod: status.pod,
    Volume: status.volumeClaim,
    "Sleeps after": spec.idleTimeout,
    "Expires after": spec.ttl,
    "Agent process": status.agent?.phase,
    "Last termination": status.lastTermination,
    "From a terminal": <code>{`ptyard -n ${metadata.namespace} attach ${metadata.name}`}</code>,
  };

  return (
    <div class="details">
      <section class="panel">
        <h2 class="bar">Overview</h2>
        <dl>
          {Object.entries(facts).map(
            ([name, value]) =>
              value && (
                <div key={name}>
                  <dt>{name}</dt>
                  <dd>{value}</dd>
                </div>
              ),
          )}
        </dl>
      </section>
      <section class="panel">
        <h2 class="bar">Conditions</h2>
        <dl>
          {status.conditions?.map((condition) => (
            <div key={condition.type}>
              <dt>{condition.type}</dt>
              <dd>
                {condition.status} · {condition.reason} · <Ago time={condition.lastTransitionTime} />
                <p class="hint">{condition.message}</p>
              </dd>
            </div>
          ))}
        </dl>
      </section>
      {hasLogs && <Log title="Setup log" url={`${url}/log/setup`} />}
      {hasLogs && <Log title="Agent log" url={`${url}/log/agent`} />}
    </div>
  );
}
