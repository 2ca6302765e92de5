"""Holds a command at a known point, so that a test can act while it runs with no sleep."""

import ptyard


class Gate:
    def __init__(self, ws: ptyard.Workspace, folder: str) -> None:
        self._ws = ws
        self._folder = folder
        ws.exec(["mkfifo", "arrived", "open"], cwd=folder).check()
        self.command = f"(cd {folder}; echo >>runs; sh -c 'echo $$ >arrived; read x <open'; echo passed)"
        """Shell text that counts its run, waits at the gate, and prints `passed`."""

    def await_arrival(self) -> str:
        """Returns the id of the process that waits."""
        return self._ws.exec(["cat", "arrived"], cwd=self._folder).check().stdout.strip()

    def open(self) -> None:
        self._ws.exec("echo >open", cwd=self._folder).check()

    def runs(self) -> int:
        return len(self._ws.files.read(f"{self._folder}/runs"))


def ends(ws: ptyard.Workspace, pid: str | int) -> bool:
    """Waits for a process to end."""
    return ws.exec(["tail", f"--pid={pid}", "--sleep-interval=0.02", "-f", "/dev/null"]).exit_code == 0
