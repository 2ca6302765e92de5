// The claims that have outlived their workspaces.

import { ForbiddenError } from "@ptyard/sdk/web";
import { HardDrive, Lock } from "lucide-preact";
import type { JSX } from "preact";
import { useCallback, useState } from "preact/hooks";
import { getNamespaces, listClaims } from "../api/server";
import { useCell } from "../state/cell";
import { config, inventory, type Config } from "../state/live";
import { useLoad } from "../state/use-load";
import { usePolled } from "../state/use-polled";
import { messageOf } from "../text";
import { Button } from "../ui/button";
import { Ago, Badge } from "../ui/controls";
import { Empty, Failure, Loading, Notice } from "../ui/states";
import { Command } from "./command";
import { newWorkspace } from "./create";
import { limits } from "./limits";
import { retainedVolumes, WORKSPACE_LABEL, type RetainedVolume } from "./retained";
import { toCreate } from "./rights";

export function VolumeList(): JSX.Element {
  const scope = useCell(config);
  const [chosen, setChosen] = useState<string>();
  if (!scope) return <Loading />;

  const namespace = chosen ?? scope.namespace;
  return (
    <>
      <header class="page-header">
        <div class="grow">
          <h1>Retained volumes</h1>
          <p class="hint">
            Files that have outlived their workspace in {namespace}. They stay until someone deletes them.
          </p>
        </div>
        {scope.allNamespaces && <NamespaceSelect value={namespace} onChange={setChosen} />}
      </header>
      <Volumes scope={{ ...scope, namespace, allNamespaces: false }} />
    </>
  );
}

/** The page's server lists claims in one namespace at a time. */
function NamespaceSelect({ value, onChange }: { value: string; onChange: (namespace: string) => void }) {
  const listed = useLoad(useCallback(() => getNamespaces(), []));
  const namespaces = new Set([value, ...(listed.value?.namespaces ?? [])]);

  return (
    <select
      aria-label="Namespace of the volumes"
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {[...namespaces].sort().map((namespace) => (
        <option key={namespace}>{namespace}</option>
      ))}
    </select>
  );
}

function Volumes({ scope }: { scope: Config }) {
  const { namespace } = scope;
  const workspaces = useCell(inventory).Workspace;
  const load = useCallback((signal: AbortSignal) => listClaims(namespace, WORKSPACE_LABEL, signal), [namespace]);
  const { value, error, reload } = usePolled(load, limits.claimsPollMs);

  if (error instanceof ForbiddenError || workspaces.forbidden) {
    const kind = workspaces.forbidden ? "workspaces" : "PersistentVolumeClaims";
    return (
      <Empty icon={Lock} title="You may not see retained volumes">
        <p>
          That takes the right to list {kind} in {namespace}, which the role ptyard-manage has.
        </p>
      </Empty>
    );
  }
  if (!value && error !== undefined) {
    return <Failure title="The volumes cannot be listed" message={messageOf(error)} retry={reload} />;
  }
  if (!value || !workspaces.objects) return <Loading />;

  const volumes = retainedVolumes(value.claims, workspaces.objects);
  return (
    <>
      {error !== undefined && <Notice tone="attention">This may be out of date: {messageOf(error)}</Notice>}
      {value.more && <Notice tone="attention">Only the first {value.claims.length} claims were looked at.</Notice>}
      {volumes.length === 0 ? (
        <Empty icon={HardDrive} title="No retained volumes">
          <p>A workspace's volume stays when it is deleted, unless its settings say otherwise. It then shows here.</p>
        </Empty>
      ) : (
        <div class="page-body">
          <ul class="panel volume-list" aria-label="Retained volumes">
            {volumes.map((volume) => (
              <Volume key={volume.claim.metadata.uid} volume={volume} scope={scope} />
            ))}
          </ul>
        </div>
      )}
    </>
  );
}

function Volume({ volume: { claim, workspace, isNameTaken }, scope }: { volume: RetainedVolume; scope: Config }) {
  const { name, namespace, creationTimestamp, deletionTimestamp } = claim.metadata;
  const size = claim.status?.capacity?.storage ?? claim.spec.resources?.requests?.storage;

  return (
    <li>
      <div>
        <div class="row">
          <h2>{name}</h2>
          {deletionTimestamp && <Badge state={{ label: "Being deleted", tone: "attention" }} />}
        </div>
        <p class="hint">
          {size} · made <Ago time={creationTimestamp} /> for {workspace}
        </p>
      </div>
      {!deletionTimestamp && (
        <>
          <div class="volume-step">
            <p class="hint">
              {isNameTaken
                ? `${workspace} now has other storage. To use this again, name it as “Existing claim” in a workspace's settings.`
                : `A new workspace named ${workspace} gets these files.`}
            </p>
            {!isNameTaken && (
              <Button right={toCreate(namespace)} onClick={() => newWorkspace(scope, workspace)}>
                Use again
              </Button>
            )}
          </div>
          <div class="volume-step">
            <p class="hint">This deletes it and all its files, for good.</p>
            <Command text={`kubectl -n ${namespace} delete pvc ${name}`} purpose={`delete ${name}`} />
          </div>
        </>
      )}
    </li>
  );
}
