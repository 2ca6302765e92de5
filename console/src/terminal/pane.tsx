import { Eye, RotateCw, SquareTerminal, Trash2 } from "lucide-preact";
import type { JSX } from "preact";
import { shortName, type Shell } from "../api/resources";
import { useRight } from "../state/rights";
import { go, href, type WorkspaceRoute } from "../state/route";
import { shellState } from "../status";
import { Button, IconButton } from "../ui/controls";
import { Empty } from "../ui/states";
import { TabStrip } from "../ui/tab-strip";
import { confirmDelete, confirmRestart, newTerminal } from "./dialogs";
import { rightsToType, rightTo, rightToCreate } from "./rights";
import { ShellView } from "./shell-view";
import "../styles/terminal.css";

interface Props {
  route: WorkspaceRoute;
  shells: Shell[];
  archived: boolean;
}

export function TerminalPane({ route, shells, archived }: Props): JSX.Element {
  const shell = route.shell ? shells.find((it) => it.metadata.name === route.shell) : shells[0];
  const tabs = shells.map((it) => ({
    name: shortName(it),
    href: href({ ...route, shell: it.metadata.name }),
    state: shellState(it),
    current: it === shell,
  }));
  const add = { right: rightToCreate(route.namespace), onClick: () => newTerminal(route, shells) };

  return (
    <section class="pane" aria-label="Terminal">
      <TabStrip label="Terminals" tabs={tabs} add={{ label: "New terminal", ...add }}>
        {shell && <Controls route={route} shell={shell} archived={archived} />}
      </TabStrip>
      {shell ? (
        <ShellView key={shell.metadata.uid} shell={shell} readOnly={Boolean(route.readonly)} archived={archived} />
      ) : (
        <Empty icon={SquareTerminal} title={route.shell ? `No terminal is named ${route.shell}` : "No terminals"}>
          <p>A terminal keeps running when you close this page.</p>
          <Button class="primary" {...add}>
            Open a terminal
          </Button>
        </Empty>
      )}
    </section>
  );
}

function Controls({ route, shell, archived }: { route: WorkspaceRoute; shell: Shell; archived: boolean }) {
  const typing = useRight(rightsToType(shell));

  return (
    <>
      {!archived && (
        <IconButton
          icon={Eye}
          label="Read-only"
          verdict={typing}
          pressed={Boolean(route.readonly) || typing.allowed === false}
          onClick={() => go({ ...route, readonly: route.readonly ? undefined : "1" })}
        />
      )}
      <IconButton
        icon={RotateCw}
        label="Restart terminal"
        right={rightTo("patch", shell)}
        onClick={() => confirmRestart(shell)}
      />
      <IconButton
        icon={Trash2}
        label="Delete terminal"
        right={rightTo("delete", shell)}
        onClick={() => confirmDelete(route, shell)}
      />
    </>
  );
}
