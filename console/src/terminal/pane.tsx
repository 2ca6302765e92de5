import { Eye, RotateCw, SquareTerminal, Trash2 } from "lucide-preact";
import { useCallback } from "preact/hooks";
import { create, patchSpec, remove, restart } from "../api/changes";
import { mayAttach } from "../api/http";
import { condition, freeName, sessionUrl, shortName, summary, type Shell } from "../api/resources";
import { go, href, type WorkspaceRoute } from "../state/route";
import { useLoad } from "../state/use-load";
import { shellState } from "../status";
import { IconButton } from "../ui/controls";
import { Check, Field, NameField, openDialog } from "../ui/dialog";
import { Empty, Failure, Loading } from "../ui/states";
import { TabStrip } from "../ui/tab-strip";
import { attempt } from "../ui/toasts";
import { ArchivedTerminal } from "./archived-terminal";
import { LiveTerminal } from "./live-terminal";

export function TerminalPane({
  route,
  shells,
  archived,
}: {
  route: WorkspaceRoute;
  shells: Shell[];
  archived: boolean;
}) {
  const shell = route.shell ? shells.find((it) => it.metadata.name === route.shell) : shells[0];
  const tabs = shells.map((it) => ({
    name: shortName(it),
    href: href({ ...route, shell: it.metadata.name }),
    state: shellState(it),
    current: it === shell,
  }));
  const add = () => newTerminal(route, shells);

  return (
    <section class="pane" aria-label="Terminal">
      <TabStrip label="Terminals" tabs={tabs} add={{ label: "New terminal", onClick: add }}>
        {shell && (
          <>
            <IconButton
              icon={Eye}
              label="Read-only"
              pressed={Boolean(route.readonly)}
              onClick={() => go({ ...route, readonly: route.readonly ? undefined : "1" })}
            />
            <IconButton icon={RotateCw} label="Restart terminal" onClick={() => confirmRestart(shell)} />
            <IconButton icon={Trash2} label="Delete terminal" onClick={() => confirmDelete(route, shell)} />
          </>
        )}
      </TabStrip>
      {shell && archived ? (
        <ArchivedTerminal key={shell.metadata.uid} shell={shell} />
      ) : shell ? (
        <ShellView key={shell.metadata.uid} shell={shell} readOnly={Boolean(route.readonly)} />
      ) : (
        <Empty icon={SquareTerminal} title={route.shell ? `No terminal is named ${route.shell}` : "No terminals"}>
          <p>A terminal keeps running when you close this page.</p>
          <button class="primary" onClick={add}>
            Open a terminal
          </button>
        </Empty>
      )}
    </section>
  );
}

function ShellView({ shell, readOnly }: { shell: Shell; readOnly: boolean }) {
  const url = sessionUrl("Shell", shell);
  const allowed = useLoad(useCallback((signal) => mayAttach(url, signal), [url])).value;
  const { phase = "Pending", sessionId } = shell.status ?? {};

  if (shell.spec.stopped) {
    return (
      <Empty icon={SquareTerminal} title="This terminal is stopped">
        <button onClick={() => attempt(patchSpec("Shell", shell, { stopped: false }))}>Start</button>
      </Empty>
    );
  }
  if (phase === "Failed" || (phase === "Pending" && condition(shell, "Stalled")?.status === "True")) {
    return <Failure title="This terminal could not start" message={summary(shell)} />;
  }
  if (phase === "Pending" || phase === "Suspended") return <Loading>{summary(shell)}</Loading>;
  if (!sessionId) return <Failure title="This terminal has no session" message={summary(shell)} />;
  if (allowed === undefined) return <Loading />;
  const writable = allowed && !readOnly;
  return <LiveTerminal key={`${sessionId} ${writable}`} shell={shell} sessionId={sessionId} writable={writable} />;
}

export function newTerminal(route: WorkspaceRoute, shells: Shell[], record = false) {
  openDialog({
    title: record ? "New recorded terminal" : "New terminal",
    action: "Open",
    body: (
      <>
        <NameField defaultValue={freeName("shell", shells)} />
        <Field label="Command" name="command" placeholder="An interactive shell" />
        {!record && <Check name="record" label="Record its output" />}
      </>
    ),
    async submit(field) {
      const [name, command] = [`${route.name}.${field("name")}`, field("command")];
      await create("Shell", route.namespace, name, {
        workspace: route.name,
        command: command && ["sh", "-c", command],
        record: record || field("record") ? true : undefined,
      });
      go({ ...route, tab: route.tab === "split" ? "split" : "terminals", shell: name, readonly: undefined });
    },
  });
}

function confirmRestart(shell: Shell) {
  openDialog({
    title: `Restart ${shortName(shell)}?`,
    body: <p>This ends every process that the terminal started, and begins a new session.</p>,
    action: "Restart",
    danger: true,
    submit: () => restart("Shell", shell),
  });
}

function confirmDelete(route: WorkspaceRoute, shell: Shell) {
  const comesBack = shell.metadata.name === route.name && " A workspace's default terminal comes back, empty.";
  openDialog({
    title: `Delete ${shortName(shell)}?`,
    body: <p>This ends every process that the terminal started.{comesBack}</p>,
    action: "Delete",
    danger: true,
    submit: () => remove("Shell", shell).then(() => go({ ...route, shell: undefined })),
  });
}
