import { CircleAlert } from "lucide-preact";
import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import { workspaceOf } from "../api/client";
import type { Workspace } from "../api/resources";
import { useHandle } from "../api/use-handle";
import { useRight } from "../state/rights";
import { href, type WorkspaceRoute } from "../state/route";
import { usePolled } from "../state/use-polled";
import { harmless } from "../text";
import { limits } from "./limits";
import { toChange } from "./rights";
import { diagnose, failedRepository, SETUP_HEADLINES, type SetupReason } from "./setup-failure";

interface Props {
  route: WorkspaceRoute;
  workspace: Workspace;
  reason: SetupReason;
}

/** Names the cause of a failed clone or setup, and leads to its log and to where it is mended. */
export function SetupBanner({ route, workspace, reason }: Props): JSX.Element {
  const handle = useHandle(workspaceOf, workspace);
  const load = useCallback((signal: AbortSignal) => handle.setupLog({ signal }), [handle]);
  const log = usePolled(reason === "SetupFailed" ? undefined : load, limits.diagnosisPollMs);
  const mayChange = useRight(toChange(workspace));

  const { cause, remedy } = diagnose(workspace, log.value?.text ?? "");
  const repository = failedRepository(workspace);
  const headline = repository ? `${harmless(repository)} could not be cloned` : SETUP_HEADLINES[reason];

  return (
    <section class="panel page-banner setup-banner" aria-label="Setup failure">
      <CircleAlert class="bad" />
      <div class="grow" role="alert">
        <h2>{headline}</h2>
        <p>
          {harmless(cause)} <span class="quiet">{remedy} It is tried again by itself.</span>
        </p>
      </div>
      <div class="row">
        <a class="button" href={href({ ...route, tab: "details", log: "setup" })}>
          Show the log
        </a>
        {mayChange.allowed && route.tab !== "settings" && (
          <a class="button primary" href={href({ ...route, tab: "settings" })}>
            Open the settings
          </a>
        )}
      </div>
    </section>
  );
}
