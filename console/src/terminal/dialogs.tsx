import { clientFor, shellOf } from "../api/client";
import { freeName, shortName, type Shell } from "../api/resources";
import { go, type WorkspaceRoute } from "../state/route";
import { Check, Field, NameField, openDialog } from "../ui/dialog";
import { rightTo, rightToCreate } from "./rights";

export function newTerminal(route: WorkspaceRoute, shells: Shell[], record = false): void {
  openDialog({
    title: record ? "New recorded terminal" : "New terminal",
    action: "Open",
    right: rightToCreate(route.namespace),
    body: (
      <>
        <NameField defaultValue={freeName("shell", shells)} />
        <Field label="Command" name="command" placeholder="An interactive shell" />
        {!record && <Check name="record" label="Record its output" />}
      </>
    ),
    async submit(field) {
      const command = field("command");
      const workspace = clientFor(route.namespace).workspace(route.name);
      const shell = workspace.shell(field("name"), {
        command: command ? ["sh", "-c", command] : undefined,
        record: record || field("record") ? true : undefined,
      });
      await shell.create({ exclusive: true });

      go({ ...route, tab: route.tab === "split" ? "split" : "terminals", shell: shell.name, readonly: undefined });
    },
  });
}

export function confirmRestart(shell: Shell): void {
  openDialog({
    title: `Restart ${shortName(shell)}?`,
    body: (
      <p>
        This ends every process that the terminal started, and{" "}
        {shell.spec.command ? "runs its command again" : "opens a new shell"} on an empty screen.
      </p>
    ),
    action: "Restart",
    danger: true,
    right: rightTo("patch", shell),
    async submit() {
      await shellOf(shell).restart();
    },
  });
}

export function confirmDelete(route: WorkspaceRoute, shell: Shell): void {
  const isDefault = shell.metadata.name === shell.spec.workspace;

  openDialog({
    title: `Delete ${shortName(shell)}?`,
    body: (
      <>
        <p>These go for good:</p>
        <ul class="terminal-losses">
          <li>Every process that the terminal started, also in the background</li>
          <li>The output and the last screens of its sessions, also in the archive</li>
          {/* `record` applies to the next session, so a Shell without it may have recordings too. */}
          <li>
            {shell.spec.record ? <strong>All of its recordings</strong> : "Any recordings that it has"}, also in the
            archive. To keep one, download it from the Recordings tab first.
          </li>
        </ul>
        <p>The workspace's files stay.{isDefault && " Its default terminal comes back, empty."}</p>
      </>
    ),
    action: "Delete",
    danger: true,
    right: rightTo("delete", shell),
    async submit() {
      await shellOf(shell).delete();
      go({ ...route, shell: undefined });
    },
  });
}
